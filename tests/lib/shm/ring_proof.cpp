#include <array>
#include <memory>
#include <mutex>

#include "lib/shm/lane_lock.hpp"
#include "lib/shm/mailbox.hpp"
#include "tests/lib/shm/ring_messages.hpp"

namespace weft::proof {
namespace {

using detail::Ring;

/// A backlog of this many short messages gives a ring the cells of a busy one.
constexpr int busy_backlog = 26;

/// An empty ring that has had a backlog.
std::unique_ptr<Ring> make_ring(std::uint32_t first_count, int backlog) {
  auto ring = std::make_unique<Ring>(first_count);
  for (int id = 0; id < backlog; ++id) push_message(*ring, id);
  for (int id = 0; pop_message(*ring, id) != nullptr;) {
  }
  return ring;
}

/// How many messages of this size a ring takes, with nobody reading, before it has to grow for the
/// next. The first may need a segment of its own.
int ring_capacity(int bytes, std::uint32_t first_count, int backlog = 0) {
  int messages = 0;
  explore([&] {
    const auto ring = make_ring(first_count, backlog);
    push_message(*ring, 0, bytes);
    const int before = allocations();
    for (messages = 0; allocations() == before; ++messages) push_message(*ring, 0, bytes);
  });
  return messages;
}

/// Messages that cross the point where a ring is full.
struct Stream {
  int bytes;
  std::uint32_t first_count;
  int backlog = 0;
  int capacity = ring_capacity(bytes, first_count, backlog);
  bool reads_after_pop = false;
  bool shrinks = false;  ///< At that point.
  int jumps = 0;         ///< Executions in which the ring grew.
  int reuses = 0;        ///< And those in which the producer found room.

  void operator()() {
    const auto ring = make_ring(first_count, backlog);
    const int total = capacity + 2;
    for (int id = 0; id < capacity; ++id) push_message(*ring, id, bytes);
    bool grew = false;
    in_parallel({[&] {
                   const int before = allocations();
                   if (shrinks) {
                     ring->trim();
                     ring->trim();
                     require(allocations() > before, "the ring has not shrunk");
                   }
                   for (int id = capacity; id < total; ++id) push_message(*ring, id, bytes);
                   grew = allocations() > before;
                 },
                 [&] {
                   for (int id = 0; id < total; ++id) receive(*ring, id);
                 }});
    require(ring->empty(), "a message has come twice");
    ++(grew ? jumps : reuses);
  }

  void receive(Ring& ring, int wanted) const {
    int id = -1;
    const std::byte* payload = nullptr;
    const auto poll = [&] { return (payload = pop_message(ring, id)) != nullptr; };
    // A poll that fails here may still have followed a jump.
    if (wanted != capacity || !poll()) spin_until(std::ref(poll));
    require(id == wanted, "a message is out of order");
    if (reads_after_pop) require_pattern(payload, bytes, id);
  }
};

/// From an empty ring, with sizes that need ever larger areas.
void mixed_sizes() {
  constexpr std::array sizes{0, int{Ring::inline_bytes}, int{Ring::inline_bytes} + 1, 8, 17'000, 8};
  const auto ring = std::make_unique<Ring>(near_wrap);
  in_parallel({[&] {
                 for (int id = 0; id < std::ssize(sizes); ++id) push_message(*ring, id, sizes[id]);
               },
               [&] {
                 for (int id = 0; id < std::ssize(sizes); ++id)
                   require(await_message(*ring) == id, "a message is out of order");
               }});
}

/// Two senders open their channels while the receiver looks for them.
void opening_channels() {
  const auto mailbox = std::make_unique<detail::Mailbox>(near_wrap);
  const auto send = [&](int sender) {
    push_message(mailbox->open(detail::ThreadIndex{sender}, near_wrap).ring, sender);
  };
  const auto receive = [&] {
    detail::Channel* newest = nullptr;
    spin_until([&] { return (newest = mailbox->newest()) != nullptr && newest->older != nullptr; });
    for (detail::Channel* channel : {newest, newest->older}) {
      require(await_message(channel->ring) == number(channel->sender), "a channel is mixed up");
    }
    require(newest->sender != newest->older->sender && newest->older->older == nullptr,
            "a channel is lost");
  };
  in_parallel({[&] { send(1); }, [&] { send(2); }, receive});
}

/// Whoever holds the lane is the inbox's producer.
void sharing_a_lane(bool unlocks_first) {
  const auto inbox = std::make_unique<Ring>(near_wrap);
  const auto lock = std::make_unique<detail::LaneLock>();
  const auto packets = std::make_unique<int>(0);
  const auto poll_lane = [&] {
    spin_until([&] { return lock->try_lock(); });
    if (unlocks_first) lock->unlock();
    push_message(*inbox, (*packets)++);
    if (!unlocks_first) lock->unlock();
  };
  in_parallel({poll_lane, poll_lane, [&] {
                 for (const int id : {0, 1})
                   require(await_message(*inbox) == id, "a message is out of order");
               }});
}

}  // namespace

TEST_CASE("Rings deliver each message once and in order, and need each memory order", "[ring]") {
  // The first two wrap their counters where the ring is full. The last skips the end of the area.
  std::array streams{Stream{8, 0U - ring_capacity(8, 0)}, Stream{8192, 0U - 2 * 8192U},
                     Stream{7000, near_wrap}};
  check_correct_and_minimal({opening_channels, [] { sharing_a_lane(false); }, mixed_sizes,
                             std::ref(streams[0]), std::ref(streams[1]), std::ref(streams[2])});
}

TEST_CASE("A full ring grows in some executions, and is reused in others", "[ring]") {
  for (Stream stream : {Stream{8, near_wrap}, Stream{64, near_wrap}, Stream{7000, near_wrap}}) {
    check_correct(std::ref(stream));
    CHECK(stream.jumps > 0);
    CHECK(stream.reuses > 0);
  }
}

TEST_CASE("A ring claims only what is free, wherever in a round of claims it fills", "[ring]") {
  for (std::uint32_t first_count = 0; first_count < Ring::cells_owned_ahead; ++first_count) {
    check_correct(Stream{8, first_count});
    check_correct(Stream{8, first_count, busy_backlog});
  }
}

TEST_CASE("A full ring shrinks while it is read, and loses nothing", "[ring]") {
  for (const int bytes : {8, 64, 7000}) {
    check_correct(
        Stream{.bytes = bytes, .first_count = near_wrap, .backlog = busy_backlog, .shrinks = true});
  }
}

TEST_CASE("Reading a message after giving its place back fails", "[ring]") {
  check_fails(Stream{.bytes = 7000, .first_count = 0, .reads_after_pop = true}, "data race");
}

TEST_CASE("Filling an inbox after unlocking its lane fails", "[ring]") {
  check_fails([] { sharing_a_lane(true); }, "data race");
}

}  // namespace weft::proof
