#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <weft/detail/collective_call.hpp>

#include <cassert>
#include "lib/coll/core/blocks.hpp"
#include "lib/coll/core/collective_communicator.hpp"
#include "lib/coll/core/collective_table.hpp"
#include "lib/coll/core/executor.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {

/// A hash of the call, equal in all ranks that agree about it. It covers the whole size, since
/// ranks that disagree about that may still agree about each of the first chunks.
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
void check_collectives_agreed(Endpoint& endpoint);

/// A send or receive between leaders. Await it once.
class [[nodiscard]] LeaderMessage {
 public:
  /// A finished one.
  explicit LeaderMessage(Collective& collective) : collective_(&collective) {}
  LeaderMessage(Collective& collective, Task task)
      : collective_(&collective), task_(std::move(task)) {}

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
/// There are two levels. The members of a local group work through shared memory: they copy small
/// data through their shared segment, or expose this object and use each other's buffers. One
/// member, the leader, exchanges messages with the leaders of the other local groups.
class Collective {
 public:
  /// Throws `UsageError` for what is visibly wrong with the call.
  Collective(CollectiveCommunicator& communicator, const CollectiveCall& call, const Call& origin,
             RunQueue* queue, bool blocking);
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  ~Collective() {
    if (device != nullptr) endpoint_.pool().destroy(device);
  }

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] int me() const { return communicator.me(); }
  [[nodiscard]] int size() const { return communicator.size(); }
  [[nodiscard]] bool is_root() const { return me() == root; }
  [[nodiscard]] std::int64_t count() const {
    return how_many(input.bytes, reduction.element_bytes);
  }

  [[nodiscard]] int groups() const { return local.partition().groups(); }
  [[nodiscard]] int root_group() const { return local.partition().group_of(root); }
  [[nodiscard]] bool root_is_here() const { return root_group() == local.index(); }
  /// The leader of this local group: the root if it is a member, and otherwise the first.
  [[nodiscard]] int leader() const {
    return root_is_here() ? local.partition().member_of(root) : 0;
  }
  [[nodiscard]] bool leads() const { return local.me() == leader(); }

  /// Mixes the earlier collectives into the signature. Call it before the first slot or message.
  void enter_history() { signature_ = communicator.add_to_history(signature_); }

  // Within the local group.

  /// Waits until this member may write its slot.
  [[nodiscard]] auto room() {
    return endpoint_.until([this] {
      if (local.has_room()) return true;
      awaited_rank_ = local.rank_of(local.laggard());
      return false;
    });
  }
  /// Waits for the slots of the other members in [first, last).
  [[nodiscard]] auto slots(int first, int last) {
    awaited_member_ = first;
    last_awaited_ = last;
    if (may_spin()) spin_for_slots();
    return endpoint_.until([this] { return has_slots(); });
  }
  [[nodiscard]] auto slot_of(int member) { return slots(member, member + 1); }
  [[nodiscard]] auto all_slots() { return slots(0, local.size()); }

  /// Waits until a member has begun this collective, and so has declared its memory.
  [[nodiscard]] auto declaration_of(int member) {
    awaited_rank_ = local.rank_of(member);
    return endpoint_.until([this, member] { return local.declared_by(member).has_value(); });
  }

  void publish_data(const void* data, std::int64_t bytes) {
    publish_data_quietly(data, bytes);
    local.wake(0, local.size());
  }
  void publish_data_quietly(const void* data, std::int64_t bytes) {
    copy_host(local.draft(bytes), data, bytes);
    local.publish_quietly(Slot::Form::data, signature_, bytes);
  }
  void publish(Slot::Form form, std::int64_t bytes = 0) { local.publish(form, signature_, bytes); }
  void publish_exposed();
  /// A member's slot, once it is known to be about the same collective.
  [[nodiscard]] const Slot& slot(int member) const {
    assert(local.has_published(member));
    const Slot& published = local.slot(member);
    if (published.signature != signature_) disagree(local.rank_of(member), signature_parts);
    return published;
  }
  /// The data in a member's slot, which must be this long.
  [[nodiscard]] const std::byte* data_of(int member, std::int64_t bytes) const {
    const Slot& published = slot(member);
    if (published.form != Slot::Form::data || published.bytes != bytes)
      disagree(local.rank_of(member), "the size");
    return published.data();
  }
  [[nodiscard]] const Collective& exposed_by(int member) const;

