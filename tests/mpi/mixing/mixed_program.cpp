// A program that uses both MPI and Weft's own API. Its argument chooses what it does.

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <weft/mpi.hpp>
#include <weft/weft.hpp>

namespace {

int visits_of_ranks = 0;

void must_hold(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "the check at line %d has failed\n", line);
  weft::abort(2);
}

/// Both MPI's sum and its numbering must be those of `comm`.
void check_same_ranks(const weft::Comm& comm, MPI_Comm other) {
  int rank = -1;
  int total = comm.rank();
  MPI_Comm_rank(other, &rank);
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, other);
  must_hold(rank == comm.rank() && total == comm.size() * (comm.size() - 1) / 2);
}

/// A Weft program, which never initialises or finalises MPI.
void lend_ranks_to_mpi(weft::Comm& world) {
  must_hold(++visits_of_ranks == 1 && &weft::world() == &world);
  must_hold(world.process_local().size() == 1 && world.thread_of(world.rank()) == 0 &&
            world.process_of(world.rank()) == world.rank());
  check_same_ranks(world, MPI_COMM_WORLD);

  const weft::Comm half = world.split(world.rank() % 2, -world.rank());
  MPI_Comm converted = weft::to_mpi(half);
  check_same_ranks(half, converted);
  int calls = 0;
  weft::with_mpi(half, [&](MPI_Comm lent) {
    check_same_ranks(half, lent);
    ++calls;
  });
  must_hold(calls == 1);

  // A wildcard of MPI's must not take Weft's message.
  int through_mpi = 0;
  int through_weft = 0;
  const int one = 1;
  const int two = 2;
  half.send(one, half.rank());
  MPI_Sendrecv(&two, 1, MPI_INT, half.rank(), 0, &through_mpi, 1, MPI_INT, MPI_ANY_SOURCE,
               MPI_ANY_TAG, converted, MPI_STATUS_IGNORE);
  half.recv(through_weft, half.rank());
  must_hold(through_weft == 1 && through_mpi == 2);
  MPI_Comm_free(&converted);
}

template <class Step>
bool is_refused(Step step) {
  try {
    step();
  } catch (const weft::UsageError&) {
    return std::uncaught_exceptions() == 0 && std::current_exception() != nullptr;
  }
  return false;
}

void exchange_on_ring(const weft::Comm& ring) {
  const int before = (ring.rank() + ring.size() - 1) % ring.size();
  const int after = (ring.rank() + 1) % ring.size();
  weft::Exchange halo(ring, {{.rank = after, .send = {0}}, {.rank = before, .receive = {1}}});
  weft::RunQueue queue = ring.runner().make_queue();
  weft::Array<int> field(queue, std::vector{ring.rank(), -1});
  halo.begin(queue, field);
  halo.end();
  must_hold(field.to_vector() == std::vector{ring.rank(), before});
}

