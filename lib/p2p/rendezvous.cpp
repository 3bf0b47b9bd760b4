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

bool is_staged(Endpoint& endpoint, const Operation& operation) {
  return operation.device != nullptr && operation.device->in_device_memory &&
         !endpoint.process().transport().limits().accepts_device_memory;
}

std::int64_t preferred_piece_bytes(Endpoint& endpoint, const Operation& operation) {
  return is_staged(endpoint, operation) ? endpoint.settings().staging_chunk_bytes : max_piece_bytes;
}

/// The pieces of one message. A few are under way at once, so that when they are staged, one
/// crosses the network while its neighbour crosses the bus.
class Pipeline {
 public:
  static constexpr std::int64_t depth = 3;

  struct Stage {
    Array<std::byte> chunk;
    Event copied;
    std::optional<TransportRequest> request;
  };

  Pipeline(Endpoint& endpoint, const Operation& operation, std::int64_t bytes,
           std::int64_t piece_bytes)
      : devices_(endpoint.devices()),
        data_(operation.data),
        bytes_(bytes),
        piece_bytes_(piece_bytes),
        staged_(is_staged(endpoint, operation)) {}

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
DataTags tags_of(const Endpoint& endpoint, int turn) {
  return {2 * number(endpoint.thread()) + turn, 2 * endpoint.process().threads(),
          endpoint.process().transport().limits().max_data_tag};
}

}  // namespace

Rendezvous::Rendezvous(Endpoint& endpoint)
    : endpoint_(endpoint),
      sending_tags_(tags_of(endpoint, 0)),
      receiving_tags_(tags_of(endpoint, 1)),
      early_(&endpoint.pool()) {}

ProcessId Rendezvous::process_of(WorldRank peer) const {
  return endpoint_.process().shape().process_of(peer);
}

std::optional<int> Rendezvous::tag_to_go_ahead(const Operation& send) {
  const Settings& settings = endpoint_.settings();
  const bool may_be_staged = endpoint_.devices().asynchronous() || settings.others_have_devices;
  const std::int64_t most_bytes =
      may_be_staged ? most_chunks_ahead * settings.staging_chunk_bytes : max_piece_bytes;
  if (send.device != nullptr || send.lacks_credit || send.bytes <= short_message_bytes ||
      send.bytes > most_bytes ||
      endpoint_.processes().account(send.envelope.source).sent_ahead >= most_sent_ahead) {
    return std::nullopt;
  }
  return sending_tags_.allocate();
}

void Rendezvous::send(const Envelope& envelope, Operation& send) {
  const std::optional<int> tag = tag_to_go_ahead(send);
  const Rts rts{&send, send.bytes, tag ? send.bytes : preferred_piece_bytes(endpoint_, send),
                send.lacks_credit ? follows_in_frame : tag.value_or(not_sent_ahead)};
  endpoint_.processes().send_control(
      send.envelope.source, make_header(envelope, Kind::rts, sizeof(rts), send.element_type), &rts);
  if (tag) {
    send.ahead_tag = *tag;
    send_ahead(send).detach();
  } else {
    endpoint_.expect_remote(1);
  }
}

Task Rendezvous::send_ahead(Operation& send) {
  ProcessLinks& links = endpoint_.processes();
  Account& account = links.account(send.envelope.source);
  send.is_ahead = true;
  ++account.sent_ahead;
  ++links.counts().unmatched_ahead;
  std::optional<TransportRequest> request = links.hold(links.transport().send_data_synchronously(
      process_of(send.envelope.source), send.ahead_tag, bytes_at(send.data, send.bytes)));
  co_await links.finished(request);
  --account.sent_ahead;
  if (send.ahead_tag != not_sent_ahead) sending_tags_.free(send.ahead_tag);
  send.unlink();
  complete(send);
}

