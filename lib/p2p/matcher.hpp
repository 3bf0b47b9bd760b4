#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <utility>
#include <vector>

#include "lib/p2p/operation.hpp"
#include "lib/util/list.hpp"

namespace weft::detail {

struct ByArrival;

/// A message that no receive has matched. Its payload follows it in memory.
struct UnexpectedMessage : Link<>, Link<ByArrival> {
  Header header{};
  std::uint64_t order = 0;

  [[nodiscard]] std::byte* payload() { return reinterpret_cast<std::byte*>(this + 1); }
  [[nodiscard]] const std::byte* payload() const {
    return reinterpret_cast<const std::byte*>(this + 1);
  }
};

inline const Envelope& envelope_of(const Operation& receive) { return receive.envelope; }
inline const Envelope& envelope_of(const UnexpectedMessage& message) {
  return message.header.envelope;
}

/// A hash table in which items with the same envelope stay in order.
template <class T>
class EnvelopeTable {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] T* oldest(const Envelope& envelope) {
    return bucket(envelope).find([&](const T& item) { return envelope_of(item) == envelope; });
  }
  template <class Visit>
  void for_each(Visit visit) {
    for (List<T>& items : buckets_) items.for_each(visit);
  }
  void add(T& item) { bucket_with_room(item).push_back(item); }
  template <class Predicate>
  void insert(T& item, Predicate is_later) {
    bucket_with_room(item).insert(item, is_later);
  }
  void remove(T& item) {
    item.Link<>::unlink();
    --size_;
  }

 private:
  List<T>& bucket(const Envelope& envelope) {
    // Consecutive tags of one sender fall in consecutive buckets: they never collide, and receiving
    // them in order walks memory in order.
    const std::uint64_t sender = static_cast<std::uint64_t>(envelope.context) * 0x2545f491 +
                                 static_cast<std::uint32_t>(envelope.source);
    const auto tag = static_cast<std::uint32_t>(envelope.tag);
    const std::uint64_t mixed = (sender * 0x9e3779b97f4a7c15U + (tag >> 4)) * 0xd1b54a32d192ed03U;
    return buckets_[((mixed >> 32) + tag) & mask_];
  }

  List<T>& bucket_with_room(const T& item) {
    if (++size_ > mask_) grow();
    return bucket(envelope_of(item));
  }

  [[gnu::noinline]] void grow() {
    std::vector<List<T>> old = std::exchange(buckets_, std::vector<List<T>>(4 * (mask_ + 1)));
    mask_ = buckets_.size() - 1;
    for (List<T>& items : old) {
      while (!items.empty()) {
        T& item = items.pop_front();
        bucket(envelope_of(item)).push_back(item);
      }
    }
  }

  std::size_t mask_ = 63;
  std::vector<List<T>> buckets_ = std::vector<List<T>>(mask_ + 1);
  std::size_t size_ = 0;
};

/// MPI's matching rules for one rank. Messages from threads and from processes meet here, on the
/// receiver's own thread, so it needs no lock.
///
/// A match takes constant time, amortised, whatever else is pending. Receives and messages first
/// wait in plain queues, and are indexed once a search of those gets long.
class Matcher {
 public:
  Matcher(std::uint64_t first_count, std::pmr::memory_resource& memory);
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;
  ~Matcher();

  [[nodiscard]] std::size_t posted_receives() const { return posted_; }
  [[nodiscard]] std::size_t unexpected_messages() const { return unexpected_.size(); }

