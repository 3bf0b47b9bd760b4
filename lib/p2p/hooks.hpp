#pragma once

#include <chrono>
#include "lib/p2p/wait_for_edges.hpp"
#include "lib/util/bytes.hpp"

namespace weft::detail {

/// How an endpoint tells the tools about its rank: hang reports, the checking mode, statistics and
/// timelines. All calls come from the thread that has the rank.
class Hooks {
 public:
  using Clock = std::chrono::steady_clock;

  virtual void thread_entered() = 0;
  virtual void thread_leaving() noexcept = 0;

  /// Called again and again in a wait that began at `began`, after a pass that found nothing and
  /// left its condition false. Without `list_edges`, the wait depends on no other rank.
  virtual void still_waiting(const Call& call, const ListEdges* list_edges, Clock::time_point began,
                             Clock::time_point now) = 0;
  /// A message of the search for a deadlock has come.
  virtual void wave_arrived(const Header& header, const std::byte* payload) = 0;
  /// The rank is about to open its first kernel to its siblings.
  virtual void sharing_begins() = 0;

  // The rest are called only while the endpoint is `observed`.

  /// Around each call of the public API. Calls may nest.
  virtual void begin_call(const Call& call) = 0;
  virtual void end_call() = 0;

  /// Adds to the bytes that the present call sends and receives.
  virtual void count_bytes(std::int64_t sent, std::int64_t received) = 0;
  /// Counts one message to a rank. It is `staged` if device data goes through host memory.
  virtual void count_traffic(WorldRank to, std::int64_t bytes, bool staged) = 0;
  /// The two ends of an arrow in the timeline. Each envelope names the rank at the other end.
  virtual void mark_sent(const Envelope& to) = 0;
  virtual void mark_received(const Envelope& from) = 0;

  /// The rank has run a chunk of a sibling's kernel, or siblings have run some of its own.
  virtual void mark_help_given(WorldRank owner, Clock::time_point start, Clock::time_point end) = 0;
  virtual void count_help_got(std::chrono::nanoseconds time) = 0;

  /// The pending receive whose buffer overlaps this one, among those given to `reserve_buffer`.
  [[nodiscard]] virtual const Operation* find_overlapping_receive(const Buffer& buffer) = 0;
  /// These two may mark the receive as `checked`. Then `end_receive` follows when it is destroyed.
  virtual void reserve_buffer(Operation& receive) = 0;
  virtual void begin_receive(Operation& receive) = 0;
  virtual void end_receive(const Operation& receive) = 0;

 protected:
  ~Hooks() = default;
};

}  // namespace weft::detail