// The transport cannot give a buffer back. So a copy follows the message on the same tag, and the
// receiving process is asked to throw one of the two away. It does not matter which, so it needs no
// agreement with the rank that may be matching the message just then.
void Rendezvous::recall(Operation& send) {
  Operation& copy = new_operation(endpoint_, Operation::Type::send);
  copy.envelope = send.envelope;
  copy.data = static_cast<std::byte*>(endpoint_.pool().allocate(send.bytes));
  copy.bytes = send.bytes;
  copy.detached = true;
  copy.owns_data = true;
  copy_host(copy.data, send.data, send.bytes);
  copy.ahead_tag = std::exchange(send.ahead_tag, not_sent_ahead);
  const Rts rts{nullptr, copy.bytes, copy.bytes, copy.ahead_tag};
  endpoint_.processes().send_control(
      copy.envelope.source, make_header({{}, endpoint_.world_rank(), 0}, Kind::recall, sizeof(rts)),
      &rts);
  endpoint_.unmatched_sends().push_back(copy);
  send_ahead(copy).detach();
}

void Rendezvous::begin_refusing() {
  refuses_ = true;
  const auto refuse_rts = [this](UnexpectedMessage& message) {
    if (message.header.kind == Kind::rts) refuse(message);
  };
  endpoint_.matcher().arrivals().for_each(refuse_rts);
  endpoint_.matcher().held().for_each(refuse_rts);
}

void Rendezvous::refuse(UnexpectedMessage& message) {
  const WorldRank source = message.header.envelope.source;
  const Context own = endpoint_.process().private_group()->context();
  if (endpoint_.thread_of(source) ||
      for_collectives(message.header.envelope.context) == for_collectives(own))
    return;
  auto rts = read_unaligned<Rts>(message.payload());
  if (rts.ahead_tag < 0) return;
  receive_aside(source, rts, nullptr).detach();
  rts.ahead_tag = thrown_away;
  std::memcpy(message.payload(), &rts, sizeof(rts));
}

void Rendezvous::handle_control(const Header& header, const std::byte* payload) {
  if (header.kind == Kind::cts) {
    take_cts(read_unaligned<Cts>(payload));
  } else if (header.kind == Kind::deferred) {
    take_data(header, payload);
  } else if (header.kind == Kind::recall) {
    receive_aside(header.envelope.source, read_unaligned<Rts>(payload), nullptr).detach();
  } else {
    add_credit(header.envelope.source, read_unaligned<std::int64_t>(payload));
  }
}

void Rendezvous::add_credit(WorldRank from, std::int64_t bytes) {
  ProcessLinks& links = endpoint_.processes();
  Account& account = links.account(from);
  account.spent_bytes -= static_cast<std::int32_t>(bytes);
  if (!account.has_run_out || refuses_) return;
  const Operation* unserved = endpoint_.unmatched_sends().find([&](Operation& send) {
    if (!send.lacks_credit || send.envelope.source != from) return false;
    if (!links.spend(account, send.bytes)) return true;
    send.is_buffered = true;
    send_in_frame(send, true).detach();
    return false;
  });
  account.has_run_out = unserved != nullptr;
}

void Rendezvous::take_cts(const Cts& cts) {
  Operation& send = *static_cast<Operation*>(cts.token);
  send.unlink();
  endpoint_.expect_remote(-1);
  if (send.is_buffered) {
    send.is_buffered = false;
    if (send.done && send.detached) destroy(send);
  } else if (send.lacks_credit) {
    send_in_frame(send, false).detach();
  } else {
    send_after_cts(send, cts).detach();
  }
}

Task Rendezvous::send_in_frame(Operation& send, bool on_credit) {
  send.lacks_credit = false;
  const Envelope envelope{as_context(&send), endpoint_.world_rank(), on_credit ? 1 : 0};
  Operation* const frame = endpoint_.processes().send_eager(
      send.envelope.source, make_header(envelope, Kind::deferred, send.bytes), send.data,
      Awaited::later);
  if (frame != nullptr) {
    co_await endpoint_.until([frame] { return frame->done; });
    destroy(*frame);
  }
  complete(send);
}

