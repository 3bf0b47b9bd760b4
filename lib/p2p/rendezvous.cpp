#include "lib/p2p/rendezvous.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "lib/comm/rank_group.hpp"
#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/messages.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

// A receiver that has to stage a message that was sent ahead takes it in one piece. So in a job
// with devices, only this many chunks go ahead, and longer messages are pipelined.
constexpr std::int64_t most_chunks_ahead = 8;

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

Context as_context(const void* token) { return Context{reinterpret_cast<std::uintptr_t>(token)}; }

/// The threads of a process take turns in the range of tags, and each has two turns.
BulkTags tags_of(const Rank& rank, int turn) {
  return {2 * number(rank.thread()) + turn, 2 * rank.process().threads(),
          rank.process().transport().limits().max_bulk_tag};
}

}  // namespace

Rendezvous::Rendezvous(Rank& rank)
    : rank_(rank),
      sending_tags_(tags_of(rank, 0)),
      receiving_tags_(tags_of(rank, 1)),
      early_(&rank.pool()) {}

ProcessId Rendezvous::process_of(WorldRank peer) const {
  return rank_.process().shape().process_of(peer);
}

std::optional<int> Rendezvous::tag_to_go_ahead(const Operation& send) {
  const Settings& settings = rank_.settings();
  const bool may_be_staged = rank_.devices().asynchronous() || settings.others_have_devices;
  const std::int64_t most_bytes =
      may_be_staged ? most_chunks_ahead * settings.staging_chunk_bytes : max_piece_bytes;
  if (send.device != nullptr || send.lacks_credit || send.bytes <= short_message_bytes ||
      send.bytes > most_bytes ||
      rank_.processes().account(send.envelope.source).sent_ahead >= most_sent_ahead) {
    return std::nullopt;
  }
  return sending_tags_.take();
}

void Rendezvous::send(const Envelope& envelope, Operation& send) {
  const std::optional<int> tag = tag_to_go_ahead(send);
  const Notice notice{&send, send.bytes, tag ? send.bytes : preferred_piece_bytes(rank_, send),
                      send.lacks_credit ? follows_in_frame : tag.value_or(not_sent_ahead)};
  rank_.processes().send_control(
      send.envelope.source, make_header(envelope, Kind::notice, sizeof(notice), send.element_type),
      &notice);
  if (tag) {
    send.ahead_tag = *tag;
    send_ahead(send).detach();
  } else {
    rank_.expect_remote(1);
  }
}

Task Rendezvous::send_ahead(Operation& send) {
  ProcessLinks& links = rank_.processes();
  Account& account = links.account(send.envelope.source);
  send.is_ahead = true;
  ++account.sent_ahead;
  ++links.counts().unmatched_ahead;
  std::optional<Ticket> ticket = links.hold(links.transport().send_bulk_synchronously(
      process_of(send.envelope.source), send.ahead_tag, bytes_at(send.data, send.bytes)));
  co_await links.finished(ticket);
  --account.sent_ahead;
  if (send.ahead_tag != not_sent_ahead) sending_tags_.give_back(send.ahead_tag);
  send.unlink();
  complete(send);
}

// The transport cannot give a buffer back. So a copy follows the message on the same tag, and the
// receiving process is asked to throw one of the two away. It does not matter which, so it needs no
// agreement with the rank that may be matching the message just then.
void Rendezvous::recall(Operation& send) {
  Operation& copy = new_operation(rank_, Operation::Type::send);
  copy.envelope = send.envelope;
  copy.data = static_cast<std::byte*>(rank_.pool().take(send.bytes));
  copy.bytes = send.bytes;
  copy.detached = true;
  copy.owns_data = true;
  copy_host(copy.data, send.data, send.bytes);
  copy.ahead_tag = std::exchange(send.ahead_tag, not_sent_ahead);
  const Notice notice{nullptr, copy.bytes, copy.bytes, copy.ahead_tag};
  rank_.processes().send_control(
      copy.envelope.source, make_header({{}, rank_.world_rank(), 0}, Kind::recall, sizeof(notice)),
      &notice);
  rank_.announced_sends().push_back(copy);
  send_ahead(copy).detach();
}

void Rendezvous::begin_refusing() {
  refuses_ = true;
  const auto refuse_notice = [this](Unmatched& message) {
    if (message.header.kind == Kind::notice) refuse(message);
  };
  rank_.matcher().arrivals().for_each(refuse_notice);
  rank_.matcher().held().for_each(refuse_notice);
}

void Rendezvous::refuse(Unmatched& message) {
  const WorldRank source = message.header.envelope.source;
  const Context own = rank_.process().private_group()->context();
  if (rank_.thread_of(source) ||
      for_collectives(message.header.envelope.context) == for_collectives(own))
    return;
  auto notice = read_unaligned<Notice>(message.payload());
  if (notice.ahead_tag < 0) return;
  receive_aside(source, notice, nullptr).detach();
  notice.ahead_tag = thrown_away;
  std::memcpy(message.payload(), &notice, sizeof(notice));
}

