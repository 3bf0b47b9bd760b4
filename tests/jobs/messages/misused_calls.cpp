#include <array>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

/// Checks that the communicator works, and that no failed call left a message on it.
void expect_usable(const Comm& comm) {
  int got = -1;
  expect_status(comm.sendrecv(comm.rank(), right_of(comm), got, any_source, Tag{9}, any_tag),
                left_of(comm), Tag{9}, sizeof(int));
  EXPECT_EQ(got, left_of(comm));
}

}  // namespace

TEST_CASE("A bad rank throws, naming the call, the caller and the value", "[messages]") {
  at_every_shape([](Comm& world) {
    const std::string me = rank_name(world);
    int x = 0;
    int y = 0;
    for (const int bad : {-1, world.size(), 123'456}) {
      const std::string value = std::to_string(bad);
      EXPECT_THROWS(UsageError, world.send(x, bad), "send", me, value);
      EXPECT_THROWS(UsageError, world.ssend(x, bad), "ssend", me, value);
      EXPECT_THROWS(UsageError, world.isend(x, bad), "isend", me, value);
      EXPECT_THROWS(UsageError, world.issend(x, bad), "issend", me, value);
      EXPECT_THROWS(UsageError, world.recv(x, bad), "recv", me, value);
      EXPECT_THROWS(UsageError, world.irecv(x, bad), "irecv", me, value);
      EXPECT_THROWS(UsageError, world.sendrecv(x, bad, y, 0), "sendrecv", me, value);
      EXPECT_THROWS(UsageError, world.sendrecv(x, 0, y, bad), "sendrecv", me, value);
      EXPECT_THROWS(UsageError, world.probe(bad), "probe", me, value);
      EXPECT_THROWS(UsageError, world.iprobe(bad), "iprobe", me, value);
      EXPECT_THROWS(UsageError, world.mprobe(bad), "mprobe", me, value);
      EXPECT_THROWS(UsageError, world.improbe(bad), "improbe", me, value);
      EXPECT_THROWS(UsageError, world.recv_vector<int>(bad), "recv_vector", me, value);
      EXPECT_THROWS(UsageError, world.process_of(bad), "process_of", me, value);
      EXPECT_THROWS(UsageError, world.thread_of(bad), "thread_of", me, value);
    }
    EXPECT_THROWS(UsageError, world.send(x, any_source), "send", me, "any_source");
    expect_usable(world);
  });
}

TEST_CASE("A bad tag throws, naming the call, the caller and the value", "[messages]") {
  at_every_shape([](Comm& world) {
    const std::string me = rank_name(world);
    int x = 0;
    int y = 0;
    EXPECT_THROWS(UsageError, world.send(x, 0, Tag{-1}), "send", me, "-1");
    EXPECT_THROWS(UsageError, world.isend(x, no_rank, Tag{-7}), "isend", me, "-7");
    EXPECT_THROWS(UsageError, world.recv(x, 0, Tag{-1}), "recv", me, "-1");
    EXPECT_THROWS(UsageError, world.iprobe(0, Tag{-1}), "iprobe", me, "-1");
    EXPECT_THROWS(UsageError, world.sendrecv(x, 0, y, 0, Tag{0}, Tag{-2}), "sendrecv", me, "-2");
    EXPECT_THROWS(UsageError, world.send(x, 0, any_tag), "send", me, "any_tag");
    expect_usable(world);
  });
}

TEST_CASE("sendrecv refuses buffers that partly overlap", "[messages]") {
  at_every_shape([](Comm& world) {
    std::array<int, 4> data{};
    const std::span all(data);
    EXPECT_THROWS(UsageError, world.sendrecv(all.first(3), 0, all.last(3), 0), "sendrecv",
                  "overlap");
    expect_usable(world);
  });
}

TEST_CASE("Every call on an empty communicator or message throws", "[messages]") {
  at_every_shape([](Comm& world) {
    const Comm empty;
    int x = 0;
    EXPECT(!empty);
    EXPECT_THROWS(UsageError, empty.send(x, 0), "send");
    EXPECT_THROWS(UsageError, empty.irecv(x, any_source), "irecv");
    EXPECT_THROWS(UsageError, empty.iprobe(any_source), "iprobe");
    EXPECT_THROWS(UsageError, empty.barrier(), "barrier");
    EXPECT_THROWS(UsageError, empty.allreduce(1, sum), "allreduce");
    EXPECT_THROWS(UsageError, empty.dup(), "dup");
    EXPECT_THROWS(UsageError, empty.split(0), "split");
    EXPECT_THROWS(UsageError, empty.runner(), "runner");
    EXPECT_THROWS(UsageError, Batch(empty).flush(), "Batch");
    EXPECT_THROWS(UsageError, world.recv(x, Message()), "recv");
    std::thread([] { EXPECT_THROWS(UsageError, weft::world(), "world"); }).join();
  });
}

TEST_CASE("A message longer than its buffer throws at the receiver only", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t size : typical_sizes) {
      for (const std::int64_t capacity : {std::int64_t{0}, size / 2, size - 1}) {
        for (const bool posted_first : {false, true}) {
          const Bytes data = payload(size, 3);
          Bytes room = blank(size);
          const std::span part = std::span(room).first(capacity);
          Request receive;
          if (posted_first) receive = world.irecv(part, left_of(world));
          world.barrier();
          Request send = world.isend(data, right_of(world));
          if (!posted_first) EXPECT_EQ(world.probe(left_of(world)).bytes, size);

          EXPECT_THROWS(TruncationError,
                        posted_first ? receive.wait() : world.recv(part, left_of(world)), "recv",
                        rank_name(world), std::to_string(size), std::to_string(capacity));
          send.wait();
          expect_payload(part, 3);
          expect_blank(std::span(room).subspan(capacity));
        }
      }
    }
    expect_usable(world);
  });
}