/// MPI's functions know the memory that the program has from Weft's back end.
void pass_device_memory_through_file(const weft::Comm& world) {
  weft::RunQueue queue = world.runner().make_queue();
  weft::Array<int> values(queue, std::vector{world.rank(), -1});
  queue.wait();
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, "ranks", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_ordered(file, values.data(), 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_read_at_all(file, (world.size() - 1) * sizeof(int), values.data(), 2, MPI_INT,
                       MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  must_hold(values.to_vector() == std::vector{world.size() - 1, -1});
}

void adopt_weft() {
  MPI_Init(nullptr, nullptr);
  const weft::Comm& world = weft::world();
  check_same_ranks(world, MPI_COMM_WORLD);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world.rank() % 2, -world.rank(), &half);
  const weft::Comm converted = weft::from_mpi(half);
  check_same_ranks(converted, half);

  weft::Team team = weft::make_team(half);
  must_hold(team.threads() == 1);
  must_hold(team.run([&](weft::Comm& own) {
    check_same_ranks(own, half);
    must_hold(is_refused([] { const weft::Team nested; }));
    return 7;
  }) == 7);
  std::thread([&] {
    must_hold(is_refused([] { weft::world().barrier(); }));
    const weft::Attachment attached = team.attach(0);
    exchange_on_ring(weft::world());
  }).join();
  must_hold(&weft::world() == &world);

  MPI_Comm_free(&half);
  exchange_on_ring(converted);
  pass_device_memory_through_file(world);
  must_hold(is_refused([&] { world.send(visits_of_ranks, world.size()); }));
  must_hold(is_refused([&] { static_cast<void>(weft::from_mpi(MPI_COMM_NULL)); }));
  must_hold(is_refused([&] { static_cast<void>(team.attach(1)); }));
  MPI_Finalize();
}

/// Without weft-exec, these are the ways in which ranks may call MPI's collectives.
void call_mpi_for_process(weft::Comm& world) {
  const int thread = world.thread_of(world.rank());
  if (thread == 1) MPI_Barrier(MPI_COMM_WORLD);
  weft::with_mpi(world, [](MPI_Comm /*processes*/) { MPI_Barrier(MPI_COMM_WORLD); });
  if (thread == 1) MPI_Barrier(MPI_COMM_WORLD);
  world.barrier();
  if (thread == 0) MPI_Barrier(MPI_COMM_SELF);
  world.barrier();
  if (thread == 1) MPI_Barrier(MPI_COMM_SELF);
}

void sum_with_mpi(weft::Comm& world) {
  int total = world.rank();
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/// A helper runs the code of the owner's copy of the program, on the owner's globals.
void throw_from_helper(weft::Comm& world) {
  if (weft::stats(world).oversubscribed) {
    std::puts("there is no core for a helper");
    return;
  }
  visits_of_ranks = world.rank() + 1;
  world.barrier();
  if (world.rank() == 0) {
    weft::RunQueue queue = world.runner().make_queue();
    const std::thread::id owner = std::this_thread::get_id();
    std::atomic<bool> helped{false};
    try {
      weft::parallel_for(queue, 100, [&](std::int64_t /*index*/) {
        if (std::this_thread::get_id() != owner) {
          helped = true;
          throw std::runtime_error(std::to_string(visits_of_ranks));
        }
        while (!helped) std::this_thread::yield();
      });
      must_hold(false);
    } catch (const std::runtime_error& error) {
      must_hold(std::string_view(error.what()) == "1");
    }
  }
  world.barrier();
  must_hold(std::uncaught_exceptions() == 0);
}

/// The owner and its helper write to one stream of the owner's C library.
void print_from_helper(weft::Comm& world) {
  if (world.rank() != 0) return;
  constexpr std::int64_t letters = 4'000'000;
  std::FILE* const file = std::tmpfile();
  weft::RunQueue queue = world.runner().make_queue();
  weft::parallel_for(queue, letters, [&](std::int64_t /*index*/) { std::fputc('x', file); });
  must_hold(std::ftell(file) == letters);
  std::fclose(file);
}

int run_mixed(std::string_view part) {
  if (part == "adopt") {
    adopt_weft();
    return 0;
  }
  if (part == "lend") return weft::run(lend_ranks_to_mpi);
  if (part == "help") return weft::run(throw_from_helper);
  if (part == "print") return weft::run(print_from_helper);
  if (part == "for-process") return weft::run(call_mpi_for_process);
  if (part == "stray-sum") return weft::run(sum_with_mpi);
  if (part == "threads") return weft::run({.threads = 3}, lend_ranks_to_mpi);
  return weft::run([&](weft::Comm& world) {
    if (part == "from-mpi") weft::from_mpi(MPI_COMM_WORLD).barrier();
    if (part == "to-mpi") static_cast<void>(weft::to_mpi(world));
    if (world.rank() != 1) return 0;
    if (part == "throw") throw std::runtime_error("the mesh is inside out");
    return 5;
  });
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the tests look at what becomes of those.
int main(int /*count*/, char** words) { return run_mixed(words[1]); }
