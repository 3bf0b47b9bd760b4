#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/collectives/board.hpp"
#include "lib/membership.hpp"
#include "lib/process.hpp"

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

  /// Lets go of the notes of the present step.
  void finish_step() { mine_.finished.store(step_, std::memory_order_release); }
  void next_step() {
    finish_step();
    ++step_;
  }
  /// The same, into a step in which this member probably posts nothing.
  void skip_step() {
    next_step();
    claim_notes();
  }

  /// Must hold before this member writes its note.
  [[nodiscard]] bool has_room() { return has_room_after(0) || find_room(); }
  [[nodiscard]] bool has_room_next() const { return has_room_after(1); }
  /// The member that was furthest behind when `has_room` last failed.
  [[nodiscard]] int laggard() const { return laggard_; }
  /// Where to put the note's payload, of at most `Note::max_bytes`.
  [[nodiscard]] std::byte* draft(std::int64_t bytes) {
    return bytes <= Note::inline_bytes ? mine_.notes[slot()].payload.data() : page();
  }
  /// Publishes what has been put in `draft(bytes)`.
  void post(Note::Form form, std::uint16_t signature, std::int64_t bytes) {
    Note& note = mine_.notes[slot()];
    if (bytes > Note::inline_bytes) {
      const std::byte* data = page();
      ++pages_posted_;
      std::memcpy(note.payload.data(), static_cast<const void*>(&data), sizeof(data));
    }
    note.bytes = static_cast<std::int32_t>(bytes);
    note.signature = signature;
    note.form = form;
    note.step.store(step_, std::memory_order_release);

    // While this note travels, get ready for the next, which is probably as long.
    if (!has_room_next() || bytes > Note::inline_bytes) prepare_next(bytes);
    claim_notes();
    if (process_.has_sleepers()) wake_members();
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
  [[nodiscard]] std::size_t slot() const { return step_ % Desk::depth; }
  [[nodiscard]] bool has_room_after(std::uint64_t steps) const {
    return step_ + steps - all_finished_ <= Desk::depth;
  }
  /// Several at once, so that a member that runs ahead does not wait for each line in turn.
  void claim_notes() {
    constexpr std::uint64_t notes_per_claim = 4;
    if (step_ % notes_per_claim != 0) return;
    for (std::uint64_t steps = 1; steps <= notes_per_claim && has_room_after(steps); ++steps)
      claim_lines(mine_.notes[(step_ + steps) % Desk::depth].payload.data(), 1);
  }
  [[gnu::noinline]] bool find_room();
  [[gnu::noinline]] std::byte* page();
  [[gnu::noinline]] void prepare_next(std::int64_t bytes);
  [[gnu::noinline]] void wake_members();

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
  std::uint64_t all_finished_;  ///< As last seen.
  /// Pages are taken in turn, so the next is known even if some steps post none.
  std::uint64_t pages_posted_ = 0;
};

}  // namespace weft::detail