void Rendezvous::handle_control(const Header& header, const std::byte* payload) {
  if (header.kind == Kind::accept) {
    take_accept(read_unaligned<Accept>(payload));
  } else if (header.kind == Kind::data) {
    take_data(header, payload);
  } else if (header.kind == Kind::recall) {
    receive_aside(header.envelope.source, read_unaligned<Notice>(payload), nullptr).detach();
  } else {
    add_credit(header.envelope.source, read_unaligned<std::int64_t>(payload));
  }
}

void Rendezvous::add_credit(WorldRank from, std::int64_t bytes) {
  ProcessLinks& links = rank_.processes();
  Account& account = links.account(from);
  account.spent_bytes -= static_cast<std::int32_t>(bytes);
  if (!account.has_run_out || refuses_) return;
  const Operation* unserved = rank_.announced_sends().find([&](Operation& send) {
    if (!send.lacks_credit || send.envelope.source != from) return false;
    if (!links.spend(account, send.bytes)) return true;
    send.is_buffered = true;
    send_in_frame(send, true).detach();
    return false;
  });
  account.has_run_out = unserved != nullptr;
}

void Rendezvous::take_accept(const Accept& accept) {
  Operation& send = *static_cast<Operation*>(accept.token);
  send.unlink();
  rank_.expect_remote(-1);
  if (send.is_buffered) {
    send.is_buffered = false;
    if (send.done && send.detached) destroy(send);
  } else if (send.lacks_credit) {
    send_in_frame(send, false).detach();
  } else {
    send_accepted(send, accept).detach();
  }
}

Task Rendezvous::send_in_frame(Operation& send, bool on_credit) {
  send.lacks_credit = false;
  const Envelope envelope{as_context(&send), rank_.world_rank(), on_credit ? 1 : 0};
  Operation* const frame = rank_.processes().send_eager(
      send.envelope.source, make_header(envelope, Kind::data, send.bytes), send.data,
      Awaited::later);
  if (frame != nullptr) {
    co_await rank_.until([frame] { return frame->done; });
    destroy(*frame);
  }
  complete(send);
}

void Rendezvous::receive_in_frame(const Notice& notice, Operation& receive) {
  accept(receive, {notice.token, 0, notice.piece_bytes, 0});
  const auto [early, is_first] =
      early_.try_emplace({receive.envelope.source, as_context(notice.token)});
  if (is_first) {
    early->second.receive = &receive;
    rank_.expect_remote(1);
    return;
  }
  deliver_data(receive, early->second.header, early->second.payload.data());
  early_.erase(early);
}

void Rendezvous::take_data(const Header& header, const std::byte* payload) {
  const auto [early, is_first] =
      early_.try_emplace({header.envelope.source, header.envelope.context});
  if (is_first) {
    early->second = {nullptr, header, PooledBytes(rank_.pool(), header.payload_bytes)};
    copy_host(early->second.payload.data(), payload, header.payload_bytes);
    return;
  }
  rank_.expect_remote(-1);
  deliver_data(*early->second.receive, header, payload);
  early_.erase(early);
}

// The frame's tag says whether it was sent on credit.
void Rendezvous::deliver_data(Operation& receive, const Header& header, const std::byte* payload) {
  --accepted_;
  deliver_payload(rank_, receive, payload,
                  std::min<std::int64_t>(header.payload_bytes, receive.bytes));
  if (header.envelope.tag == 1)
    rank_.processes().release(header.envelope.source, header.payload_bytes);
}

Task Rendezvous::send_accepted(Operation& send, Accept accept) {
  ProcessLinks& links = rank_.processes();
  if (send.device != nullptr || accept.bytes > accept.piece_bytes) {
    co_await send_staged(send, accept);
  } else if (accept.bytes > 0) {
    std::optional<Ticket> ticket = links.hold(links.transport().send_bulk(
        process_of(send.envelope.source), static_cast<int>(accept.bulk_tag),
        bytes_at(send.data, accept.bytes)));
    co_await links.finished(ticket);
  }
  complete(send);
}

Task Rendezvous::send_staged(Operation& send, const Accept& accept) {
  ProcessLinks& links = rank_.processes();
  Devices& devices = rank_.devices();
  if (send.device != nullptr) co_await devices.passed(send.device->ready);

  Pipeline pipeline(rank_, send, accept.bytes, accept.piece_bytes);
  const std::int64_t pieces = pipeline.pieces();
  // Each turn starts to stage one piece, and then sends the one before it.
  for (std::int64_t piece = 0; piece <= pieces; ++piece) {
    if (piece < pieces) {
      Pipeline::Stage& stage = pipeline.stage(piece);
      co_await links.finished(stage.ticket);
      if (pipeline.staged()) {
        copy_piece(devices.prompt_queue(), pipeline.on_wire(piece), pipeline.in_buffer(piece),
                   stage.copied);
      }
    }
    if (piece > 0) {
      Pipeline::Stage& stage = pipeline.stage(piece - 1);
      co_await devices.passed(stage.copied);
      stage.ticket = links.hold(links.transport().send_bulk(process_of(send.envelope.source),
                                                            static_cast<int>(accept.bulk_tag),
                                                            pipeline.on_wire(piece - 1)));
    }
  }
  for (std::int64_t i = 0; i < Pipeline::depth; ++i)
    co_await links.finished(pipeline.stage(i).ticket);
}

