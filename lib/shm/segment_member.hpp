#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lib/comm/rank_group.hpp"
#include "lib/shm/shared_segment.hpp"
#include "lib/team/process.hpp"

namespace weft::detail {

class Collective;

/// One rank's place in its crew. All members go through the same numbered steps; in each, a member
/// may post one note and read the others'.
class Crew {
 public:
  Crew(const Process& process, const Membership& membership, const Partition& partition, int rank);

  [[nodiscard]] const Partition& partition() const { return partition_; }
  /// This crew's number in the partition.
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] int rank_of(int member) const { return partition_.members(index_)[member]; }

  // The members form a tree under the first. Each heads a run of consecutive members, whose length
  // is the greatest power of 8 that divides its number. So it has at most 7 children a level.

  /// The member after those that `member` heads. For a child, that is the next child.
  [[nodiscard]] int subtree_end(int member) const {
    return member == 0 ? size_ : std::min(size_, member + subtree_span(member));
  }
  [[nodiscard]] int parent() const { return me_ & -(subtree_span(me_) << bits_per_level); }

  /// Begins a collective.
  void declare(std::uint8_t use) {
    collective_ += memory_uses;
    mine_.declared.store(collective_ | use, std::memory_order_relaxed);
  }
  /// Nothing until the member has begun this collective. Only the host's algorithms let a member
  /// finish before the others start, so one that is further on has run those.
  [[nodiscard]] std::optional<std::uint8_t> declared_by(int member) const {
    const std::uint64_t declared = desks_[member].declared.load(std::memory_order_relaxed);
    if (declared < collective_) return std::nullopt;
    return declared - collective_ < memory_uses ? declared - collective_ : std::uint64_t{only_host};
  }

  /// Lets go of the notes of the present step.
  void finish_step() { mine_.finished.store(step_, std::memory_order_release); }
  void next_step() {
    finish_step();
    ++step_;
  }

  /// For a member that has heard from all in this step, directly or through others. They have let
  /// go of every earlier note, so `has_room` need not ask them.
  void heard_from_all() { all_finished_ = step_ - 1; }
  /// Must hold before this member writes its note.
  [[nodiscard]] bool has_room() { return has_room_after(0) || find_room(); }
  [[nodiscard]] bool has_room_next() const { return has_room_after(1); }
  /// The member that was furthest behind when `has_room` last failed.
  [[nodiscard]] int laggard() const { return laggard_; }
  /// Where to put the note's payload, of at most `Note::max_bytes`.
  [[nodiscard]] std::byte* draft(std::int64_t bytes) {
    return bytes <= Note::inline_bytes ? mine_.notes[slot()].payload.data() : page();
  }
  /// Publishes what has been put in `draft(bytes)`, and wakes the members that sleep.
  void post(Note::Form form, std::uint16_t signature, std::int64_t bytes) {
    publish(form, signature, bytes);
    wake(0, size_);
  }
  /// The same, but the caller wakes the readers.
  void publish(Note::Form form, std::uint16_t signature, std::int64_t bytes) {
    Note& note = mine_.notes[slot()];
    if (bytes > Note::inline_bytes) {
      const std::byte* data = page();
      std::memcpy(note.payload.data(), static_cast<const void*>(&data), sizeof(data));
    }
    note.bytes = static_cast<std::int32_t>(bytes);
    note.signature = signature;
    note.form = form;
    note.step.store(step_, std::memory_order_release);

    // While this note travels, find room for the next.
    if (!has_room_next()) find_room();
  }
  /// Wakes the members in [first, last).
  void wake(int first, int last) const {
    if (process_.has_sleepers()) ring_doorbells(first, last);
  }

  [[nodiscard]] const Note& note(int member) const { return desks_[member].notes[slot()]; }
  [[nodiscard]] bool has_posted(int member) const {
    return note(member).step.load(std::memory_order_acquire) == step_;
  }
  [[nodiscard]] bool posts_soon(int member) const {
    const Note& awaited = note(member);
    return spin_briefly(
        [&awaited, step = step_] { return awaited.step.load(std::memory_order_acquire) == step; });
  }
  /// Starts to fetch the later notes of a member that has run ahead.
  void read_ahead(int member) const;
  [[nodiscard]] Event& event(int member) const { return desks_[member].events[slot()]; }

  /// Room for one entry a member and one more, so that a collective need not allocate.
  std::vector<const Collective*> peers;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  std::vector<Bytes> segments;

 private:
  static constexpr int bits_per_level = 3;
  static constexpr std::uint64_t memory_uses = 8;

  [[nodiscard]] static int subtree_span(int member) {
    return 1 << (std::countr_zero(static_cast<unsigned>(member)) / bits_per_level * bits_per_level);
  }
  [[nodiscard]] std::size_t slot() const { return step_ % Desk::depth; }
  [[nodiscard]] bool has_room_after(std::uint64_t steps) const {
    return step_ + steps - all_finished_ <= Desk::depth;
  }
  [[gnu::noinline]] bool find_room();
  [[gnu::noinline]] std::byte* page();
  [[gnu::noinline]] void ring_doorbells(int first, int last) const;

  const Process& process_;
  const Membership& membership_;
  const Partition& partition_;
  int index_;
  int me_;
  int size_;
  int laggard_ = 0;
  Desk* desks_;
  Desk& mine_;
  std::uint64_t step_;
  std::uint64_t collective_ = 0;  ///< As in `Desk::declared`.
  std::uint64_t all_finished_;    ///< As last seen.
};

}  // namespace weft::detail
