#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include <weft/mpi.hpp>
#include <weft/runner.hpp>

#include "tests/support/harness.hpp"
#include "tests/support/mpi_job.hpp"

namespace weft::test {
namespace {

cpu_set_t own_binding() {
  cpu_set_t cpus;
  EXPECT(sched_getaffinity(0, sizeof(cpus), &cpus) == 0);
  return cpus;
}

/// Binds the calling thread to one of its CPUs, as a launcher does.
void bind_to_one_cpu(int index) {
  const cpu_set_t allowed = own_binding();
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpus[index % cpus.size()], &one);
  EXPECT(sched_setaffinity(0, sizeof(one), &one) == 0);
}

/// The number of the next communicator. MPI libraries reuse numbers, so it shows how many are live.
MPI_Fint next_communicator_number() {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  const MPI_Fint number = MPI_Comm_c2f(copy);
  MPI_Comm_free(&copy);
  return number;
}

void allreduce_often(Comm& world) {
  for (int i = 0; i < 1000; ++i) EXPECT_EQ(world.allreduce(i, sum), i * world.size());
}

}  // namespace

TEST_CASE("run has three forms, and an option beats its variable", "[run]") {
  start_mpi();
  const int processes = mpi_size();
  const int from_variable = std::stoi(std::getenv("WEFT_THREADS"));
  std::atomic<int> ranks_here = 0;
  const auto has_threads = [&](int threads) {
    return [&, threads, me = mpi_rank()](Comm& world) {
      ++ranks_here;
      EXPECT_EQ(world.size(), processes * threads);
      EXPECT_EQ(world.process_of(world.rank()), me);
      EXPECT_EQ(world.allreduce(1, sum), world.size());
      EXPECT_EQ(world.runner().backend(), "host");
    };
  };
  EXPECT_EQ(weft::run(has_threads(from_variable)), 0);
  EXPECT_EQ(weft::run({.threads = 1}, has_threads(1)), 0);
  EXPECT_EQ(weft::run(MPI_COMM_WORLD, {.threads = 3}, has_threads(3)), 0);
  EXPECT_EQ(ranks_here.load(), from_variable + 1 + 3);
  report_everywhere();
}

TEST_CASE("run returns its own process's exit code, and leaves MPI running", "[run]") {
  start_mpi();
  const int code = weft::run({.threads = 2}, [](Comm& world) { return is_last(world) ? 3 : 0; });
  EXPECT_EQ(code, mpi_rank() == mpi_size() - 1 ? 3 : 0);
  int finalised = 1;
  MPI_Finalized(&finalised);
  EXPECT_EQ(finalised, 0);
  report_everywhere();
}

TEST_CASE("run leaves the caller's binding as it was", "[run]") {
  start_mpi();
  const cpu_set_t before = own_binding();
  for (const int threads : {1, 2}) {
    weft::run({.threads = threads}, [&](Comm& /*world*/) {
      cpu_set_t inside = own_binding();
      CPU_OR(&inside, &inside, &before);
      EXPECT(CPU_EQUAL(&inside, &before));
    });
    const cpu_set_t after = own_binding();
    EXPECT(CPU_EQUAL(&after, &before));
  }
  report_everywhere();
}

TEST_CASE("Jobs run side by side on parts of the program's communicator", "[run]") {
  start_mpi();
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, mpi_rank() % 2, -mpi_rank(), &part);
  int stray = 0;
  MPI_Request wildcard = MPI_REQUEST_NULL;
  MPI_Irecv(&stray, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, part, &wildcard);

  weft::run(part, {.threads = 2}, [process = mpi_rank(part), size = mpi_size(part)](Comm& world) {
    EXPECT_EQ(world.size(), 2 * size);
    EXPECT_EQ(world.rank() / 2, process);
    for (const std::int64_t bytes : typical_sizes) {
      Bytes data = payload(bytes, world.rank());
      world.sendrecv(data, right_of(world), data, any_source);
      expect_payload(data, left_of(world));
    }
  });

  MPI_Status status;
  int cancelled = 0;
  MPI_Cancel(&wildcard);
  MPI_Wait(&wildcard, &status);
  MPI_Test_cancelled(&status, &cancelled);
  EXPECT(cancelled != 0);
  MPI_Comm_free(&part);
  report_everywhere();
}

