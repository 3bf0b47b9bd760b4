#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <weft/detail/collective_call.hpp>

#include "lib/coll/core/blocks.hpp"
#include "lib/coll/core/executor.hpp"
#include "lib/comm/communicator.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {

/// Such as "iallreduce".
const char* nonblocking_name(CollectiveKind kind);
inline const char* collective_name(CollectiveKind kind) { return nonblocking_name(kind) + 1; }

/// Ranks that are in the same collective have the same one. It covers the whole size, since ranks
/// that disagree about that may still agree about each of the first chunks.
std::uint16_t signature_of(const CollectiveCall& call);
inline constexpr std::string_view signature_parts =
    "the collective, its size, its root or its operator, here or in an earlier call; WEFT_CHECK=1 "
    "finds the call";

/// Ends the job. The other ranks are inside the collective, so this one cannot just throw.
[[noreturn, gnu::cold, gnu::noinline]] void fail_disagreeing(const Communicator& communicator,
                                                             const Call& call, int other,
                                                             std::string_view about);
/// The same for a block of the wrong size.
[[noreturn, gnu::cold, gnu::noinline]] void fail_for_size(const Communicator& communicator,
                                                          const Call& call, int other,
                                                          std::int64_t expected_bytes,
                                                          std::int64_t given_bytes);

/// For the end of a team. Ranks that each took themselves for the root have only sent, so their
/// messages are left over. That ends the job.
void check_collectives_agreed(Rank& rank);

/// A send or receive between speakers. Await it once.
class [[nodiscard]] Transfer {
 public:
  /// A finished one.
  explicit Transfer(Collective& collective) : collective_(&collective) {}
  Transfer(Collective& collective, Task task) : collective_(&collective), task_(std::move(task)) {}

  auto operator co_await();

 private:
  friend class Collective;

  [[nodiscard, gnu::noinline]] bool finish_operation();

  Collective* collective_;
  Task task_;
  Operation* operation_ = nullptr;
  int peer_ = 0;
};

/// One rank's part in one collective, and the steps that every algorithm is made of.
///
/// There are two levels. The members of a crew work through shared memory: they post small data on
/// their board, or expose this object and use each other's buffers directly. One member, the
/// speaker, exchanges messages with the speakers of the other crews.
class Collective {
 public:
  /// Throws `UsageError` for what is visibly wrong with the call.
  Collective(Communicator& communicator, const CollectiveCall& call, const Call& origin,
             RunQueue* queue, bool blocking);
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  ~Collective() {
    if (device != nullptr) rank_.pool().destroy(device);
  }

  [[nodiscard]] Rank& rank() const { return rank_; }
  [[nodiscard]] int me() const { return communicator.me(); }
  [[nodiscard]] int size() const { return communicator.size(); }
  [[nodiscard]] bool is_root() const { return me() == root; }
  [[nodiscard]] std::int64_t count() const {
    return how_many(input.bytes, reduction.element_bytes);
  }

  [[nodiscard]] int crews() const { return crew.partition().crews(); }
  [[nodiscard]] int root_crew() const { return crew.partition().crew_of(root); }
  [[nodiscard]] bool root_is_here() const { return root_crew() == crew.index(); }
  /// The member that speaks for this crew: the root if it is one, and otherwise the first.
  [[nodiscard]] int speaker() const {
    return root_is_here() ? crew.partition().member_of(root) : 0;
  }
  [[nodiscard]] bool speaks() const { return crew.me() == speaker(); }

  /// Comes before the first note or message.
  void enter_history() { signature_ = communicator.add_to_history(signature_); }

  // Within the crew.

  /// Waits until this member may write its note.
  [[nodiscard]] auto room() {
    return rank_.until([this] {
      if (crew.has_room()) return true;
      awaited_rank_ = crew.rank_of(crew.laggard());
      return false;
    });
  }
  /// Waits for the notes of the other members in [first, last).
  [[nodiscard]] auto notes(int first, int last) {
    awaited_member_ = first;
    last_awaited_ = last;
    if (may_spin()) spin_for_notes();
    return rank_.until([this] { return has_notes(); });
  }
  [[nodiscard]] auto note_of(int member) { return notes(member, member + 1); }
  [[nodiscard]] auto all_notes() { return notes(0, crew.size()); }

  /// Waits until a member has begun this collective, and so has declared its memory.
  [[nodiscard]] auto declaration_of(int member) {
    awaited_rank_ = crew.rank_of(member);
    return rank_.until([this, member] { return crew.declared_by(member).has_value(); });
  }

