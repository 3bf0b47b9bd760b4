#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "lib/p2p/operation.hpp"
#include "lib/util/task.hpp"
#include "lib/wire/transport.hpp"

namespace weft::detail {

struct UnexpectedMessage;

/// Data tags that one rank hands out. They are `first`, and then every `stride`th.
class DataTags {
 public:
  DataTags(int first, int stride, int max_tag) : next_(first), stride_(stride), max_(max_tag) {}

  [[nodiscard]] std::optional<int> allocate() {
    if (free_.empty()) {
      if (next_ > max_) return std::nullopt;
      return static_cast<int>(std::exchange(next_, next_ + stride_));
    }
    const int tag = free_.back();
    free_.pop_back();
    return tag;
  }
  void free(int tag) { free_.push_back(tag); }

 private:
  std::int64_t next_;
  int stride_;
  int max_;
  std::vector<int> free_;
};

/// One rank's side of the rendezvous protocol between processes, which carries every message that
/// is not eager. The sender sends an RTS, which is matched like any message. The data then moves
/// between the users' buffers on a data tag, and the transport is never asked to truncate it. There
/// are three cases.
///
/// Long data that the transport can read is *sent ahead*: it follows its RTS as soon as it is
/// ready, on a tag of the sender's, so the transport can move it while the sender computes. That
/// send is synchronous, so the tag is free when it completes.
///
/// Other long data waits for the receiver's CTS, and moves on a tag of the receiver's. It uses up
/// nothing in the transport while it is unmatched.
///
/// A short message that only lacked credit is *deferred*: its data goes in a frame when the CTS or
/// new credit comes, whichever is first.
class Rendezvous {
 public:
  /// For each pair of ranks. It bounds what the receiver's transport holds unmatched.
  static constexpr int most_sent_ahead = 32;

  explicit Rendezvous(Endpoint& endpoint);

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }

  /// `envelope` is the message's own.
  void send(const Envelope& envelope, Operation& send);
  /// Moves the data of an RTS that has been matched.
  void receive(const Rts& rts, Operation& receive);
  /// Takes a CTS, a recall, data or credit.
  void handle_control(const Header& header, const std::byte* payload);

  /// Makes a send that has gone ahead complete without its receive, once the receiving process is
  /// in any call. The message is still delivered.
  void recall(Operation& send);
  /// Once the team is ending, no receive will match the program's messages. The senders of those
  /// that went ahead are waiting, so from this call on, their data is thrown away.
  void begin_refusing();
  /// Whether this rank has sent a CTS whose data has yet to come.
  [[nodiscard]] bool awaits_senders() const { return cleared_ > 0; }
  /// Takes each RTS that has found no receive.
  void note_unexpected(UnexpectedMessage& rts) {
    if (refuses_) refuse(rts);
  }

 private:
  /// The sender, and its token.
  using DataKey = std::pair<WorldRank, Context>;
  /// A deferred frame carries its send's token in place of a context.
  static Context as_context(const void* token) {
    return Context{reinterpret_cast<std::uintptr_t>(token)};
  }
  /// Whichever came first of a receive and its frame of data.
  struct Early {
    Operation* receive = nullptr;
    Header header{};
    PooledBytes payload;
  };

  [[nodiscard]] ProcessId process_of(WorldRank peer) const;
  /// Gives the transport the first `bytes` of a buffer as one piece. With gaps, that is all.
  [[nodiscard]] TransportRequest start_whole(StridedPiece::Role role, const Operation& operation,
                                             int tag, std::int64_t bytes);
  [[nodiscard]] std::optional<int> tag_to_go_ahead(const Operation& send);
  void refuse(UnexpectedMessage& message);
  Task send_ahead(Operation& send);
  void add_credit(WorldRank from, std::int64_t bytes);
  void take_cts(const Cts& cts);
  Task send_deferred(Operation& send, bool on_credit);
  void receive_deferred(const Rts& rts, Operation& receive);
  void take_deferred(const Header& header, const std::byte* payload);
  void deliver_deferred(Operation& receive, const Header& header, const std::byte* payload);
  Task send_after_cts(Operation& send, Cts cts);
  Task send_staged(Operation& send, const Cts& cts);
  void cts(const Operation& receive, const Cts& cts);
  void end_cleared(int tag);
  Task receive_whole(Rts rts, Operation& receive);
  Task receive_pieces(Rts rts, Operation& receive);
  Task receive_aside(WorldRank from, Rts rts, Operation* receive);

  Endpoint& endpoint_;
  DataTags sending_tags_;
  DataTags receiving_tags_;
  std::pmr::map<DataKey, Early> early_;
  std::int64_t cleared_ = 0;
  bool refuses_ = false;
};

}  // namespace weft::detail
