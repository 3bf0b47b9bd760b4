#include "tests/support/mpi_job.hpp"

#include <cstdlib>
#include <map>
#include <vector>

#include "tests/support/harness.hpp"
#include "tests/support/time_limit.hpp"

namespace weft::test {
namespace {

bool mpi_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

void start_mpi_if_asked() {
  const char* name = std::getenv("WEFT_TEST_MPI_LEVEL");
  if (name == nullptr || mpi_started()) return;
  const std::map<std::string, int> levels{{"single", MPI_THREAD_SINGLE},
                                          {"serialized", MPI_THREAD_SERIALIZED},
                                          {"multiple", MPI_THREAD_MULTIPLE}};
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, levels.at(name), &provided);
  REQUIRE(provided >= levels.at(name));
  std::atexit([] { MPI_Finalize(); });
}

/// With `WEFT_TEST_UNEVEN`, processes have 1, 3, 2, 1, ... threads.
Options options_for(const std::string& backend) {
  Options options{.backend = backend};
  if (std::getenv("WEFT_TEST_UNEVEN") != nullptr) {
    start_mpi();
    options.threads = 1 + 2 * mpi_rank() % 3;
  }
  return options;
}

}  // namespace

void start_mpi() {
  start_mpi_if_asked();
  if (!mpi_started()) weft::run({.threads = 2}, [](Comm& /*world*/) {});
}

int mpi_rank(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int mpi_size(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

void report_everywhere(const std::string& job) {
  const std::string mine = take_failures();
  std::string all;
  for (int process = 0; process < mpi_size(); ++process) {
    std::string text = mine;
    int length = static_cast<int>(text.size());
    MPI_Bcast(&length, 1, MPI_INT, process, MPI_COMM_WORLD);
    text.resize(length);
    MPI_Bcast(text.data(), length, MPI_CHAR, process, MPI_COMM_WORLD);
    all += text;
  }
  report(all, job);
}

void at_every_shape(const Body& body, const std::string& backend) {
  const std::string job = "the MPI job on " + backend;
  const Watchdog watchdog(job);
  start_mpi_if_asked();
  const int code = weft::run(options_for(backend), [&](Comm& world) {
    const Context context(rank_name(world));
    body(world);
  });
  EXPECT_EQ(code, 0);
  report_everywhere(job);
}

}  // namespace weft::test