void Rendezvous::receive_in_frame(const Rts& rts, Operation& receive) {
  cts(receive, {rts.token, 0, rts.piece_bytes, 0});
  const auto [early, is_first] =
      early_.try_emplace({receive.envelope.source, as_context(rts.token)});
  if (is_first) {
    early->second.receive = &receive;
    endpoint_.expect_remote(1);
    return;
  }
  deliver_data(receive, early->second.header, early->second.payload.data());
  early_.erase(early);
}

void Rendezvous::take_data(const Header& header, const std::byte* payload) {
  const auto [early, is_first] =
      early_.try_emplace({header.envelope.source, header.envelope.context});
  if (is_first) {
    early->second = {nullptr, header, PooledBytes(endpoint_.pool(), header.payload_bytes)};
    copy_host(early->second.payload.data(), payload, header.payload_bytes);
    return;
  }
  endpoint_.expect_remote(-1);
  deliver_data(*early->second.receive, header, payload);
  early_.erase(early);
}

// The frame's tag says whether it was sent on credit.
void Rendezvous::deliver_data(Operation& receive, const Header& header, const std::byte* payload) {
  --cleared_;
  deliver_payload(endpoint_, receive, payload,
                  std::min<std::int64_t>(header.payload_bytes, receive.bytes));
  if (header.envelope.tag == 1)
    endpoint_.processes().release(header.envelope.source, header.payload_bytes);
}

Task Rendezvous::send_after_cts(Operation& send, Cts cts) {
  ProcessLinks& links = endpoint_.processes();
  if (send.device != nullptr || cts.bytes > cts.piece_bytes) {
    co_await send_staged(send, cts);
  } else if (cts.bytes > 0) {
    std::optional<TransportRequest> request = links.hold(links.transport().send_data(
        process_of(send.envelope.source), static_cast<int>(cts.data_tag),
        bytes_at(send.data, cts.bytes)));
    co_await links.finished(request);
  }
  complete(send);
}

Task Rendezvous::send_staged(Operation& send, const Cts& cts) {
  ProcessLinks& links = endpoint_.processes();
  Devices& devices = endpoint_.devices();
  if (send.device != nullptr) co_await devices.passed(send.device->ready);

  Pipeline pipeline(endpoint_, send, cts.bytes, cts.piece_bytes);
  const std::int64_t pieces = pipeline.pieces();
  // Each turn starts to stage one piece, and then sends the one before it.
  for (std::int64_t piece = 0; piece <= pieces; ++piece) {
    if (piece < pieces) {
      Pipeline::Stage& stage = pipeline.stage(piece);
      co_await links.finished(stage.request);
      if (pipeline.staged()) {
        copy_piece(devices.prompt_queue(), pipeline.on_wire(piece), pipeline.in_buffer(piece),
                   stage.copied);
      }
    }
    if (piece > 0) {
      Pipeline::Stage& stage = pipeline.stage(piece - 1);
      co_await devices.passed(stage.copied);
      stage.request = links.hold(links.transport().send_data(process_of(send.envelope.source),
                                                             static_cast<int>(cts.data_tag),
                                                             pipeline.on_wire(piece - 1)));
    }
  }
  for (std::int64_t i = 0; i < Pipeline::depth; ++i)
    co_await links.finished(pipeline.stage(i).request);
}

void Rendezvous::receive(const Rts& rts, Operation& receive) {
  if (rts.ahead_tag >= 0) --endpoint_.processes().counts().unmatched_ahead;
  if (rts.ahead_tag == thrown_away) {
    complete(receive);
  } else if (rts.ahead_tag == follows_in_frame) {
    receive_in_frame(rts, receive);
  } else if (rts.ahead_tag != not_sent_ahead && rts.bytes > receive.bytes) {
    receive_aside(receive.envelope.source, rts, &receive).detach();
  } else if (receive.device == nullptr && rts.bytes <= rts.piece_bytes) {
    receive_whole(rts, receive).detach();
  } else {
    receive_pieces(rts, receive).detach();
  }
}