  void post_data(const void* data, std::int64_t bytes) {
    publish_data(data, bytes);
    crew.wake(0, crew.size());
  }
  void publish_data(const void* data, std::int64_t bytes) {
    copy_host(crew.draft(bytes), data, bytes);
    crew.publish(Note::Form::data, signature_, bytes);
  }
  void post(Note::Form form, std::int64_t bytes = 0) { crew.post(form, signature_, bytes); }
  void post_exposed();
  /// A member's note, once it is known to be about the same collective.
  [[nodiscard]] const Note& note(int member) const {
    const Note& posted = crew.note(member);
    if (posted.signature != signature_) disagree(crew.rank_of(member), signature_parts);
    return posted;
  }
  /// The data in a member's note, which must be this long.
  [[nodiscard]] const std::byte* data_of(int member, std::int64_t bytes) const {
    const Note& posted = note(member);
    if (posted.form != Note::Form::data || posted.bytes != bytes)
      disagree(crew.rank_of(member), "the size");
    return posted.data();
  }
  [[nodiscard]] const Collective& exposed_by(int member) const;

  /// Every member's work so far comes before every member's work from now on.
  Task meet();
  /// Meets, and lets the members use each other's buffers, through `peer`, until they last meet.
  Task expose();
  [[nodiscard]] const Collective& peer(int member) const { return *crew.peers[member]; }
  /// Copies a block between buffers of this rank and of rank `other`, which must agree on its size.
  void copy_block(Bytes to, std::span<const std::byte> from, int other) {
    if (to.size() != from.size()) disagree(other, length(to), length(from));
    mover.copy(to.data(), from.data(), length(to));
  }

  // Between speakers.

  Transfer send(int to_crew, const std::byte* data, std::int64_t bytes);
  Transfer receive(int from_crew, std::byte* data, std::int64_t bytes);

  /// Whom it last found itself waiting for.
  void add_needs(Needs& needs) const;

  [[noreturn]] void disagree(int other, std::string_view about) const {
    fail_disagreeing(communicator, call, other, about);
  }
  [[noreturn]] void disagree(int other, std::int64_t bytes, std::int64_t other_bytes) const {
    fail_for_size(communicator, call, other, bytes, other_bytes);
  }

  Communicator& communicator;
  Crew& crew;
  Call call;
  CollectiveKind kind;
  int root;
  Blocks input;
  Blocks output;
  Reduction reduction;
  std::byte* shared_scratch = nullptr;  ///< A speaker's, for its crew.
  Mover mover;
  DeviceSide* device = nullptr;  ///< Owned. Null if there is nothing on a device to wait for.
  std::uint8_t memory_use = only_host;
  TypeCode element_type;
  std::int32_t element_bytes;
  const Collective* stand_in = nullptr;  ///< One that the checker is running in its place.

 private:
  friend class Transfer;

  /// A blocking call on an idle rank spins briefly on just what it waits for, since a trip through
  /// the progress loop would take longer than the wait.
  [[nodiscard]] bool may_spin() const {
    return blocking_ && !rank_.crowded() && rank_.waiting_tasks() == 0;
  }
  /// A speaker does so even when cores are short, since its crew could only wait for it in turn.
  [[nodiscard]] bool may_spin_for_speaker() const {
    return blocking_ && (!rank_.crowded() || crew.size() > 1) && rank_.waiting_tasks() == 0;
  }
  [[nodiscard]] bool has_notes() {
    for (; awaited_member_ < last_awaited_; ++awaited_member_) {
      if (awaited_member_ != crew.me() && !crew.has_posted(awaited_member_)) {
        awaited_rank_ = crew.rank_of(awaited_member_);
        return false;
      }
    }
    return true;
  }
  void spin_for_notes();
  [[gnu::noinline]] void describe_memory(const CollectiveCall& described, RunQueue* queue);
  Task meet_others(bool exposing);
  [[nodiscard]] int speaker_of(int other_crew) const;
  void check_arrival(int from, std::int64_t expected_bytes, Arrived arrived) const;
  [[nodiscard]] Buffer as_buffer(const std::byte* data, std::int64_t bytes) const;

  Rank& rank_;
  PooledBytes extents_;
  int awaited_member_ = 0;
  int last_awaited_ = 0;
  int awaited_rank_ = no_rank;
  std::uint16_t signature_;
  bool blocking_;
};

inline auto Transfer::operator co_await() {
  return collective_->rank().until(
      [this] { return operation_ == nullptr ? task_.done() : finish_operation(); });
}

}  // namespace weft::detail
