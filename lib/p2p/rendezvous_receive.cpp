// The receiver's side of the rendezvous between processes.

#include <cstring>
#include "lib/p2p/messages.hpp"
#include "lib/p2p/pipeline.hpp"
#include "lib/p2p/rendezvous.hpp"

namespace weft::detail {

void Rendezvous::receive(const Rts& rts, Operation& receive) {
  if (rts.ahead_tag >= 0) --endpoint_.processes().counts().unmatched_ahead;
  if (rts.ahead_tag == thrown_away) {
    complete(receive);
  } else if (rts.ahead_tag == data_deferred) {
    receive_deferred(rts, receive);
  } else if (rts.ahead_tag != not_sent_ahead && rts.bytes > receive.bytes) {
    receive_aside(receive.envelope.source, rts, &receive).detach();
  } else if (rts.bytes <= rts.piece_bytes &&
             (receive.device == nullptr || transport_takes_gaps(endpoint_, receive.device))) {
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
    request =
        endpoint_.processes().hold(start_whole(StridedPiece::Role::receive, receive, tag, bytes));
  }
  if (!ahead) cts(receive, {rts.token, bytes, rts.piece_bytes, tag});
  co_await endpoint_.next_pass();  // As in `send_ahead`.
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
  const Event can_land = pipeline.staged() ? pipeline.allocate_chunks() : ready;
  co_await devices.passed(can_land);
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
      pipeline.copy_to_buffer(piece);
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

void Rendezvous::receive_deferred(const Rts& rts, Operation& receive) {
  cts(receive, {rts.token, 0, rts.piece_bytes, 0});
  const auto [early, is_first] =
      early_.try_emplace({receive.envelope.source, as_context(rts.token)});
  if (is_first) {
    early->second.receive = &receive;
    endpoint_.expect_remote(1);
    return;
  }
  deliver_deferred(receive, early->second.header, early->second.payload.data());
  early_.erase(early);
}

void Rendezvous::take_deferred(const Header& header, const std::byte* payload) {
  const auto [early, is_first] =
      early_.try_emplace({header.envelope.source, header.envelope.context});
  if (is_first) {
    early->second = {nullptr, header, PooledBytes(endpoint_.pool(), header.payload_bytes)};
    copy_host(early->second.payload.data(), payload, header.payload_bytes);
    return;
  }
  endpoint_.expect_remote(-1);
  deliver_deferred(*early->second.receive, header, payload);
  early_.erase(early);
}

// The frame's tag says whether it was sent on credit.
void Rendezvous::deliver_deferred(Operation& receive, const Header& header,
                                  const std::byte* payload) {
  --cleared_;
  deliver_payload(endpoint_, receive, payload,
                  std::min<std::int64_t>(header.payload_bytes, receive.bytes));
  if (header.envelope.tag == 1)
    endpoint_.processes().release(header.envelope.source, header.payload_bytes);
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
  if (endpoint_.thread_of(source) ||
      for_collectives(message.header.envelope.context) == for_collectives(private_world_context))
    return;
  auto rts = read_unaligned<Rts>(message.payload());
  if (rts.ahead_tag < 0) return;
  receive_aside(source, rts, nullptr).detach();
  rts.ahead_tag = thrown_away;
  std::memcpy(message.payload(), &rts, sizeof(rts));
}

}  // namespace weft::detail
