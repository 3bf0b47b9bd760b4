#include <array>
#include <functional>
#include <span>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {

TEST_CASE("A large send progresses while its rank is in a barrier", "[messages]") {
  at_every_shape([](Comm& world) {
    Bytes data = payload(large_bytes, world.rank());
    Request send;
    if (world.rank() == 0) send = world.isend(data, world.size() - 1);
    if (is_last(world)) {
      Bytes room = blank(large_bytes);
      world.recv(room, 0);
      expect_payload(room, 0);
    }
    world.barrier();
    send.wait();
  });
}

TEST_CASE("Every call that waits or tests progresses everything pending", "[messages]") {
  at_every_shape([](Comm& world) {
    const Comm side = world.dup();
    // Each of these blocks until the peer sends one empty message on `side`.
    const std::vector<std::function<void(int)>> waits{
        [&](int peer) { side.recv(std::span<int>(), peer); },
        [&](int peer) { side.recv(std::span<int>(), side.probe(peer).source); },
        [&](int peer) { side.recv(std::span<int>(), side.mprobe(peer)); },
        [&](int peer) {
          while (!side.iprobe(peer)) {
          }
          side.recv(std::span<int>(), peer);
        },
        [&](int peer) {
          Request request = side.irecv(std::span<int>(), peer);
          while (!request.test()) {
          }
        },
        [&](int peer) {
          std::array requests{side.irecv(std::span<int>(), peer)};
          EXPECT(wait_any(requests).has_value());
        }};
    for (const auto& wait : waits) {
      int total = 0;
      const int one = 1;
      Request collective = world.iallreduce(one, total, sum);
      const Bytes data = payload(large_bytes, world.rank());
      Bytes room = blank(large_bytes);
      if (world.size() > 1 && world.rank() == 0) {
        const int peer = world.size() - 1;
        std::array pending{world.isend(data, peer), world.irecv(room, peer)};
        wait(peer);
        wait_all(pending);
        expect_payload(room, peer);
      } else if (world.size() > 1 && is_last(world)) {
        world.recv(room, 0);
        world.ssend(data, 0);
        collective.wait();
        side.send(std::span<int>(), 0);
        expect_payload(room, 0);
      }
      collective.wait();
      EXPECT_EQ(total, world.size());
    }
  });
}

TEST_CASE("The first message needs only its two ranks", "[messages]") {
  at_every_shape([](Comm& world) {
    if (world.size() == 1) return;
    const int last = world.size() - 1;
    if (world.rank() != 0 && !is_last(world)) return;
    const int peer = last - world.rank();
    for (const std::int64_t size : typical_sizes) {
      Bytes data = payload(size, world.rank());
      world.sendrecv(data, peer, data, peer);
      expect_payload(data, peer);
    }
  });
}

namespace {

/// Every rank keeps 1,000 operations pending with the ranks half the job away.
void soak(const Comm& world, int rounds) {
  constexpr int pairs = 500;
  const int to = (world.rank() + world.size() / 2) % world.size();
  const int from = (world.rank() + world.size() - world.size() / 2) % world.size();
  const auto size_of = [](int i) { return i % 100 == 0 ? 70'000 : 1 + i; };
  std::vector<Bytes> data;
  std::vector<Bytes> rooms;
  for (int i = 0; i < pairs; ++i) {
    data.push_back(blank(size_of(i)));
    rooms.push_back(blank(size_of(i)));
  }
  for (int round = 0; round < rounds; ++round) {
    std::vector<Request> requests;
    for (int i = 0; i < pairs; ++i) {
      fill_payload(data[i], mix(round, i));
      requests.push_back(world.issend(data[i], to, Tag{i}));
    }
    for (int i = pairs - 1; i >= 0; --i) requests.push_back(world.irecv(rooms[i], from, Tag{i}));
    wait_all(requests);
    for (int i = 0; i < pairs; ++i) expect_payload(rooms[i], mix(round, i));
  }
}

}  // namespace

TEST_CASE("Every rank holds a thousand pending operations", "[messages]") {
  at_every_shape([](Comm& world) { soak(world, 2); });
}

TEST_CASE("Every rank holds a thousand pending operations, for long", "[.full]") {
  at_every_shape([](Comm& world) { soak(world, 200); });
}

}  // namespace weft::test