TEST_CASE("Bad options throw, naming the field", "[run]") {
  start_mpi();
  const auto idle = [](Comm& /*world*/) {};
  EXPECT_THROWS(UsageError, weft::run({.threads = 0}, idle), "threads", "0");
  EXPECT_THROWS(UsageError, weft::run({.threads = 4097}, idle), "threads", "4097");
  EXPECT_THROWS(UsageError, weft::run({.backend = "abacus"}, idle), "abacus", "emulated");
  EXPECT_THROWS(UsageError, weft::run({.cores_per_rank = -2}, idle), "cores_per_rank", "-2");
  EXPECT_THROWS(UsageError, weft::run({.backend = "emulated", .device = 99}, idle), "device", "99");
  EXPECT_THROWS(UsageError, weft::run({.lanes = 65}, idle), "lanes", "65");
  EXPECT_THROWS(UsageError, weft::run({.tag_ub = 32766}, idle), "tag_ub", "32766");
  EXPECT_THROWS(UsageError, weft::run(MPI_COMM_NULL, {}, idle), "MPI_COMM_NULL");
  for (const char* name : {"WEFT_CORES_PER_RANK", "WEFT_BIND", "WEFT_GPU_AWARE_MPI"}) {
    setenv(name, "2x", 1);
    EXPECT_THROWS(UsageError, weft::run(idle), name, "2x");
    unsetenv(name);
  }
  EXPECT_EQ(weft::run([](Comm& world) { world.barrier(); }), 0);
  report_everywhere();
}

TEST_CASE("Teams and communicators use up nothing in MPI", "[run]") {
  start_mpi();
  const MPI_Fint before = next_communicator_number();
  for (int i = 0; i < 5; ++i) weft::run({.threads = 2}, [](Comm& world) { world.barrier(); });
  // Some libraries hand the freed numbers out again in another order.
  EXPECT(std::abs(next_communicator_number() - before) < 5);

  Team team({.threads = 1});
  const MPI_Fint with_team = next_communicator_number();
  std::vector<Comm> kept(100);
  team.run([&](Comm& world) {
    for (int i = 0; i < 5000; ++i) kept[i % kept.size()] = world.dup();
  });
  EXPECT_EQ(next_communicator_number(), with_team);
  report_everywhere();
}

// The tests below need a job of their own, so Meson runs each by its tag.

TEST_CASE("Without MPI thread support, one thread a process or one process works", "[.single]") {
  start_mpi();
  weft::run({.threads = 1}, allreduce_often);
  weft::run(MPI_COMM_SELF, {.threads = 3}, allreduce_often);
  EXPECT_THROWS(Error, weft::run({.threads = 2}, allreduce_often), "MPI_THREAD_SERIALIZED");
  report_everywhere();
}

TEST_CASE("With MPI_THREAD_MULTIPLE, a rank calls MPI while its siblings run", "[.multiple]") {
  start_mpi();
  weft::run({.threads = 3}, [](Comm& world) {
    const Comm others = world.split(world.thread_of(world.rank()) == 0 ? no_color : 0);
    for (int i = 0; i < 100; ++i) {
      int total = i;
      if (others) {
        total = others.allreduce(i, sum) / 2;
      } else {
        MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
      }
      EXPECT_EQ(total, i * world.size() / 3);
    }
  });
  report_everywhere();
}

TEST_CASE("Four threads finish on the one core that their process is bound to", "[.bound]") {
  start_mpi();
  bind_to_one_cpu(mpi_rank());
  weft::run({.threads = 4}, allreduce_often);
  report_everywhere();
}

TEST_CASE("All the ranks of a job finish on one core", "[.one_core]") {
  start_mpi();
  bind_to_one_cpu(0);
  weft::run({.threads = 16 / mpi_size()}, allreduce_often);
  report_everywhere();
}

}  // namespace weft::test