  /// A barrier within the local group, which also orders the members' device work.
  Task meet();
  /// Like `meet`, and lets the members use each other's buffers, through `peer`. The algorithm must
  /// end with a `meet`, so that no member leaves while another still uses its buffers.
  Task expose();
  [[nodiscard]] const Collective& peer(int member) const { return *local.peers[member]; }
  /// Copies a block between buffers of this rank and of rank `other`, which must agree on its size.
  void copy_block(Bytes to, std::span<const std::byte> from, int other) {
    if (to.size() != from.size()) disagree(other, length(to), length(from));
    executor.copy(to.data(), from.data(), length(to));
  }

  // Between leaders.

  LeaderMessage send(int to_group, const std::byte* data, std::int64_t bytes);
  LeaderMessage receive(int from_group, std::byte* data, std::int64_t bytes);

  /// Adds the rank that this collective last waited for.
  void list_edges(WaitForEdges& edges) const;

  [[noreturn]] void disagree(int other, std::string_view about) const {
    fail_disagreeing(communicator, call, other, about);
  }
  [[noreturn]] void disagree(int other, std::int64_t bytes, std::int64_t other_bytes) const {
    fail_for_size(communicator, call, other, bytes, other_bytes);
  }

  CollectiveCommunicator& communicator;
  LocalGroup& local;
  Call call;
  CollectiveKind kind;
  int root;
  Blocks input;
  Blocks output;
  Reduction reduction;
  std::byte* shared_scratch = nullptr;  ///< A leader's, for its local group.
  Executor executor;
  DeviceSide* device = nullptr;  ///< Owned. Null if there is nothing on a device to wait for.
  std::uint8_t memory_use = only_host;
  TypeCode element_type;
  std::int32_t element_bytes;
  const Collective* stand_in = nullptr;  ///< One that the checker is running in its place.

 private:
  friend class LeaderMessage;

  /// A blocking call on an idle rank spins briefly on just what it waits for, since a trip through
  /// the progress loop would take longer than the wait.
  [[nodiscard]] bool may_spin() const {
    return blocking_ && !endpoint_.oversubscribed() && endpoint_.waiting_tasks() == 0;
  }
  /// A leader spins for another leader's message even when cores are short. Giving its core to its
  /// own members would gain nothing, since they are waiting for it.
  [[nodiscard]] bool may_spin_for_leader() const {
    return blocking_ && (!endpoint_.oversubscribed() || local.size() > 1) &&
           endpoint_.waiting_tasks() == 0;
  }
  [[nodiscard]] bool has_slots() {
    for (; awaited_member_ < last_awaited_; ++awaited_member_) {
      if (awaited_member_ != local.me() && !local.has_published(awaited_member_)) {
        awaited_rank_ = local.rank_of(awaited_member_);
        return false;
      }
    }
    return true;
  }
  void spin_for_slots();
  [[gnu::noinline]] void describe_memory(const CollectiveCall& described, RunQueue* queue);
  Task meet_others(bool exposing);
  [[gnu::noinline]] void record_event(bool exposing);
  [[gnu::noinline]] void follow_events(bool exposing);
  [[nodiscard]] int leader_of(int other_group) const;
  void check_arrival(int from, std::int64_t expected_bytes, Arrived arrived) const;
  [[nodiscard]] Buffer as_buffer(const std::byte* data, std::int64_t bytes) const;

  Endpoint& endpoint_;
  PooledBytes extents_;
  int awaited_member_ = 0;
  int last_awaited_ = 0;
  int awaited_rank_ = no_rank;
  std::uint16_t signature_;
  bool blocking_;
};

inline auto LeaderMessage::operator co_await() {
  return collective_->endpoint().until(
      [this] { return operation_ == nullptr ? task_.done() : finish_operation(); });
}

}  // namespace weft::detail
