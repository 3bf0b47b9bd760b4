#include "lib/processes/bulk.hpp"

#include <algorithm>
#include <array>

#include "lib/messages.hpp"
#include "lib/rank.hpp"
#include "runtime/messaging.hpp"

namespace weft::detail {
namespace {

bool is_staged(Rank& rank, const Operation& operation) {
  return operation.device != nullptr && operation.device->in_device_memory &&
         !rank.process().transport().limits().accepts_device_memory;
}

std::int64_t preferred_piece_bytes(Rank& rank, const Operation& operation) {
  return is_staged(rank, operation) ? rank.settings().staging_chunk_bytes : max_piece_bytes;
}

/// The pieces of one message. A few are under way at once, so that when they are staged, one
/// crosses the network while its neighbour crosses the bus.
class Pipeline {
 public:
  static constexpr std::int64_t depth = 3;

  struct Stage {
    Array<std::byte> chunk;
    Event copied;
    std::optional<Ticket> ticket;
  };

  Pipeline(Rank& rank, const Operation& operation, std::int64_t bytes, std::int64_t piece_bytes)
      : devices_(rank.devices()),
        data_(operation.data),
        bytes_(bytes),
        piece_bytes_(piece_bytes),
        staged_(is_staged(rank, operation)) {}

  [[nodiscard]] bool staged() const { return staged_; }
  [[nodiscard]] std::int64_t pieces() const { return (bytes_ + piece_bytes_ - 1) / piece_bytes_; }
  Stage& stage(std::int64_t piece) { return stages_[piece % depth]; }

  [[nodiscard]] Bytes in_buffer(std::int64_t piece) const {
    const std::int64_t offset = piece * piece_bytes_;
    return bytes_at(data_ + offset, std::min(piece_bytes_, bytes_ - offset));
  }
  /// Where the transport reads or writes a piece.
  Bytes on_wire(std::int64_t piece) {
    if (!staged_) return in_buffer(piece);
    Array<std::byte>& chunk = stage(piece).chunk;
    if (chunk.empty()) chunk = devices_.staging(std::min(piece_bytes_, bytes_));
    return {chunk.data(), in_buffer(piece).size()};
  }