void Rendezvous::cts(const Operation& receive, const Cts& cts) {
  ++cleared_;
  endpoint_.processes().send_control(
      receive.envelope.source, make_header({{}, endpoint_.world_rank(), 0}, Kind::cts, sizeof(cts)),
      &cts);
}

void Rendezvous::end_cleared(int tag) {
  --cleared_;
  receiving_tags_.free(tag);
}

// Host memory in one piece needs no pipeline, whose state is several times a request's.
Task Rendezvous::receive_whole(Rts rts, Operation& receive) {
  const bool ahead = rts.ahead_tag != not_sent_ahead;
  const std::int64_t bytes = std::min(rts.bytes, receive.bytes);
  std::optional<int> free_tag;
  co_await endpoint_.until([this, ahead, &free_tag] {
    return ahead || (free_tag = receiving_tags_.allocate()).has_value();
  });
  const int tag = free_tag.value_or(static_cast<int>(rts.ahead_tag));
  std::optional<TransportRequest> request;
  if (bytes > 0) {
    request = endpoint_.processes().hold(endpoint_.processes().transport().receive_data(
        process_of(receive.envelope.source), tag, bytes_at(receive.data, bytes)));
  }
  if (!ahead) cts(receive, {rts.token, bytes, rts.piece_bytes, tag});
  co_await endpoint_.processes().finished(request);
  if (!ahead) end_cleared(tag);
  complete(receive);
}

Task Rendezvous::receive_pieces(Rts rts, Operation& receive) {
  ProcessLinks& links = endpoint_.processes();
  Devices& devices = endpoint_.devices();
  const std::int64_t bytes = std::min(rts.bytes, receive.bytes);
  const bool ahead = rts.ahead_tag != not_sent_ahead;
  const std::int64_t piece_bytes =
      ahead ? bytes : std::min(rts.piece_bytes, preferred_piece_bytes(endpoint_, receive));
  Pipeline pipeline(endpoint_, receive, bytes, piece_bytes);
  const std::int64_t pieces = pipeline.pieces();

  // Staged pieces can land while the kernels before the receive still run.
  const Event ready = receive.device != nullptr ? receive.device->ready : Event();
  if (!pipeline.staged()) co_await devices.passed(ready);
  std::optional<int> free_tag;
  co_await endpoint_.until(
      [&] { return ahead || (free_tag = receiving_tags_.allocate()).has_value(); });
  const int tag = free_tag.value_or(static_cast<int>(rts.ahead_tag));

  const auto post = [&](std::int64_t piece) {
    pipeline.stage(piece).request = links.hold(links.transport().receive_data(
        process_of(receive.envelope.source), tag, pipeline.on_wire(piece)));
  };
  for (std::int64_t piece = 0; piece < std::min(pieces, Pipeline::depth); ++piece) post(piece);
  if (!ahead) cts(receive, {rts.token, bytes, piece_bytes, tag});

  // Each turn starts to unstage one piece, and then reuses the stage of the one before it.
  Event last_copied;
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    Pipeline::Stage& stage = pipeline.stage(piece);
    co_await links.finished(stage.request);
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
  if (!ahead) end_cleared(tag);
  co_await complete_after(endpoint_, receive, last_copied);
  co_await devices.passed(last_copied);
}

// A message that was sent ahead cannot be cut short, so it lands whole in scratch memory. What fits
// goes to the receive, if there is one.
Task Rendezvous::receive_aside(WorldRank from, Rts rts, Operation* receive) {
  ProcessLinks& links = endpoint_.processes();
  if (receive == nullptr) --links.counts().unmatched_ahead;
  const PooledBytes whole(endpoint_.pool(), rts.bytes);
  std::optional<TransportRequest> request = links.hold(links.transport().receive_data(
      process_of(from), static_cast<int>(rts.ahead_tag), bytes_at(whole.data(), rts.bytes)));
  co_await links.finished(request);
  if (receive != nullptr) deliver_payload(endpoint_, *receive, whole.data(), receive->bytes);
}

}  // namespace weft::detail
