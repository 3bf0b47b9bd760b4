#include <fmt/format.h>
#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <limits>
#include <stdexcept>

#include "tests/jobs/faults/fault_scenarios.hpp"

namespace weft::test {
namespace {

/// Every rank floods the first, which takes all of one's messages before any of the next's.
int flood(const Arguments& arguments) {
  const std::int64_t messages = std::stoll(arguments.at(0));
  return run([&](Comm& world) {
    const std::int64_t each = messages / (world.size() - 1) + 1;
    world.barrier();
    const std::int64_t before_kib = process_status("VmData");
    // The credits come to 1 MiB for each remote sender, and a quarter of that for a local one. The
    // same bytes may wait in MPI, in a ring and in the matcher, each with its own overhead.
    if (world.thread_of(world.rank()) == 0) cap_further_memory(16 << 20);
    world.barrier();
    for (std::int64_t i = 0; world.rank() > 0 && i < each; ++i) world.send(i, 0);
    for (int source = 1; world.rank() == 0 && source < world.size(); ++source) {
      for (std::int64_t i = 0, got = 0; i < each; ++i) {
        world.recv(got, source);
        if (got != i) throw std::runtime_error("wrong data");
      }
    }
    const std::int64_t growth_kib = world.allreduce(process_status("VmData") - before_kib, max);
    if (world.rank() == 0) {
      fmt::print("{} messages arrived, and no process grew by more than {} KiB\n",
                 each * (world.size() - 1), growth_kib);
    }
  });
}

struct Holdings {
  std::int64_t heap_bytes = static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  std::int64_t threads = process_status("Threads");
  std::int64_t files = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
};

/// Each run leaves something behind for the library to clear up.
int many_runs(const Arguments& arguments) {
  const auto run_often = [](int runs) {
    for (int i = 0; i < runs; ++i) {
      run([](Comm& world) {
        const int right = (world.rank() + 1) % world.size();
        const Comm half = world.split(world.rank() % 2);
        std::vector<int> data(30'000, 1);
        half.allreduce(data, data, sum);
        world.send(data.front(), right, Tag{1});
        static_cast<void>(world.isend(data, right, Tag{2}));
      });
    }
  };
  const int runs = std::stoi(arguments.at(0));
  const int slice = runs / 10;
  run_often(1);
  const Holdings first;
  // MPI's own free lists grow now and then. A leak shows in every slice.
  std::int64_t least_growth_bytes = std::numeric_limits<std::int64_t>::max();
  for (int done = 0; done < runs; done += slice) {
    const Holdings before;
    run_often(slice);
    least_growth_bytes = std::min(least_growth_bytes, Holdings().heap_bytes - before.heap_bytes);
  }
  const Holdings last;
  fmt::print("{} runs took {} bytes, {} threads and {} files; the best {} took {} bytes\n", runs,
             last.heap_bytes - first.heap_bytes, last.threads - first.threads,
             last.files - first.files, slice, least_growth_bytes);
  const bool leaks = least_growth_bytes >= slice || last.threads - first.threads >= slice ||
                     last.files - first.files >= slice;
  return leaks ? 1 : 0;
}

/// Process 0 has one thread, and so serves only the first of the job's lanes.
int narrow_receiver(const Arguments& /*arguments*/) {
  int level = 0;
  int process = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  const int code = run({.threads = process == 1 ? 2 : 1, .lanes = 2}, [](Comm& world) {
    if (world.rank() > 0) world.send(world.rank(), 0);
    for (int source = 1, got = 0; world.rank() == 0 && source < world.size(); ++source) {
      world.recv(got, source);
    }
  });
  MPI_Finalize();
  return code;
}

}  // namespace

Scenarios endurance_scenarios() {
  return {{"flood", flood}, {"runs", many_runs}, {"narrow-receiver", narrow_receiver}};
}

}  // namespace weft::test
