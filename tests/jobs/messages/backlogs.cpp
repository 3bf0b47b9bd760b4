// With much pending, the library indexes what it would otherwise search. The answers must not
// change.

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

/// Messages to one rank from itself, on two communicators, beside a plain list of them.
class SelfTraffic {
 public:
  explicit SelfTraffic(const Comm& world)
      : comms_{world.dup(), world.dup()}, random_(world.rank()) {}

  [[nodiscard]] bool empty() const { return unreceived_.empty(); }

  void send() {
    const Sent sent{random_.below(2), random_.below(6), next_number_++};
    const Comm& comm = comms_[sent.comm];
    comm.send(sent.number, comm.rank(), Tag{sent.tag});
    unreceived_.push_back(sent);
  }

  /// With random wildcards. Sometimes it first takes the message out of matching and puts it back.
  void receive() {
    const Sent like = random_.pick(unreceived_);
    const Comm& comm = comms_[like.comm];
    const int source = random_.one_in(2) ? any_source : comm.rank();
    const Tag tag = random_.one_in(2) ? any_tag : Tag{like.tag};
    const auto oldest = std::ranges::find_if(unreceived_, [&](const Sent& sent) {
      return sent.comm == like.comm && (tag == any_tag || sent.tag == like.tag);
    });
    if (random_.one_in(3)) EXPECT(comm.mprobe(source, tag).status().tag == Tag{oldest->tag});
    int got = -1;
    comm.recv(got, source, tag);
    EXPECT_EQ(got, oldest->number);
    unreceived_.erase(oldest);
  }

 private:
  struct Sent {
    int comm;
    int tag;
    int number;
  };

  std::array<Comm, 2> comms_;
  Random random_;
  std::vector<Sent> unreceived_;
  int next_number_ = 0;
};

/// A long array of one rank's requests that keeps changing, beside what each must report.
class ChangingArray {
 public:
  explicit ChangingArray(const Comm& world) : world_(world), random_(world.rank()) {
    while (requests_.size() < 150) append();
  }

  void change() {
    const std::size_t i = random_.below(requests_.size());
    const std::size_t j = random_.below(requests_.size());
    switch (random_.below(8)) {
      case 0:
        return append();
      case 1:
        if (requests_.size() < 100 || !may_drop(requests_.size() - 1)) return;
        requests_.pop_back();
        return entries_.pop_back();
      case 2:
        std::swap(requests_[i], requests_[j]);
        return std::swap(entries_[i], entries_[j]);
      case 3:
        if (may_drop(i)) start(i);
        return;
      case 4:
        if (entries_[i].state != State::unmatched) return;
        EXPECT(requests_[i].cancel());
        entries_[i].state = State::reported;
        return;
      case 5:
        if (entries_[i].state != State::due) return;
        requests_[i].wait();
        entries_[i].state = State::reported;
        return;
      default:
        if (entries_[i].state != State::unmatched) return;
        world_.send(entries_[i].tag, world_.rank(), Tag{entries_[i].tag});
        entries_[i].state = State::due;
    }
  }

  /// One of the four forms, mostly on the whole array. It waits only if that can end.
  void report() {
    const std::size_t first = random_.one_in(4) ? random_.below(requests_.size() / 3) : 0;
    const std::size_t dropped = random_.one_in(4) ? random_.below(requests_.size() / 3) : 0;
    const std::size_t size = requests_.size() - first - dropped;
    const std::span<Request> part = std::span(requests_).subspan(first, size);
    const std::span<Entry> entries = std::span(entries_).subspan(first, size);
    const bool any_due = std::ranges::count(entries, State::due, &Entry::state) > 0;
    const bool waits = any_due && random_.one_in(2);

    std::vector<std::size_t> indices;
    if (random_.one_in(4)) {
      indices = waits ? wait_some(part) : test_some(part);
    } else if (const std::optional<std::size_t> index = waits ? wait_any(part) : test_any(part)) {
      indices.push_back(*index);
    }
    EXPECT(std::ranges::is_sorted(indices));
    if (waits) EXPECT(!indices.empty());
    for (const std::size_t index : indices) {
      Entry& entry = entries[index];
      EXPECT(std::exchange(entry.state, State::reported) == State::due);
      EXPECT_EQ(values_[entry.tag], entry.tag);
    }
  }

  void finish() {
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (entries_[i].state == State::unmatched) requests_[i] = Request();
    }
    auto due = std::ranges::count(entries_, State::due, &Entry::state);
    while (wait_any(requests_)) --due;
    EXPECT_EQ(due, 0);
  }

 private:
  enum class State : std::uint8_t { unmatched, due, reported };
  struct Entry {
    int tag = 0;
    State state = State::reported;
  };

  /// Dropping one that is due could leave its message behind.
  [[nodiscard]] bool may_drop(std::size_t i) const { return entries_[i].state != State::due; }

  void append() {
    requests_.emplace_back();
    entries_.emplace_back();
    start(requests_.size() - 1);
  }

  void start(std::size_t i) {
    const int tag = static_cast<int>(values_.size());
    const bool at_once = random_.one_in(4);
    int& value = values_.emplace_back(at_once ? tag : -1);
    requests_[i] =
        at_once ? world_.isend(value, no_rank) : world_.irecv(value, world_.rank(), Tag{tag});
    entries_[i] = {tag, at_once ? State::due : State::unmatched};
  }

  const Comm& world_;
  Random random_;
  std::deque<int> values_;  ///< By tag.
  std::vector<Request> requests_;
  std::vector<Entry> entries_;
};

}  // namespace

TEST_CASE("A wildcard takes the oldest message that fits, behind any backlog", "[messages]") {
  at_every_shape([](Comm& world) {
    SelfTraffic traffic(world);
    for (int backlog = 0; backlog < 3; ++backlog) {
      for (int i = 0; i < 60; ++i) traffic.send();
      for (int i = 0; !traffic.empty(); ++i) {
        traffic.receive();
        if (i < 60) traffic.send();
      }
    }
  });
}

TEST_CASE("The any and some forms follow a long array that changes between calls", "[messages]") {
  at_every_shape([](Comm& world) {
    ChangingArray array(world);
    for (int step = 0; step < 200; ++step) {
      for (int i = 0; i < 6; ++i) array.change();
      array.report();
    }
    array.finish();
  });
}

TEST_CASE("Collectives on many communicators end in whatever order ranks wait", "[messages]") {
  at_every_shape([](Comm& world) {
    constexpr int count = 40;
    std::vector<Comm> comms;
    std::vector<int> order;
    for (int i = 0; i < count; ++i) {
      comms.push_back(world.dup());
      order.push_back(i);
    }
    Random(world.rank()).shuffle(order);
    std::vector<int> totals(count, -1);
    std::vector<Request> requests;
    for (const int& i : order) {
      requests.push_back(comms[i].iallreduce(i, totals[i], sum));
      requests.push_back(comms[i].ibarrier());
    }
    world.barrier();
    requests.back().wait();
    int reported = 1;
    while (wait_any(requests)) ++reported;
    EXPECT_EQ(reported, 2 * count);
    for (int i = 0; i < count; ++i) EXPECT_EQ(totals[i], i * world.size());
  });
}

}  // namespace weft::test
