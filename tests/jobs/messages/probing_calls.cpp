#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("A probe describes the next message and leaves it there", "[messages]") {
  at_every_shape([](Comm& world) {
    const int left = left_of(world);
    for (const std::int64_t size : typical_sizes) {
      EXPECT(!world.iprobe(any_source, any_tag));
      EXPECT(!world.improbe(any_source, any_tag));
      world.barrier();
      const Bytes data = payload(size, world.rank());
      Request send = world.isend(data, right_of(world), Tag{4});

      std::optional<Status> found;
      while (!found) found = world.iprobe(any_source, Tag{4});
      expect_status(*found, left, Tag{4}, size);
      expect_status(world.probe(left, any_tag), left, Tag{4}, size);
      EXPECT(!world.iprobe(left, Tag{5}));

      Bytes room = blank(size);
      world.recv(room, left, Tag{4});
      expect_payload(room, left);
      send.wait();
    }
  });
}

TEST_CASE("A probe does not see a message that a posted receive has taken", "[messages]") {
  at_every_shape([](Comm& world) {
    int first = 0;
    Request receive = world.irecv(first, left_of(world));
    world.send(1, right_of(world));
    world.send(2.0, right_of(world));
    EXPECT_EQ(world.probe(left_of(world)).bytes, sizeof(double));
    EXPECT_EQ(world.recv_vector<double>(left_of(world)), std::vector{2.0});
    receive.wait();
    EXPECT_EQ(first, 1);
  });
}

TEST_CASE("A matched probe takes its message out of matching", "[messages]") {
  at_every_shape([](Comm& world) {
    const int left = left_of(world);
    for (const std::int64_t size : typical_sizes) {
      const std::vector data{payload(size, 0), payload(size, 1), payload(size, 2)};
      std::vector<Request> sends;
      sends.reserve(data.size());
      for (const Bytes& one : data) sends.push_back(world.isend(one, right_of(world)));

      Message first = world.mprobe(left);
      std::optional<Message> second;
      while (!second) second = world.improbe(any_source, any_tag);
      expect_status(first.status(), left, Tag{0}, size);

      Bytes room = blank(size);
      world.recv(room, left);
      expect_payload(room, 2);
      expect_status(world.irecv(room, std::move(*second)).wait(), left, Tag{0}, size);
      expect_payload(room, 1);
      expect_status(world.recv(room, first), left, Tag{0}, size);
      expect_payload(room, 0);
      EXPECT_THROWS(UsageError, world.recv(room, first), "recv");
      wait_all(sends);
    }
  });
}

TEST_CASE("A dropped message goes back into matching, in its place", "[messages]") {
  at_every_shape([](Comm& world) {
    const int left = left_of(world);
    for (const std::int64_t size : typical_sizes) {
      const std::vector data{payload(size, 0), payload(size, 1), payload(size, 2),
                             payload(size, 3)};
      std::vector<Request> sends;
      sends.reserve(data.size());
      for (const Bytes& one : data) sends.push_back(world.isend(one, right_of(world)));
      Bytes room = blank(size);

      Message first = world.mprobe(left);
      Message second = world.mprobe(left);
      EXPECT_EQ(world.probe(left).bytes, size);
      first = {};
      second = {};
      for (int id = 0; id < 3; ++id) {
        world.recv(room, id == 1 ? any_source : left);
        expect_payload(room, id);
      }

      Message last = world.mprobe(left);
      Request receive = world.irecv(room, left);
      expect_pending(receive);
      last = {};
      receive.wait();
      expect_payload(room, 3);
      wait_all(sends);
      world.barrier();
    }
  });
}

TEST_CASE("recv_vector leaves a message that is not a whole number of elements", "[messages]") {
  at_every_shape([](Comm& world) {
    world.send(payload(13, 1), right_of(world));
    EXPECT_THROWS(UsageError, world.recv_vector<double>(left_of(world)), "recv_vector", "13");
    EXPECT_EQ(world.recv_vector<std::byte>(left_of(world)), payload(13, 1));
  });
}

TEST_CASE("Messages of unknown size from any source arrive once, at their rank", "[messages]") {
  constexpr int rounds = 8;
  at_every_shape([](Comm& world) {
    const auto id = [](int from, int to, int round) { return mix(mix(from, to), round); };
    const auto size = [](std::uint64_t of) { return boundary_sizes[of % boundary_sizes.size()]; };

    std::vector<Bytes> data;
    std::vector<Request> sends;
    for (int round = 0; round < rounds; ++round) {
      for (int to = 0; to < world.size(); ++to) {
        const std::uint64_t message = id(world.rank(), to, round);
        data.push_back(payload(size(message), message));
        sends.push_back(world.isend(data.back(), to, Tag{round}));
      }
    }
    std::vector<int> next_round(world.size());
    for (int i = 0; i < rounds * world.size(); ++i) {
      Status status;
      const Bytes got = world.recv_vector<std::byte>(any_source, any_tag, &status);
      EXPECT_EQ(status.tag.value, next_round.at(status.source)++);
      const std::uint64_t message = id(status.source, world.rank(), status.tag.value);
      EXPECT_EQ(got.size(), size(message));
      expect_payload(got, message);
    }
    wait_all(sends);
    world.barrier();
    EXPECT(!world.iprobe(any_source, any_tag));
  });
}

TEST_CASE("Blocking sends from every rank can be received in any order", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const bool reversed : {false, true}) {
      if (world.rank() != 0) {
        world.send(payload(large_bytes, world.rank()), 0);
        continue;
      }
      for (int from = 1; from < world.size(); ++from)
        EXPECT_EQ(world.probe(from).bytes, large_bytes);
      for (int i = 1; i < world.size(); ++i) {
        const int from = reversed ? world.size() - i : i;
        expect_payload(world.recv_vector<std::byte>(from), from);
      }
    }
  });
}

}  // namespace weft::test
