// Every collective against the serial reference in "tests/support/collective_case.hpp".

#include <algorithm>
#include <array>
#include <vector>

#include "tests/support/collective_case.hpp"
#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

/// Algorithms change at powers of two, so this covers each side of every switch point in the range.
void sweep_sizes(const Comm& comm, std::int64_t from_bytes, std::int64_t to_bytes) {
  for (std::int64_t bytes = from_bytes; bytes <= to_bytes; bytes *= 2) {
    check_every_collective(comm, bytes);
    check_every_collective(comm, bytes + 8);
  }
}

}  // namespace

TEST_CASE("The matrix product is associative and does not commute", "[reference]") {
  const Word a = mix(1);
  const Word b = mix(2);
  const Word c = mix(3);
  CHECK(matrix_product(matrix_product(a, b), c) == matrix_product(a, matrix_product(b, c)));
  CHECK(matrix_product(a, b) != matrix_product(b, a));
  CHECK(matrix_product(identity_matrix, a) == a);
  CHECK(matrix_product(a, identity_matrix) == a);
}

TEST_CASE("Every form of every collective matches the reference", "[collectives]") {
  at_every_shape([](Comm& world) {
    for (const Kind kind : data_collectives()) {
      const bool can_be_in_place = kind != Kind::alltoall && kind != Kind::alltoallv;
      for (int form = 0; form < 8; ++form) {
        const bool variant = (form & 1) != 0;
        check_collective(world, {.kind = kind,
                                 .count = 5,
                                 .root = form % world.size(),
                                 .commutes = !variant,
                                 .in_place = can_be_in_place && (form & 2) != 0,
                                 .nonblocking = (form & 4) != 0,
                                 .with_offsets = variant && kind >= Kind::gatherv,
                                 .seed = mix(form)});
      }
      check_collective(world, {.kind = kind, .count = 0, .root = world.size() - 1});
    }
  });
}

TEST_CASE("Random collectives match the reference", "[collectives]") {
  at_every_shape([](Comm& world) { check_random_collectives(world, 100, 1); });
}

TEST_CASE("Collectives from 8 B to 128 KiB match the reference", "[collectives]") {
  at_every_shape([](Comm& world) { sweep_sizes(world, 8, 128 << 10); });
}

TEST_CASE("Many collectives, of up to 4 MiB, match the reference", "[.full]") {
  at_every_shape([](Comm& world) {
    sweep_sizes(world, 256 << 10, 4 << 20);
    check_random_collectives(world, 5000, 2);
  });
}

TEST_CASE("Collectives on interleaved splits match the reference", "[collectives]") {
  at_every_shape([](Comm& world) {
    const std::array comms{
        world.split(0, world.thread_of(world.rank())), world.split(0, -world.rank()),
        world.split(0, Random(world.rank()).below(1000)), world.split(world.rank() % 2)};
    for (std::size_t i = 0; i < comms.size(); ++i) {
      const Context context("split " + std::to_string(i));
      check_random_collectives(comms[i], 30, 10 + i);
      check_every_collective(comms[i], 70'000);
    }
  });
}

// A blocking call of two ranks has its own short way, and a nonblocking one never takes it.
TEST_CASE("The two ranks of a pair agree, whichever way each takes", "[collectives]") {
  at_every_shape([](Comm& world) {
    const Comm pair = world.split(std::min(world.rank(), world.size() - 1 - world.rank()));
    Random shared(4);
    for (const Kind kind : data_collectives()) {
      for (const std::int64_t count : {0, 1, 7, 124, 125, 249, 250, 499, 500, 999, 1000}) {
        for (int blocking_ranks = 1; blocking_ranks < 4; ++blocking_ranks) {
          CollectiveCase call = random_case(shared, kind, count, pair.size());
          call.nonblocking = (blocking_ranks & (1 << pair.rank())) == 0;
          check_collective(pair, call);
        }
      }
    }
    pair.rank() == 0 ? pair.barrier() : static_cast<void>(pair.ibarrier().wait());
  });
}

TEST_CASE("Many collectives are in flight at once, and finish in any order", "[collectives]") {
  at_every_shape([](Comm& world) {
    const Comm shuffled = world.split(0, Random(world.rank()).below(1000));
    Random shared(3);
    Random own(100 + world.rank());
    for (const int in_flight : {2, 5, 70}) {
      struct Pending {
        std::string name;
        Words memory;
        Words expected;
        Request request;
      };
      std::vector<Pending> pending(in_flight);
      for (Pending& one : pending) {
        const Comm& comm = shared.one_in(4) ? shuffled : world;
        CollectiveCase call = random_case(shared, comm.size());
        call.nonblocking = true;
        const CollectivePart part(call, comm.rank(), comm.size());
        one = {call.describe(), part.memory_before(), part.memory_after(), {}};
        one.request = part.start(comm, one.memory);
        if (shared.one_in(30)) EXPECT_EQ(comm.allreduce(1, sum), comm.size());
      }
      own.shuffle(pending);
      for (Pending& one : pending) {
        const Context context(one.name);
        one.request.wait();
        expect_words(one.memory, one.expected);
      }
    }
  });
}

}  // namespace weft::test