  void post(Operation& receive) {
    recent_.push_back(receive);
    ++posted_;
  }
  void withdraw(Operation& receive) {
    if (receive.indexed) {
      unindex(receive);
    } else {
      receive.unlink();
    }
    --posted_;
  }
  [[nodiscard]] std::vector<Operation*> all_posted() {
    std::vector<Operation*> all;
    const auto add = [&](Operation& receive) { all.push_back(&receive); };
    recent_.for_each(add);
    indexed_.for_each(add);
    return all;
  }
  /// The oldest posted receive, if finding it takes no search.
  [[nodiscard]] Operation* oldest_posted() const {
    return indexed_.size() == 0 && !recent_.empty() ? &recent_.front() : nullptr;
  }
  /// Withdraws up to `limit` of the oldest receives, while `take(receive)` is true. Returns how
  /// many.
  template <class Take>
  int withdraw_oldest_while(int limit, Take take) {
    const int taken = indexed_.size() == 0 ? recent_.pop_while(limit, take) : 0;
    posted_ -= taken;
    return taken;
  }
  /// Moves every posted receive to the index, which keeps the fast paths from completing it.
  void index_all_posted() { index_recent(); }
  /// The earliest posted receive that accepts this message.
  [[nodiscard]] Operation* find_receive(const Envelope& message) {
    if (posted_ == 0) return nullptr;
    Operation* next = oldest_posted();
    return next != nullptr && next->envelope == message ? next : search_receives(message);
  }

  void keep(UnexpectedMessage& message) {
    message.order = next_order_++;
    unexpected_.add(message);
    arrivals_.push_back(message);
    if (aliased_patterns_ != 0) add_aliases(message);
  }
  void remove(UnexpectedMessage& message) {
    unexpected_.remove(message);
    message.Link<ByArrival>::unlink();
    if (aliased_patterns_ != 0) remove_aliases(message);
  }
  /// Removes a message for a matched probe, until `let_go`.
  void hold(UnexpectedMessage& message) {
    remove(message);
    held_.push_back(message);
  }
  static void let_go(UnexpectedMessage& message) { message.Link<ByArrival>::unlink(); }
  /// Undoes `remove`.
  void restore(UnexpectedMessage& message);
  /// The earliest unexpected message that a receive with this envelope accepts.
  [[nodiscard]] UnexpectedMessage* find_message(const Envelope& wanted) {
    if (unexpected_.size() == 0) return nullptr;
    return pattern_of(wanted) == 0 ? unexpected_.oldest(wanted) : search_arrivals(wanted);
  }

  [[nodiscard]] const List<UnexpectedMessage, ByArrival>& arrivals() const { return arrivals_; }
  [[nodiscard]] const List<UnexpectedMessage, ByArrival>& held() const { return held_; }

 private:
  class WildcardIndex;

  static constexpr unsigned source_is_wild = 1;
  static constexpr unsigned tag_is_wild = 2;

  static unsigned pattern_of(const Envelope& envelope) {
    return (envelope.source == any_world_rank ? source_is_wild : 0) |
           (envelope.tag == any_tag.value ? tag_is_wild : 0);
  }
  static Envelope with_wildcards(Envelope envelope, unsigned pattern);
  [[gnu::noinline]] Operation* search_receives(const Envelope& message);
  Operation* search_index(const Envelope& message);
  void index_recent();
  [[gnu::noinline]] void unindex(Operation& receive);
  [[nodiscard, gnu::noinline]] UnexpectedMessage* search_arrivals(const Envelope& wanted);
  [[gnu::noinline]] void add_aliases(UnexpectedMessage& message);
  [[gnu::noinline]] void remove_aliases(const UnexpectedMessage& message);
  template <class Visit>
  void for_each_wildcard_index(Visit visit);

  /// Messages mostly arrive in the order of their receives, which then wait in this plain queue.
  /// When a search of it gets long, they all move to the index. So the index has the older ones.
  List<Operation> recent_;
  std::size_t posted_ = 0;
  EnvelopeTable<Operation> indexed_;
  std::array<std::size_t, 4> indexed_by_pattern_{};
  EnvelopeTable<UnexpectedMessage> unexpected_;
  List<UnexpectedMessage, ByArrival> arrivals_;
  List<UnexpectedMessage, ByArrival> held_;
  /// A bit for each pattern of wildcards whose index holds all the unexpected messages. The other
  /// indexes are empty, or not made yet. It is cleared when no message is left.
  unsigned aliased_patterns_ = 0;
  std::uint64_t next_order_;
  std::array<std::unique_ptr<WildcardIndex>, 4> wildcard_indexes_;
  std::pmr::memory_resource& memory_;
};

}  // namespace weft::detail
