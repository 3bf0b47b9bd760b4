// The steps of `LocalNeighbours::offer` and `LocalNeighbours::poll`, on the real channel.

#include "lib/shm/halo_channel.hpp"

#include <array>
#include <memory>
#include <vector>

#include "tests/model_checker/properties.hpp"

namespace weft::proof {
namespace {

enum class HaloSlip : std::uint8_t {
  none,
  publishes_before_filling,
  answers_before_reading,
  lends_as_if_packed,
  ends_unanswered,
};

struct HaloPost {
  const int* data = nullptr;
  std::vector<int> block;
  int read = 0;  ///< Written by the receiver, like the event at which its reading ends.
};
using HaloChannel = detail::halo::HaloChannel<HaloPost>;

/// Round n lends the sender's field if bit n of `loans` is set, and packs it otherwise.
struct HaloRounds {
  int rounds;
  unsigned loans;
  bool both_ways = false;
  HaloSlip slip = HaloSlip::none;

  [[nodiscard]] bool lends(int round) const { return (loans >> round & 1U) != 0; }

  void operator()() const {
    const auto forth = std::make_unique<HaloChannel>();
    const auto back = std::make_unique<HaloChannel>();
    HaloChannel* const reply = both_ways ? back.get() : nullptr;
    in_parallel({[&] { play(forth.get(), reply); }, [&] { play(reply, forth.get()); }});
  }

  /// The field is written before every round, and freed after the last.
  void play(HaloChannel* out, HaloChannel* in) const {
    const auto field = std::make_unique<int>();
    for (int round = 0; round < rounds; ++round) {
      *field = round + 1;
      if (out != nullptr) offer(*out, round, *field);
      if (in != nullptr) take(*in, round);
      if (out != nullptr && slip != HaloSlip::ends_unanswered) await_answer(*out);
    }
  }

  void offer(HaloChannel& out, int round, const int& field) const {
    HaloPost& post = out.next_offer();
    if (slip == HaloSlip::none && round >= 2)
      require(post.read == round - 1, "a slot is filled before its last reading has ended");
    const bool waits = lends(round) && slip != HaloSlip::lends_as_if_packed;
    if (slip == HaloSlip::publishes_before_filling) out.publish(waits);
    // The block grows, so the one that was there is freed.
    if (!lends(round)) post.block.assign(round + 1, field);
    post.data = lends(round) ? &field : post.block.data();
    if (slip != HaloSlip::publishes_before_filling) out.publish(waits);
  }

  void take(HaloChannel& in, int round) const {
    spin_until([&] { return in.peek() != nullptr; });
    HaloPost& post = *in.peek();
    if (slip == HaloSlip::answers_before_reading) in.answer();
    require(post.data != nullptr && *post.data == round + 1, "the entries are another round's");
    post.read = round + 1;
    if (slip != HaloSlip::answers_before_reading) in.answer();
  }

  static void await_answer(HaloChannel& out) {
    const auto poll = [&] { return out.is_answered(); };
    if (!poll()) spin_until(std::ref(poll));
    require(poll(), "an answer is forgotten");
  }
};

}  // namespace

TEST_CASE("Each round's entries cross a halo channel, lent or packed, by orders that are needed",
          "[halo]") {
  std::vector<Program> programs;
  programs.reserve(16);
  for (unsigned loans = 0; loans < 16; ++loans) programs.emplace_back(HaloRounds{4, loans});
  check_correct_and_minimal(programs);
}

TEST_CASE("Two ranks that offer to each other never wait for ever", "[halo]") {
  for (unsigned loans = 0; loans < 8; ++loans) check_correct(HaloRounds{3, loans, true});
}

TEST_CASE("A halo channel fails when a step is reordered or left out", "[halo]") {
  for (const unsigned loans : {0b000U, 0b111U}) {
    check_fails(HaloRounds{3, loans, false, HaloSlip::publishes_before_filling}, "data race");
    check_fails(HaloRounds{3, loans, false, HaloSlip::answers_before_reading}, "data race");
    CHECK(!explore(HaloRounds{3, loans, false, HaloSlip::ends_unanswered}).violation.empty());
  }
  check_fails(HaloRounds{3, 0b111, false, HaloSlip::lends_as_if_packed}, "data race");
}

}  // namespace weft::proof