void Rendezvous::receive(const Notice& notice, Operation& receive) {
  if (notice.ahead_tag >= 0) --rank_.processes().counts().unmatched_ahead;
  if (notice.ahead_tag == thrown_away) {
    complete(receive);
  } else if (notice.ahead_tag == follows_in_frame) {
    receive_in_frame(notice, receive);
  } else if (notice.ahead_tag != not_sent_ahead && notice.bytes > receive.bytes) {
    receive_aside(receive.envelope.source, notice, &receive).detach();
  } else if (receive.device == nullptr && notice.bytes <= notice.piece_bytes) {
    receive_whole(notice, receive).detach();
  } else {
    receive_pieces(notice, receive).detach();
  }
}

void Rendezvous::accept(const Operation& receive, const Accept& accept) {
  ++accepted_;
  rank_.processes().send_control(
      receive.envelope.source,
      make_header({{}, rank_.world_rank(), 0}, Kind::accept, sizeof(accept)), &accept);
}

void Rendezvous::end_accepted(int tag) {
  --accepted_;
  receiving_tags_.give_back(tag);
}

// Host memory in one piece needs no pipeline, whose state is several times a request's.
Task Rendezvous::receive_whole(Notice notice, Operation& receive) {
  const bool ahead = notice.ahead_tag != not_sent_ahead;
  const std::int64_t bytes = std::min(notice.bytes, receive.bytes);
  std::optional<int> free_tag;
  co_await rank_.until([this, ahead, &free_tag] {
    return ahead || (free_tag = receiving_tags_.take()).has_value();
  });
  const int tag = free_tag.value_or(static_cast<int>(notice.ahead_tag));
  std::optional<Ticket> ticket;
  if (bytes > 0) {
    ticket = rank_.processes().hold(rank_.processes().transport().receive_bulk(
        process_of(receive.envelope.source), tag, bytes_at(receive.data, bytes)));
  }
  if (!ahead) accept(receive, {notice.token, bytes, notice.piece_bytes, tag});
  co_await rank_.processes().finished(ticket);
  if (!ahead) end_accepted(tag);
  complete(receive);
}

Task Rendezvous::receive_pieces(Notice notice, Operation& receive) {
  ProcessLinks& links = rank_.processes();
  Devices& devices = rank_.devices();
  const std::int64_t bytes = std::min(notice.bytes, receive.bytes);
  const bool ahead = notice.ahead_tag != not_sent_ahead;
  const std::int64_t piece_bytes =
      ahead ? bytes : std::min(notice.piece_bytes, preferred_piece_bytes(rank_, receive));
  Pipeline pipeline(rank_, receive, bytes, piece_bytes);
  const std::int64_t pieces = pipeline.pieces();

  // Staged pieces can land while the kernels before the receive still run.
  const Event ready = receive.device != nullptr ? receive.device->ready : Event();
  if (!pipeline.staged()) co_await devices.passed(ready);
  std::optional<int> free_tag;
  co_await rank_.until([&] { return ahead || (free_tag = receiving_tags_.take()).has_value(); });
  const int tag = free_tag.value_or(static_cast<int>(notice.ahead_tag));

  const auto post = [&](std::int64_t piece) {
    pipeline.stage(piece).ticket = links.hold(links.transport().receive_bulk(
        process_of(receive.envelope.source), tag, pipeline.on_wire(piece)));
  };
  for (std::int64_t piece = 0; piece < std::min(pieces, Pipeline::depth); ++piece) post(piece);
  if (!ahead) accept(receive, {notice.token, bytes, piece_bytes, tag});

  // Each turn starts to unstage one piece, and then reuses the stage of the one before it.
  Event last_copied;
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    Pipeline::Stage& stage = pipeline.stage(piece);
    co_await links.finished(stage.ticket);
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
  if (!ahead) end_accepted(tag);
  co_await complete_after(rank_, receive, last_copied);
  co_await devices.passed(last_copied);
}

// A message that was sent ahead cannot be cut short, so it lands whole in scratch memory. What fits
// goes to the receive, if there is one.
Task Rendezvous::receive_aside(WorldRank from, Notice notice, Operation* receive) {
  ProcessLinks& links = rank_.processes();
  if (receive == nullptr) --links.counts().unmatched_ahead;
  const PooledBytes whole(rank_.pool(), notice.bytes);
  std::optional<Ticket> ticket = links.hold(links.transport().receive_bulk(
      process_of(from), static_cast<int>(notice.ahead_tag), bytes_at(whole.data(), notice.bytes)));
  co_await links.finished(ticket);
  if (receive != nullptr) deliver_payload(rank_, *receive, whole.data(), receive->bytes);
}

}  // namespace weft::detail
