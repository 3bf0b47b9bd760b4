// tools/soak sets the variables. Without them, this is the short form.

#include <fmt/format.h>

#include <cstdlib>
#include <string>

#include "tests/jobs/soak/random_program.hpp"
#include "tests/support/simulation.hpp"
#include "tests/support/time_limit.hpp"

namespace weft::test {
namespace {

std::int64_t soak_setting(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoll(text) : otherwise;
}

struct SoakPlan {
  static constexpr std::int64_t usual_programs = 12;

  std::int64_t first = soak_setting("WEFT_TEST_FIRST_PROGRAM", 1);
  std::int64_t programs = soak_setting("WEFT_TEST_PROGRAMS", usual_programs);
  std::int64_t messages_each = soak_setting("WEFT_TEST_MESSAGES", 2000);
};

void print_total(const SoakPlan& plan, const Tally& total) {
  fmt::print(
      "{} programs: {} messages, {} collectives, {} halo exchanges, {} splits, {} cancels, {} "
      "dropped requests, {} device buffers\n",
      plan.programs, total.messages, total.collectives, total.halo_exchanges, total.splits,
      total.cancels, total.dropped_requests, total.device_buffers);
}

Job job_for(std::uint64_t seed) {
  Random random(mix(seed, 0x50a4));
  Job job{std::vector<int>(1 + random.below(3))};
  for (int& threads : job.threads) threads = 1 + random.below(3);
  job.settings.backend = random.one_in(4) ? "emulated" : "host";
  job.network.seed = seed;
  job.oversubscribed = seed % 2 == 0;
  for (int process = 0; process < std::ssize(job.threads); ++process) {
    if (random.one_in(4)) job.network.gpu_aware.push_back(process);
  }
  return random.one_in(2) ? tightened(job) : job;
}

}  // namespace

TEST_CASE("Random programs pass every byte on the test transport", "[soak]") {
  const SoakPlan plan;
  Tally total;
  for (std::int64_t seed = plan.first; seed < plan.first + plan.programs; ++seed) {
    INFO("program " << seed);
    Simulation(job_for(seed)).run([&](Comm& world) {
      const Tally tally = run_random_program(world, seed, plan.messages_each);
      if (world.rank() == 0) total = total + tally;
    });
  }
  print_total(plan, total);
  CHECK(total.messages >= plan.programs * plan.messages_each);
  if (plan.programs < SoakPlan::usual_programs) return;
  for (const std::int64_t count : {total.collectives, total.halo_exchanges, total.splits,
                                   total.cancels, total.dropped_requests, total.device_buffers}) {
    CHECK(count > 0);
  }
}

TEST_CASE("Random programs pass every byte on MPI", "[.soak_on_mpi]") {
  const SoakPlan plan;
  Tally total;
  bool prints = false;
  Team team;
  for (std::int64_t seed = plan.first; seed < plan.first + plan.programs; ++seed) {
    const std::string name = "program " + std::to_string(seed);
    const Watchdog watchdog(name);
    team.run([&](Comm& world) {
      const Context context(rank_name(world));
      const Tally tally = run_random_program(world, seed, plan.messages_each);
      if (world.rank() == 0) {
        total = total + tally;
        prints = true;
      }
    });
    // The other processes would go on to the next program.
    if (const std::string failures = take_failures(); !failures.empty()) {
      fmt::print(stderr, "{}", failures);
      weft::abort(1);
    }
  }
  if (!prints) return;
  print_total(plan, total);
  CHECK(total.messages >= plan.programs * plan.messages_each);
}

}  // namespace weft::test
