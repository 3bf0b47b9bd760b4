// The steps of `ProcessLinks::send_eager`, `leave` and `serve`, on the real combiner and outboxes.

#include <array>
#include <concepts>
#include <memory>
#include <utility>
#include <vector>

#include "lib/util/bytes.hpp"
#include "tests/model_checker/properties.hpp"

namespace weft::detail {

inline bool an_heir_has_waited = false;

/// Being constrained, this takes the place of the library's, and leaves out the polls that fail.
template <std::predicate Condition>
bool spin_briefly(Condition holds) {
  an_heir_has_waited = true;
  proof::spin_until(holds);
  return true;
}

}  // namespace weft::detail

#include "lib/shm/combiner.hpp"

// Nothing here is local to the file, so that the checker can name the functions that it runs.
namespace weft::proof {

enum class CombinerSlip : std::uint8_t {
  none,
  leaves_before_sending,
  flushes_after_leaving,
  holder_does_not_serve,
  depositor_does_not_serve,
};

/// Plain memory, so two holders at once are a data race.
struct Wire {
  std::array<int, 3> sent{};
  int total = 0;

  void send(int sender, int index) {
    ++total;
    require(sent.at(sender)++ == index, "a message is out of order, or has come twice");
  }
};

/// What a holder has taken from the outboxes, and not yet sent.
struct Aggregate {
  Wire& wire;
  std::vector<std::pair<int, int>> messages{};

  void operator()(const detail::Outbox& outbox, const detail::Header& header,
                  const std::byte* payload) {
    require_pattern(payload, header.payload_bytes, header.envelope.tag);
    messages.emplace_back(number(outbox.owner), header.envelope.tag);
  }
  void flush() {
    for (const auto& [sender, index] : messages) wire.send(sender, index);
    messages.clear();
  }
};

struct Senders {
  std::array<int, 3> messages;
  int most_rounds;
  CombinerSlip slip = CombinerSlip::none;
  int inherited = 0;  ///< Executions in which the combiner passed to an heir.

  void operator()() {
    const auto combiner = std::make_unique<detail::Combiner>();
    const auto wire = std::make_unique<Wire>();
    std::array<std::unique_ptr<detail::Outbox>, 3> outboxes;
    for (int rank = 0; rank < 3; ++rank)
      outboxes[rank] = std::make_unique<detail::Outbox>(detail::WorldRank{rank}, 0);
    const auto play = [&](int rank) {
      for (int index = 0; index < messages[rank]; ++index)
        send(*combiner, *outboxes[rank], *wire, index);
    };
    detail::an_heir_has_waited = false;
    in_parallel({[&] { play(0); }, [&] { play(1); }, [&] { play(2); }});
    require(wire->sent == messages, "a message is left behind");
    require(combiner->try_enter(), "the combiner is left held");
    if (detail::an_heir_has_waited) ++inherited;
  }

  void send(detail::Combiner& combiner, detail::Outbox& outbox, Wire& wire, int index) const {
    bool serves = false;
    if (combiner.try_enter()) {
      if (slip != CombinerSlip::leaves_before_sending) wire.send(number(outbox.owner), index);
      serves = !combiner.try_leave() && slip != CombinerSlip::holder_does_not_serve;
      if (slip == CombinerSlip::leaves_before_sending) wire.send(number(outbox.owner), index);
    } else {
      const detail::Header header = make_header({{}, {}, index}, detail::Kind::eager, 8);
      serves = combiner.deposit(outbox, header, pattern(index)) &&
               slip != CombinerSlip::depositor_does_not_serve;
    }
    if (!serves) return;
    Aggregate aggregate{wire};
    combiner.serve(most_rounds, std::ref(aggregate), [&] {
      if (slip != CombinerSlip::flushes_after_leaving) aggregate.flush();
    });
    aggregate.flush();
  }
};

TEST_CASE("Combined messages are sent once and in order, by orders that are needed", "[combiner]") {
  Senders brief{{1, 1, 1}, 1};
  Senders longer{{1, 3, 0}, 2};
  // The ring has its own proof. The heir's wait needs no order, since its next step acquires.
  check_correct_and_minimal({std::ref(brief), std::ref(longer)}, "Ring",
                            "list(weft::detail::Outbox&)");
  CHECK(brief.inherited > 0);
  CHECK(longer.inherited > 0);
}

TEST_CASE("The combiner passes to one heir, however long its holder serves", "[combiner]") {
  for (Senders senders : {Senders{{2, 2, 0}, 1}, Senders{{1, 4, 0}, 3}}) {
    INFO(senders.most_rounds << " rounds");
    check_correct(std::ref(senders));
    CHECK(senders.inherited > 0);
  }
}

TEST_CASE("Combining fails when a step is reordered or left out", "[combiner]") {
  check_fails(Senders{{1, 1, 0}, 1, CombinerSlip::leaves_before_sending}, "data race");
  check_fails(Senders{{1, 2, 0}, 1, CombinerSlip::flushes_after_leaving}, "data race");
  check_fails(Senders{{1, 1, 0}, 1, CombinerSlip::holder_does_not_serve}, "left behind");
  check_fails(Senders{{1, 1, 0}, 1, CombinerSlip::depositor_does_not_serve}, "left behind");
}

}  // namespace weft::proof