TEST_CASE("A blocking send that is too long writes nothing past its buffer", "[messages]") {
  at_every_shape([](Comm& world) {
    for (const std::int64_t capacity : {std::int64_t{0}, std::int64_t{500}, large_bytes - 1}) {
      in_pairs(
          world, [&](int peer) { world.send(payload(large_bytes, 3), peer); },
          [&](int peer) {
            Bytes room = blank(large_bytes);
            const std::span part = std::span(room).first(capacity);
            EXPECT_THROWS(TruncationError, world.recv(part, peer), std::to_string(large_bytes));
            expect_payload(part, 3);
            expect_blank(std::span(room).subspan(capacity));
          });
    }
    expect_usable(world);
  });
}

TEST_CASE("wait_all completes the other requests before it throws", "[messages]") {
  at_every_shape([](Comm& world) {
    const Bytes data = payload(large_bytes, 1);
    Bytes too_short = blank(10);
    Bytes room = blank(large_bytes);
    std::array requests{world.irecv(too_short, left_of(world)), world.irecv(room, left_of(world)),
                        world.isend(data, right_of(world)), world.isend(data, right_of(world))};
    EXPECT_THROWS(TruncationError, wait_all(requests), "recv");
    expect_payload(room, 1);
    EXPECT_EQ(requests[1].status().bytes, large_bytes);
    EXPECT(test_all(requests));
    expect_usable(world);
  });
}

TEST_CASE("A truncated sendrecv still sends, and a dropped truncation is silent", "[messages]") {
  at_every_shape([](Comm& world) {
    const Bytes data = payload(large_bytes, 1);
    Bytes room = blank(world.rank() == 0 ? 10 : large_bytes);
    const auto shift = [&] { world.sendrecv(data, right_of(world), room, left_of(world)); };
    if (world.rank() == 0) {
      EXPECT_THROWS(TruncationError, shift(), "sendrecv");
    } else {
      shift();
    }
    expect_payload(room, 1);

    Request send = world.isend(data, right_of(world));
    static_cast<void>(world.irecv(room, world.mprobe(left_of(world))));
    send.wait();
    expect_usable(world);
  });
}

}  // namespace weft::test
