#include <algorithm>
#include <array>
#include <climits>
#include <span>
#include <string>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("Ranks are numbered process by process", "[messages]") {
  at_every_shape([](Comm& world) {
    EXPECT(world.rank() >= 0 && world.rank() < world.size());
    EXPECT_EQ(&weft::world(), &world);
    EXPECT_EQ(world.process_of(0), 0);
    EXPECT_EQ(world.thread_of(0), 0);
    for (int rank = 1; rank < world.size(); ++rank) {
      const bool first = world.thread_of(rank) == 0;
      EXPECT_EQ(world.process_of(rank), world.process_of(rank - 1) + (first ? 1 : 0));
      if (!first) EXPECT_EQ(world.thread_of(rank), world.thread_of(rank - 1) + 1);
    }
  });
}

TEST_CASE("Every rank reaches every rank, itself included", "[messages]") {
  at_every_shape([](Comm& world) {
    std::vector<int> numbers(world.size());
    std::vector<Request> sends;
    for (int peer = 0; peer < world.size(); ++peer) {
      numbers[peer] = 100 * world.rank() + peer;
      sends.push_back(world.isend(numbers[peer], peer));
    }
    for (int peer = 0; peer < world.size(); ++peer) {
      int number = -1;
      expect_status(world.recv(number, peer), peer, Tag{0}, sizeof(int));
      EXPECT_EQ(number, 100 * peer + world.rank());
    }
    wait_all(sends);
  });
}

TEST_CASE("Each kind of send delivers each size, and frees its buffer", "[messages]") {
  at_every_shape([](Comm& world) {
    const auto sender = [&](int peer) {
      for (const std::int64_t size : boundary_sizes) {
        Bytes data = payload(size, 0);
        world.send(data, peer, Tag{0});
        fill_payload(data, 1);
        world.ssend(data, peer, Tag{1});
        fill_payload(data, 2);
        world.isend(data, peer, Tag{2}).wait();
        fill_payload(data, 3);
        world.issend(data, peer, Tag{3}).wait();
        fill_payload(data, 4);
      }
    };
    const auto receiver = [&](int peer) {
      for (const std::int64_t size : boundary_sizes) {
        for (int tag = 0; tag < 4; ++tag) {
          Bytes room = blank(size + 9);
          expect_status(world.recv(room, peer, Tag{tag}), peer, Tag{tag}, size);
          expect_payload(std::span(room).first(size), tag);
          expect_blank(std::span(room).subspan(size));
        }
      }
    };
    in_pairs(world, sender, receiver);
  });
}

TEST_CASE("A rank sends itself any size, with either side first", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t size : boundary_sizes) {
      const Bytes data = payload(size, size);
      Bytes early = blank(size);
      Request receive = world.irecv(early, world.rank());
      world.ssend(data, world.rank());
      expect_status(receive.wait(), world.rank(), Tag{0}, size);
      expect_payload(early, size);

      Bytes late = blank(size);
      Request send = world.isend(data, world.rank());
      world.recv(late, world.rank());
      send.wait();
      expect_payload(late, size);
    }
  });
}

TEST_CASE("A rank sends itself empty messages past its credits", "[messages]") {
  at_every_shape([](Comm& world) {
    constexpr int messages = 2100;
    for (int i = 0; i < messages; ++i) world.send(std::span<int>(), world.rank(), Tag{i});
    for (int i = 0; i < messages; ++i) {
      expect_status(world.recv(std::span<int>(), world.rank(), any_tag), world.rank(), Tag{i}, 0);
    }
  });
}

TEST_CASE("Values, arrays, spans, strings and structures are buffers", "[messages]") {
  struct Particle {
    std::array<double, 3> position;
    int id;
  };
  at_every_shape([](Comm& world) {
    const int right = right_of(world);
    const int left = left_of(world);

    Particle particle{};
    world.sendrecv(Particle{{1, 2, 3}, world.rank()}, right, particle, left);
    EXPECT(particle.id == left && particle.position[2] == 3);

    std::vector<int> numbers(5, -1);
    const Status status =
        world.sendrecv(std::array{7, 8, world.rank()}, right, std::span(numbers).subspan(1), left);
    EXPECT_EQ(status.count<int>(), 3);
    EXPECT_EQ(numbers, std::vector{-1, 7, 8, left, -1});

    std::string text = "........";
    world.sendrecv(std::string("weft"), right, text, left);
    EXPECT_EQ(text, "weft....");
  });
}

