// Random sends and receives, checked against a model of MPI's matching rules.
//
// Every rank derives the whole round's messages from the seed. The order in which different
// senders' messages arrive is free, so the model takes the source that a receive reports and
// decides the rest: going through the receives in the order posted, each must get the first message
// from that source that it matches and that no earlier receive took. If no message at all is left
// for a receive, it must still be unmatched, so that it can be cancelled.

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

struct Letter {
  int comm;
  int source;
  int destination;
  Tag tag;
  std::int64_t bytes;
  std::uint64_t id;
};

struct Selector {
  int comm;
  int source;
  Tag tag;

  [[nodiscard]] bool matches(const Letter& letter) const {
    return comm == letter.comm && (source == any_source || source == letter.source) &&
           (tag == any_tag || tag == letter.tag);
  }
};

/// The messages that one rank has yet to receive, in the order sent.
class MatchingModel {
 public:
  void add(const Letter& letter) { letters_.push_back(letter); }
  [[nodiscard]] bool empty() const { return letters_.empty(); }
  [[nodiscard]] bool can_match(const Selector& selector) const {
    return find(selector) != letters_.end();
  }

  /// Matches at least one remaining message.
  Selector random_selector(Random& random) const {
    const Letter& letter = random.pick(letters_);
    return {letter.comm, random.one_in(3) ? any_source : letter.source,
            random.one_in(3) ? any_tag : letter.tag};
  }

  [[nodiscard]] std::int64_t longest(const Selector& selector) const {
    std::int64_t bytes = 0;
    for (const Letter& letter : letters_) {
      if (selector.matches(letter)) bytes = std::max(bytes, letter.bytes);
    }
    return bytes;
  }

  /// Checks what a receive got, and removes that message.
  void take(const Selector& selector, Status status, std::span<const std::byte> room) {
    EXPECT(selector.source == any_source || selector.source == status.source);
    const auto letter = find({selector.comm, status.source, selector.tag});
    if (!EXPECT(letter != letters_.end())) return letters_.clear();
    expect_status(status, letter->source, letter->tag, letter->bytes);
    if (EXPECT(std::ssize(room) >= letter->bytes)) {
      expect_payload(room.first(letter->bytes), letter->id);
      expect_blank(room.subspan(letter->bytes));
    }
    letters_.erase(letter);
  }

 private:
  [[nodiscard]] std::vector<Letter>::const_iterator find(const Selector& selector) const {
    return std::find_if(letters_.begin(), letters_.end(),
                        [&](const Letter& letter) { return selector.matches(letter); });
  }

  std::vector<Letter> letters_;
};

/// One rank's part in one round.
class TrafficRound {
 public:
  TrafficRound(std::span<const Comm* const> comms, int round)
      : comms_(comms), random_(mix(round, comms[0]->rank() + 1)) {
    constexpr std::array tags{0, 1, 2, 40'000, INT_MAX};
    const int ranks = comms[0]->size();
    Random shared(mix(round));
    for (int i = 0; i < 25 * ranks; ++i) {
      const Letter letter{shared.below(comms.size()),
                          shared.below(ranks),
                          shared.below(ranks),
                          Tag{shared.pick(tags)},
                          shared.one_in(4) ? shared.pick(boundary_sizes) : shared.below(200),
                          shared.next()};
      const int me = comms[letter.comm]->rank();
      if (letter.source == me) outgoing_.push_back(letter);
      if (letter.destination == me) model_.add(letter);
    }
  }

  void run() {
    post_some();
    send_all();
    settle_posted();
    while (!model_.empty()) {
      if (random_.one_in(2)) {
        receive_blocking();
      } else {
        post_some();
        settle_posted();
      }
    }
    wait_all(sends_);
    for (const Comm* comm : comms_) EXPECT(!comm->iprobe(any_source, any_tag));
    comms_[0]->barrier();
  }

 private:
  struct Posted {
    Selector selector;
    Bytes room;
    Request request;
  };

  void send_all() {
    std::optional<Batch> batch;
    for (const Letter& letter : outgoing_) {
      if (random_.one_in(6)) batch ? batch.reset() : static_cast<void>(batch.emplace(*comms_[0]));
      const Comm& comm = *comms_[letter.comm];
      Bytes& data = sent_.emplace_back(payload(letter.bytes, letter.id));
      sends_.push_back(random_.one_in(5) ? comm.issend(data, letter.destination, letter.tag)
                                         : comm.isend(data, letter.destination, letter.tag));
      if (random_.one_in(8)) static_cast<void>(test_some(sends_));
      if (random_.one_in(8)) {
        sends_.pop_back();
        fill_payload(data, 0);
      }
    }
  }

  void post_some() {
    for (int i = random_.below(10); i > 0 && !model_.empty(); --i) {
      const Selector selector = model_.random_selector(random_);
      Bytes room = blank(model_.longest(selector) + 3);
      Request request = comms_[selector.comm]->irecv(room, selector.source, selector.tag);
      posted_.push_back({selector, std::move(room), std::move(request)});
    }
  }

  void settle_posted() {
    for (Posted& posted : posted_) {
      if (model_.can_match(posted.selector)) {
        model_.take(posted.selector, posted.request.wait(), posted.room);
      } else {
        EXPECT(posted.request.cancel());
        expect_blank(posted.room);
      }
    }
    posted_.clear();
  }

  void receive_blocking() {
    const Selector selector = model_.random_selector(random_);
    const Comm& comm = *comms_[selector.comm];
    Bytes room = blank(model_.longest(selector) + 3);
    Status status;
    switch (random_.below(5)) {
      case 0:
        status = comm.recv(room, selector.source, selector.tag);
        break;
      case 1:
        status = comm.probe(selector.source, selector.tag);
        comm.recv(room, status.source, status.tag);
        break;
      case 2:
        status = comm.recv(room, comm.mprobe(selector.source, selector.tag));
        break;
      case 3:
        static_cast<void>(comm.mprobe(selector.source, selector.tag));
        return;
      default:
        room = comm.recv_vector<std::byte>(selector.source, selector.tag, &status);
    }
    model_.take(selector, status, room);
  }

  std::span<const Comm* const> comms_;
  Random random_;
  MatchingModel model_;
  std::vector<Letter> outgoing_;
  std::vector<Bytes> sent_;
  std::vector<Request> sends_;
  std::vector<Posted> posted_;
};

void random_traffic(const Comm& world, int rounds) {
  const Comm reversed = world.split(0, -world.rank());
  const std::array comms{&world, &reversed};
  for (int round = 0; round < rounds; ++round) {
    const Context context("round " + std::to_string(round));
    TrafficRound(comms, round).run();
  }
}

}  // namespace

TEST_CASE("Random traffic agrees with a model of MPI's matching", "[messages]") {
  at_every_shape([](Comm& world) { random_traffic(world, 12); });
}

TEST_CASE("Much random traffic agrees with a model of MPI's matching", "[.full]") {
  at_every_shape([](Comm& world) { random_traffic(world, 1000); });
}

}  // namespace weft::test