 private:
  Devices& devices_;
  std::byte* data_;
  std::int64_t bytes_;
  std::int64_t piece_bytes_;
  bool staged_;
  std::array<Stage, depth> stages_;
};

void copy_piece(RunQueue& queue, Bytes to, Bytes from, Event& copied) {
  copy_bytes(queue, to.data(), from.data(), length(from));
  queue.record(copied);
}

// It must fit one chunk, since the receiver may have to stage it.
bool may_go_ahead(Rank& rank, const Operation& send) {
  return rank.sent_ahead() == nullptr && send.device == nullptr &&
         send.bytes > remote_eager_limit_bytes && send.bytes <= rank.settings().staging_chunk_bytes;
}

void send_notice(Rank& rank, const Envelope& envelope, const Operation& send,
                 const Notice& notice) {
  rank.processes().send_control(
      send.envelope.source, make_header(envelope, Kind::notice, sizeof(notice), send.element_type),
      &notice);
}

Task send_ahead(Rank& rank, Envelope envelope, Operation& send) {
  ProcessLinks& links = rank.processes();
  Transport& transport = rank.process().transport();
  const ProcessId to = rank.process().shape().process_of(send.envelope.source);
  const int tag = transport.limits().max_bulk_tag - number(rank.thread());
  send_notice(rank, envelope, send, {&send, send.bytes, send.bytes, tag});
  std::optional<Ticket> ticket =
      links.hold(transport.send_bulk_synchronously(to, tag, bytes_at(send.data, send.bytes)));
  rank.sent_ahead() = &send;
  co_await links.sent(ticket);
  rank.sent_ahead() = nullptr;
  send.unlink();
  complete(send);
}

/// A message that was sent ahead cannot be cut short, so it lands whole beside its buffer.
Task receive_too_long(Rank& rank, Notice notice, Operation& receive) {
  ProcessLinks& links = rank.processes();
  const PooledBytes whole(rank.pool(), notice.bytes);
  std::optional<Ticket> ticket =
      links.receive_piece(rank.process().shape().process_of(receive.envelope.source),
                          static_cast<int>(notice.ahead_tag), bytes_at(whole.data(), notice.bytes));
  co_await links.sent(ticket);
  deliver_payload(rank, receive, whole.data(), receive.bytes);
}

Task receive_pieces(Rank& rank, Notice notice, Operation& receive) {
  ProcessLinks& links = rank.processes();
  Devices& devices = rank.devices();
  const ProcessId from = rank.process().shape().process_of(receive.envelope.source);
  const std::int64_t bytes = std::min(notice.bytes, receive.bytes);
  const bool ahead = notice.ahead_tag != not_sent_ahead;
  const std::int64_t piece_bytes =
      ahead ? bytes : std::min(notice.piece_bytes, preferred_piece_bytes(rank, receive));
  Pipeline pipeline(rank, receive, bytes, piece_bytes);
  const std::int64_t pieces = pipeline.pieces();

  // Staged pieces can land while the kernels before the receive still run.
  const Event ready = receive.device != nullptr ? receive.device->ready : Event();
  if (!pipeline.staged()) co_await devices.passed(ready);
  std::optional<int> free_tag;
  co_await rank.until([&] { return ahead || (free_tag = rank.bulk_tags().take()).has_value(); });
  const int tag = free_tag.value_or(static_cast<int>(notice.ahead_tag));

  const auto post = [&](std::int64_t piece) {
    pipeline.stage(piece).ticket = links.receive_piece(from, tag, pipeline.on_wire(piece));
  };
  for (std::int64_t piece = 0; piece < std::min(pieces, Pipeline::depth); ++piece) post(piece);
  if (!ahead) {
    const Accept accept{notice.token, bytes, piece_bytes, tag};
    links.send_control(receive.envelope.source,
                       make_header({{}, rank.world_rank(), 0}, Kind::accept, sizeof(accept)),
                       &accept);
  }

  // Each turn starts to unstage one piece, and then reuses the stage of the one before it.
  Event last_copied;
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    Pipeline::Stage& stage = pipeline.stage(piece);
    co_await links.sent(stage.ticket);
    if (pipeline.staged()) {
      co_await devices.passed(ready);
      copy_piece(devices.prompt_queue(), pipeline.in_buffer(piece), pipeline.on_wire(piece),
                 stage.copied);
      last_copied = stage.copied;
    }
    if (const std::int64_t next = piece - 1 + Pipeline::depth; piece > 0 && next < pieces) {
      co_await devices.passed(pipeline.stage(next).copied);
      post(next);
    }
  }
  if (!ahead) rank.bulk_tags().give_back(tag);
  co_await complete_after(rank, receive, last_copied);
  co_await devices.passed(last_copied);
}

}  // namespace

void announce_bulk(Rank& rank, const Envelope& envelope, Operation& send, bool awaited) {
  if (awaited && may_go_ahead(rank, send)) return send_ahead(rank, envelope, send).detach();
  send_notice(rank, envelope, send, {&send, send.bytes, preferred_piece_bytes(rank, send)});
  rank.expect_remote(1);
}

void receive_bulk(Rank& rank, const Notice& notice, Operation& receive) {
  const bool too_long = notice.ahead_tag != not_sent_ahead && notice.bytes > receive.bytes;
  (too_long ? receive_too_long : receive_pieces)(rank, notice, receive).detach();
}

Task send_bulk(Rank& rank, Accept accept) {
  Operation& send = *static_cast<Operation*>(accept.token);
  send.unlink();
  rank.expect_remote(-1);
  ProcessLinks& links = rank.processes();
  Devices& devices = rank.devices();
  const ProcessId to = rank.process().shape().process_of(send.envelope.source);
  if (send.device != nullptr) co_await devices.passed(send.device->ready);

  Pipeline pipeline(rank, send, accept.bytes, accept.piece_bytes);
  const std::int64_t pieces = pipeline.pieces();
  // Each turn starts to stage one piece, and then sends the one before it.
  for (std::int64_t piece = 0; piece <= pieces; ++piece) {
    if (piece < pieces) {
      Pipeline::Stage& stage = pipeline.stage(piece);
      co_await links.sent(stage.ticket);
      if (pipeline.staged()) {
        copy_piece(devices.prompt_queue(), pipeline.on_wire(piece), pipeline.in_buffer(piece),
                   stage.copied);
      }
    }
    if (piece > 0) {
      Pipeline::Stage& stage = pipeline.stage(piece - 1);
      co_await devices.passed(stage.copied);
      stage.ticket =
          links.send_piece(to, static_cast<int>(accept.bulk_tag), pipeline.on_wire(piece - 1));
    }
  }
  for (std::int64_t i = 0; i < Pipeline::depth; ++i) co_await links.sent(pipeline.stage(i).ticket);
  complete(send);
}

}  // namespace weft::detail
