#include <span>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("Receives match in the order posted, whatever their wildcards", "[messages]") {
  at_every_shape([](Comm& world) {
    const Comm comm = world.dup();
    const auto sender = [&](int peer) {
      await_notice(world, peer);
      for (int i = 0; i < 8; ++i) comm.send(i, peer, Tag{3});
    };
    const auto receiver = [&](int peer) {
      std::vector<int> got(8, -1);
      std::vector<Request> receives;
      for (const int form : {3, 0, 1, 2, 0, 2, 3, 1}) {
        receives.push_back(comm.irecv(got[receives.size()], (form & 1) != 0 ? any_source : peer,
                                      (form & 2) != 0 ? any_tag : Tag{3}));
      }
      notify(world, peer);
      wait_all(receives);
      EXPECT_EQ(got, std::vector{0, 1, 2, 3, 4, 5, 6, 7});
    };
    in_pairs(world, sender, receiver);
  });
}

TEST_CASE("Mixed sizes stay whole and in order across rings and eager limits", "[messages]") {
  at_every_shape([](Comm& world) {
    std::vector<std::int64_t> sizes;
    Random random(1);
    sizes.reserve(400);
    for (int i = 0; i < 400; ++i) {
      sizes.push_back(random.one_in(8) ? random.pick(boundary_sizes) : random.below(700));
    }
    const auto sender = [&](int peer) {
      std::vector<Bytes> data;
      std::vector<Request> sends;
      for (const std::int64_t size : sizes) {
        data.push_back(payload(size, data.size()));
        sends.push_back(world.isend(data.back(), peer));
      }
      wait_all(sends);
    };
    const auto receiver = [&](int peer) {
      Bytes room = blank(large_bytes);
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        EXPECT_EQ(world.recv(room, peer).bytes, sizes[i]);
        expect_payload(std::span(room).first(sizes[i]), i);
      }
    };
    in_pairs(world, sender, receiver);
  });
}

TEST_CASE("A wildcard spans threads and processes, and keeps each sender's order", "[messages]") {
  static constexpr int count = 20;
  at_every_shape([](Comm& world) {
    const int root = world.size() / 2;
    std::vector<int> numbers(count);
    std::vector<Request> sends;
    for (int i = 0; i < count; ++i) {
      numbers[i] = i;
      sends.push_back(world.isend(numbers[i], root, Tag{count - i}));
    }
    if (world.rank() == root) {
      std::vector<int> next(world.size());
      for (int i = 0; i < count * world.size(); ++i) {
        int number = -1;
        const Status status = world.recv(number, any_source, any_tag);
        EXPECT_EQ(number, next.at(status.source)++);
        EXPECT_EQ(status.tag.value, count - number);
      }
      EXPECT_EQ(next, std::vector<int>(world.size(), count));
    }
    wait_all(sends);
  });
}

TEST_CASE("A wildcard sees neither other communicators nor collectives", "[messages]") {
  at_every_shape([](Comm& world) {
    Bytes room = blank(large_bytes);
    Request wildcard = world.irecv(room, any_source, any_tag);

    const Comm other = world.dup();
    for (const std::int64_t size : typical_sizes) {
      Bytes data = payload(size, world.rank());
      other.sendrecv(data, right_of(world), data, left_of(world));
      expect_payload(data, left_of(world));
      world.broadcast(data, 0);
      expect_payload(data, world.size() - 1);
    }
    world.barrier();

    EXPECT(!world.iprobe(any_source, any_tag));
    EXPECT(wildcard.cancel());
    expect_blank(room);
  });
}

TEST_CASE("A flood is received in reverse tag order", "[messages]") {
  constexpr int count = 1200;
  constexpr std::int64_t size = 2000;
  at_every_shape([](Comm& world) {
    const auto sender = [&](int peer) {
      const Bytes data = payload(size + count, 7);
      std::vector<Request> sends;
      sends.reserve(count);
      for (int i = 0; i < count; ++i) {
        sends.push_back(world.isend(std::span(data).first(size + i), peer, Tag{i}));
      }
      wait_all(sends);
    };
    const auto receiver = [&](int peer) {
      Bytes room = blank(size + count);
      EXPECT_EQ(world.recv(room, peer, Tag{count - 1}).bytes, size + count - 1);
      std::vector<Bytes> rooms(count - 1, room);
      std::vector<Request> receives;
      for (int i = count - 2; i >= 0; --i) {
        rooms[i] = blank(size + i);
        receives.push_back(world.irecv(rooms[i], peer, Tag{i}));
      }
      wait_all(receives);
      for (const Bytes& filled : rooms) expect_payload(filled, 7);
    };
    in_pairs(world, sender, receiver);
  });
}

}  // namespace weft::test
