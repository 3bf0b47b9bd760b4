#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <cassert>
#include <cstring>
#include "lib/shm/shared_segment.hpp"

namespace weft::detail {

/// One member's use of a shared segment. All members go through the same numbered steps. In each, a
/// member may publish one slot and read the others'.
class SegmentMember {
 public:
  /// The segment's counters and this member's start at `first_step`.
  SegmentMember(SharedSegment& segment, int member, std::uint64_t first_step);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int me() const { return me_; }

  /// Begins a collective, and tells the others which kinds of memory this member has in it.
  void declare(std::uint8_t use) {
    collective_ += memory_uses;
    mine_.declared.store(collective_ | use, std::memory_order_relaxed);
  }
  /// What a member declared for this collective, or nothing if it has not begun it. A member that
  /// is already in a later collective must have declared `only_host`, since no other algorithm lets
  /// a member finish before the rest have started.
  [[nodiscard]] std::optional<std::uint8_t> declared_by(int member) const {
    const std::uint64_t declared = rings_[member].declared.load(std::memory_order_relaxed);
    if (declared < collective_) return std::nullopt;
    return declared - collective_ < memory_uses ? declared - collective_ : std::uint64_t{only_host};
  }

  /// Lets go of the slots of the present step.
  void finish_step() { mine_.finished.store(step_, std::memory_order_release); }
  void next_step() {
    finish_step();
    ++step_;
  }

  /// Call it after hearing from all members in this step, directly or through others. They have
  /// then finished with every earlier slot, so `has_room` need not read their counters.
  void heard_from_all() { all_finished_ = step_ - 1; }
  /// Must hold before this member writes its slot.
  [[nodiscard]] bool has_room() { return has_room_after(0) || find_room(); }
  [[nodiscard]] bool has_room_next() const { return has_room_after(1); }
  /// The member that was furthest behind when `has_room` last failed.
  [[nodiscard]] int laggard() const { return laggard_; }
  /// Where to put the slot's payload, of at most `Slot::max_bytes`.
  [[nodiscard]] std::byte* draft(std::int64_t bytes) {
    return bytes <= Slot::inline_bytes ? mine_.slots[slot_index()].payload.data() : page();
  }
  /// Publishes what has been put in `draft(bytes)`. It wakes nobody.
  void publish_quietly(Slot::Form form, std::uint16_t signature, std::int64_t bytes) {
    assert(has_room_after(0) && bytes <= Slot::max_bytes);
    Slot& slot = mine_.slots[slot_index()];
    if (bytes > Slot::inline_bytes) {
      const std::byte* data = page();
      std::memcpy(slot.payload.data(), static_cast<const void*>(&data), sizeof(data));
    }
    slot.bytes = static_cast<std::int32_t>(bytes);
    slot.signature = signature;
    slot.form = form;
    slot.step.store(step_, std::memory_order_release);

    // While this slot travels, get ready for the next.
    if (!has_room_next()) find_room();
    if (bytes > Slot::inline_bytes) turn_page(bytes);
    own_next_slots();
  }
  [[nodiscard]] const Slot& slot(int member) const { return rings_[member].slots[slot_index()]; }
  [[nodiscard]] bool has_published(int member) const {
    return slot(member).step.load(std::memory_order_acquire) == step_;
  }
  [[nodiscard]] bool publishes_soon(int member) const {
    const Slot& awaited = slot(member);
    return spin_briefly(
        [&awaited, step = step_] { return awaited.step.load(std::memory_order_acquire) == step; });
  }
  /// Starts to fetch the later slots of a member that has run ahead.
  void read_ahead(int member) const;
  [[nodiscard]] Event& event(int member) const { return rings_[member].events[slot_index()]; }

 private:
  static constexpr std::uint64_t memory_uses = 8;

  [[nodiscard]] std::size_t slot_index() const { return step_ % SlotRing::depth; }
  [[nodiscard]] bool has_room_after(std::uint64_t steps) const {
    return step_ + steps - all_finished_ <= SlotRing::depth;
  }
  /// Takes the lines of several slots from their readers at once, and so waits once for all.
  void own_next_slots() {
    constexpr std::uint64_t slots_owned_ahead = 4;
    if (step_ % slots_owned_ahead != 0) return;
    for (std::uint64_t steps = 1; steps <= slots_owned_ahead && has_room_after(steps); ++steps)
      own_lines(mine_.slots[(step_ + steps) % SlotRing::depth].payload.data(), 1);
  }
  [[gnu::noinline]] bool find_room();
  [[gnu::noinline]] std::byte* page();
  [[gnu::noinline]] void turn_page(std::int64_t bytes);

  int me_;
  int size_;
  int laggard_ = 0;
  /// Pages are used in turn, so the next is known whichever step needs it. A step uses at most one,
  /// so a page is free whenever that step's slot is.
  unsigned page_index_ = 0;
  SlotRing* rings_;
  SlotRing& mine_;
  std::uint64_t step_;
  std::uint64_t collective_ = 0;  ///< As in `SlotRing::declared`.
  std::uint64_t all_finished_;    ///< As last seen.
};

}  // namespace weft::detail
