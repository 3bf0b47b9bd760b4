#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include <weft/array.hpp>
#include <weft/error.hpp>
#include <weft/runner.hpp>

#include "runtime/backends/emulated/test_controls.hpp"
#include "tests/jobs/faults/fault_scenarios.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t long_count = 40'000;

/// Short and long messages around a ring, and a collective. All that arrives is checked.
void take_step(const Comm& world, int step) {
  const int right = (world.rank() + 1) % world.size();
  const int left = (world.rank() + world.size() - 1) % world.size();
  for (const std::int64_t count : {std::int64_t{1}, long_count}) {
    std::vector<int> data(count, step + world.rank());
    world.sendrecv(data, right, data, left);
    if (data != std::vector<int>(count, step + left)) std::fputs("wrong data\n", stderr);
  }
  if (world.allreduce(step, sum) != step * world.size()) std::fputs("wrong data\n", stderr);
}

/// The ranks work for ever, but one of them meets the fault after a few steps. Negative ranks count
/// from the end.
int with_fault_in(int rank, const std::function<void(Comm&)>& fault, const Options& options = {}) {
  return run(options, [&](Comm& world) {
    for (int step = 0;; ++step) {
      if (step == 3 && world.rank() == (rank + world.size()) % world.size()) {
        announce_fault();
        fault(world);
      }
      take_step(world, step);
    }
  });
}

void throw_error(Comm& /*world*/) { throw std::runtime_error("the mesh is inside out"); }

int throw_while_reading_input(const Arguments& /*arguments*/) {
  return run([](Comm& world) {
    if (world.rank() == 0) {
      // Nothing ever comes, so the stream stays locked.
      std::array<int, 2> ends{};
      if (pipe(ends.data()) != 0 || dup2(ends[0], STDIN_FILENO) < 0) return;
      std::getchar();
    } else if (world.rank() == 1) {
      while (ftrylockfile(stdin) == 0) {
        funlockfile(stdin);
        std::this_thread::yield();
      }
      announce_fault();
      throw_error(world);
    }
    world.barrier();
  });
}

int exit_between_runs(const Arguments& /*arguments*/) {
  Team team;
  if (team.run([](Comm& world) { return world.rank() == 0 ? 1 : 0; }) != 0) {
    announce_fault();
    std::exit(3);
  }
  return team.run([](Comm& world) { world.barrier(); });
}

/// The function, and how many of its calls succeed in the last process.
int failing_mpi_call(const Arguments& arguments) {
  int process = 0;
  run([&](Comm& world) {
    if (world.rank() == world.size() - 1) process = world.process_of(world.rank());
  });
  if (process > 0) fail_mpi_call(arguments.at(0), std::stoi(arguments.at(1)));
  return run([](Comm& world) {
    for (int step = 0; step < 200; ++step) take_step(world, step);
  });
}

/// The first and the last rank exchange device memory, once the last has harmed its device.
int on_harmed_device(const std::function<void(RunQueue&, int device)>& harm) {
  return run({.backend = "emulated"}, [&](Comm& world) {
    const int last = world.size() - 1;
    if (world.rank() == 0 || world.rank() == last) {
      RunQueue queue = world.runner().make_queue();
      Array<int> data(queue, std::vector<int>(long_count * 100, 7));
      if (world.rank() == last) {
        announce_fault();
        harm(queue, world.runner().device());
      }
      // In place, this needs device memory for a copy, and pinned memory to stage it.
      world.on(queue).sendrecv(data, last - world.rank(), data, last - world.rank());
      if (data.to_vector() != std::vector<int>(data.size(), 7)) std::fputs("wrong data\n", stderr);
    }
    world.barrier();
  });
}

int without_device_memory(Memory memory) {
  return on_harmed_device(
      [=](RunQueue& /*queue*/, int device) { detail::emulated::cap_memory(device, memory, 0); });
}

/// Dropped sends that nobody receives fill the library's pool.
void exhaust_host_memory(Comm& world) {
  const std::vector<int> data(long_count);
  cap_further_memory(8 << 20);
  for (;;) static_cast<void>(world.isend(data, world.rank(), Tag{9}));
}

int thread_cannot_start(const Arguments& /*arguments*/) {
  Team team;
  int process = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  if (process == 1) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::size_t{1} << 60);
    pthread_setattr_default_np(&attributes);
    announce_fault();
  }
  return team.run([](Comm& world) { world.barrier(); });
}

}  // namespace

Scenarios fault_scenarios() {
  const auto in_last_rank = [](void (*fault)(Comm&)) {
    return [=](const Arguments& /*arguments*/) { return with_fault_in(-1, fault); };
  };
  return {
      {"throw",
       [](const Arguments& rank) { return with_fault_in(std::stoi(rank.at(0)), throw_error); }},
      {"throw-while-reading", throw_while_reading_input},
      {"kill", in_last_rank([](Comm& /*world*/) { std::raise(SIGKILL); })},
      {"exit", in_last_rank([](Comm& /*world*/) { std::exit(3); })},
      {"exit-between-runs", exit_between_runs},
      {"mpi", failing_mpi_call},
      {"device-fault",
       [](const Arguments& /*arguments*/) {
         return on_harmed_device(
             [](RunQueue& queue, int /*device*/) { detail::emulated::inject_fault(queue); });
       }},
      {"no-device-memory",
       [](const Arguments& /*arguments*/) { return without_device_memory(Memory::device); }},
      {"no-pinned-memory",
       [](const Arguments& /*arguments*/) { return without_device_memory(Memory::pinned); }},
      {"no-host-memory", in_last_rank(exhaust_host_memory)},
      {"no-thread", thread_cannot_start},
  };
}

}  // namespace weft::test
