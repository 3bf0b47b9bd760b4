// How the statistics and the timeline show the help that ranks give each other.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include <weft/weft.hpp>

#include "tests/jobs/simulated/sharing_jobs.hpp"

namespace weft::test {

TEST_CASE("The statistics and the timeline show who gave help and who got it", "[sharing]") {
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("weft-help-" + std::to_string(getpid()) + ".json");
  Job job = sharing_job(2, 2);
  job.settings.trace = path;
  Simulation(job).run([](Comm& world) {
    if (world.rank() == 3) run_helped_kernel(world);
    world.barrier();
    const std::vector<Stats> all = allgather_stats(world);
    EXPECT(all[2].help_given_seconds > 0);
    for (const Stats& one : all) {
      EXPECT_EQ(one.help_given_seconds, one.rank == 2 ? all[3].help_got_seconds : 0);
      EXPECT_EQ(one.help_got_seconds, one.rank == 3 ? all[2].help_given_seconds : 0);
      EXPECT_EQ(one.backend, "shared");
    }
  });
  std::ifstream file(path);
  const std::string trace{std::istreambuf_iterator<char>(file), {}};
  std::filesystem::remove(path);
  CHECK_THAT(trace, ContainsSubstring(R"("cat":"help","name":"help rank 3")"));
}

TEST_CASE("The table lists help, and points to shared where that would pay", "[sharing]") {
  const auto table_of = [](std::vector<double> work, int threads, const auto& change) {
    std::vector<Stats> ranks(work.size());
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      Stats& stats = ranks[rank];
      stats.rank = rank;
      stats.process = rank / threads;
      stats.seconds = 6;
      stats.waiting_seconds = 6 - work[rank];
      stats.backend = "host";
      change(stats);
    }
    return stats_table(ranks);
  };
  const auto as_is = [](Stats&) {};
  const auto hints = ContainsSubstring("WEFT_BACKEND=shared");
  CHECK_THAT(table_of({6, 2}, 2, as_is), hints && ContainsSubstring("up to 33% of the run"));
  CHECK_THAT(table_of({6, 2}, 2, as_is), !ContainsSubstring("gave"));
  CHECK_THAT(table_of({6, 5.5}, 2, as_is), !hints);
  CHECK_THAT(table_of({6, 6, 6, 1}, 2, as_is), !hints);  // The first process has no time to spare.
  CHECK_THAT(table_of({6, 2}, 1, as_is), !hints);
  CHECK_THAT(table_of({6, 2}, 2, [](Stats& stats) { stats.oversubscribed = true; }), !hints);
  CHECK_THAT(table_of({6, 2}, 2, [](Stats& stats) { stats.backend = "cuda"; }), !hints);
  const auto crowded = [](Stats& stats) {
    stats.backend = "shared";
    stats.oversubscribed = true;
  };
  CHECK_THAT(table_of({6, 2}, 2, crowded), ContainsSubstring("nothing is shared"));

  const std::string helped = table_of(std::vector<double>(20, 1), 20, [](Stats& stats) {
    stats.help_given_seconds = stats.rank;
    stats.help_got_seconds = 0.5;
  });
  CHECK_THAT(helped,
             ContainsSubstring("  rank 19                       19.0000     0.5000\n  and 4 more"));
  CHECK_THAT(helped, !ContainsSubstring("  rank 3 "));
}

}  // namespace weft::test