TEST_CASE("A synchronous send completes only once it is matched", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t size : {std::int64_t{0}, std::int64_t{8}, large_bytes}) {
      const auto sender = [&](int peer) {
        const Bytes data = payload(size, 5);
        Request send = world.issend(data, peer);
        await_notice(world, peer);
        expect_pending(send);
        notify(world, peer);
        send.wait();
      };
      const auto receiver = [&](int peer) {
        EXPECT_EQ(world.probe(peer).bytes, size);
        notify(world, peer);
        await_notice(world, peer);
        Bytes room = blank(size);
        world.recv(room, peer);
        expect_payload(room, 5);
      };
      in_pairs(world, sender, receiver);
    }
  });
}

TEST_CASE("sendrecv shifts around a ring, also in place", "[messages]") {
  at_every_shape([](Comm& world) {
    const int left = left_of(world);
    for (const std::int64_t size : boundary_sizes) {
      Bytes mine = payload(size, world.rank());
      Bytes theirs = blank(size);
      const Status status =
          world.sendrecv(mine, right_of(world), theirs, left, Tag{world.rank()}, Tag{left});
      expect_status(status, left, Tag{left}, size);
      expect_payload(theirs, left);

      expect_status(world.sendrecv(mine, right_of(world), mine, any_source, Tag{99}, Tag{99}), left,
                    Tag{99}, size);
      expect_payload(mine, left);
    }
  });
}

TEST_CASE("Messages to and from no_rank complete at once and carry nothing", "[messages]") {
  at_every_shape([](Comm& world) {
    Bytes room = blank(16);
    world.send(room, no_rank);
    world.ssend(room, no_rank);
    EXPECT(world.isend(room, no_rank).test());
    EXPECT(world.issend(room, no_rank).test());
    EXPECT(world.irecv(room, no_rank).test());
    expect_status(world.recv(room, no_rank), no_rank, any_tag, 0);
    expect_status(world.probe(no_rank), no_rank, any_tag, 0);
    EXPECT(world.iprobe(no_rank).has_value());
    EXPECT(world.improbe(no_rank).has_value());
    expect_status(world.recv(room, world.mprobe(no_rank)), no_rank, any_tag, 0);
    EXPECT(world.recv_vector<int>(no_rank).empty());
    expect_blank(room);

    const int up = is_last(world) ? no_rank : world.rank() + 1;
    const int down = world.rank() == 0 ? no_rank : world.rank() - 1;
    int below = -1;
    EXPECT_EQ(world.sendrecv(world.rank(), up, below, down).source, down);
    EXPECT_EQ(below, world.rank() - 1);
  });
}

// However the MPI tag is divided, the boundary between bare and framed messages is near a power of
// two. A tag that overflowed its field would arrive at another thread, or with another tag.
TEST_CASE("Tags around every power of two reach their own rank, in order", "[messages][tags]") {
  std::vector<int> tags{0, INT_MAX - 1, INT_MAX};
  for (int bit = 1; bit < 31; ++bit) {
    tags.insert(tags.end(), {(1 << bit) - 2, (1 << bit) - 1, 1 << bit, (1 << bit) + 1});
  }
  at_every_shape([&](Comm& world) {
    for (int shift = 0; shift < world.size(); ++shift) {
      const int to = (world.rank() + shift) % world.size();
      const int from = (world.rank() + world.size() - shift) % world.size();
      std::vector<Request> sends;
      sends.reserve(tags.size());
      for (const int tag : tags) sends.push_back(world.isend(to, to, Tag{tag}));
      for (const int tag : tags) {
        int addressee = -1;
        expect_status(world.recv(addressee, from, any_tag), from, Tag{tag}, sizeof(int));
        EXPECT_EQ(addressee, world.rank());
      }
      wait_all(sends);
    }
    EXPECT(!world.iprobe(any_source, any_tag));
  });
}

}  // namespace weft::test
