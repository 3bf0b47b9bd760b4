// The sender's side of the rendezvous between processes.

#include <cassert>
#include "lib/p2p/messages.hpp"
#include "lib/p2p/pipeline.hpp"
#include "lib/p2p/rendezvous.hpp"

namespace weft::detail {

namespace {

// A receiver that has to stage a message that was sent ahead takes it in one piece. So in a job
// with devices, only this many chunks go ahead, and longer messages are pipelined.
constexpr std::int64_t most_chunks_ahead = 8;

}  // namespace

std::optional<int> Rendezvous::tag_to_go_ahead(const Operation& send) {
  const Settings& settings = endpoint_.settings();
  const bool may_be_staged = endpoint_.devices().asynchronous() || settings.others_have_devices;
  const std::int64_t most_bytes =
      may_be_staged ? most_chunks_ahead * settings.staging_chunk_bytes : max_piece_bytes;
  // Dropping a send that is ahead waits for the other process. A standard send within the eager
  // limit must never do that, and a device's comes here however short it is.
  const std::int64_t least_bytes =
      send.device != nullptr ? remote_eager_limit_bytes : short_message_bytes;
  if ((is_staged(endpoint_, send) && !transport_takes_gaps(endpoint_, send.device)) ||
      send.lacks_credit || send.bytes <= least_bytes || send.bytes > most_bytes ||
      endpoint_.processes().account(send.envelope.source).sent_ahead >= most_sent_ahead) {
    return std::nullopt;
  }
  return sending_tags_.allocate();
}

void Rendezvous::send(const Envelope& envelope, Operation& send) {
  const std::optional<int> tag = tag_to_go_ahead(send);
  const Rts rts{&send, send.bytes, tag ? send.bytes : preferred_piece_bytes(endpoint_, send),
                send.lacks_credit ? data_deferred : tag.value_or(not_sent_ahead)};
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
  assert(account.sent_ahead < most_sent_ahead || send.owns_data);
  send.is_ahead = true;
  ++account.sent_ahead;
  ++links.counts().unmatched_ahead;
  if (send.device != nullptr) {
    send.awaits_queue = true;
    co_await endpoint_.devices().passed(send.device->ready);
    send.awaits_queue = false;
  }
  std::optional<TransportRequest> request = links.hold(
      start_whole(StridedPiece::Role::send_synchronously, send, send.ahead_tag, send.bytes));
  // MPI copies in a test, which would hold up the start of the rank's other transfers.
  co_await endpoint_.next_pass();
  co_await links.finished(request);
  --account.sent_ahead;
  if (send.ahead_tag != not_sent_ahead) sending_tags_.free(send.ahead_tag);
  send.unlink();
  complete(send);
}

// MPI cannot cancel a send, so the program's buffer stays in use until some receive takes it. This
// sends a copy after the message, on the same tag, and asks the receiving process to receive one of
// the two into scratch memory. It does not matter which, so there is no race with a rank that is
// matching the message at that moment.
void Rendezvous::recall(Operation& send) {
  // The copy frees the tag, so it must be the second of the two.
  if (send.awaits_queue)
    endpoint_.wait_for_outside({"~Request"}, [&] { return !send.awaits_queue; });
  if (send.done) return;
  Operation& copy = new_operation(endpoint_, Operation::Type::send);
  copy.envelope = send.envelope;
  copy.data = static_cast<std::byte*>(endpoint_.pool().allocate(send.bytes));
  copy.bytes = send.bytes;
  copy.detached = true;
  copy.owns_data = true;
  // This progresses nothing, so the send cannot complete and free its tag meanwhile.
  endpoint_.devices().read_back(copy.data, send);
  copy.ahead_tag = std::exchange(send.ahead_tag, not_sent_ahead);
  const Rts rts{nullptr, copy.bytes, copy.bytes, copy.ahead_tag};
  endpoint_.processes().send_control(
      copy.envelope.source, make_header({{}, endpoint_.world_rank(), 0}, Kind::recall, sizeof(rts)),
      &rts);
  endpoint_.unmatched_sends().push_back(copy);
  send_ahead(copy).detach();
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
    send_deferred(send, true).detach();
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
    send_deferred(send, false).detach();
  } else {
    send_after_cts(send, cts).detach();
  }
}

Task Rendezvous::send_deferred(Operation& send, bool on_credit) {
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

Task Rendezvous::send_after_cts(Operation& send, Cts cts) {
  ProcessLinks& links = endpoint_.processes();
  const bool is_direct = send.device == nullptr ||
                         (cts.bytes == send.bytes && transport_takes_gaps(endpoint_, send.device));
  if (!is_direct || cts.bytes > cts.piece_bytes) {
    co_await send_staged(send, cts);
  } else if (cts.bytes > 0) {
    std::optional<TransportRequest> request = links.hold(
        start_whole(StridedPiece::Role::send, send, static_cast<int>(cts.data_tag), cts.bytes));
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
  // Each turn starts to stage one piece, and then sends one. A device takes a turn over its copy.
  const std::int64_t lag = is_on_device(send.device) ? 1 : 0;
  for (std::int64_t piece = 0; piece < pieces + lag; ++piece) {
    if (piece < pieces) {
      Pipeline::Stage& stage = pipeline.stage(piece);
      co_await links.finished(stage.request);
      if (pipeline.staged()) pipeline.copy_to_wire(piece);
    }
    if (piece >= lag) {
      Pipeline::Stage& stage = pipeline.stage(piece - lag);
      co_await devices.passed(stage.copied);
      stage.request = links.hold(links.transport().send_data(process_of(send.envelope.source),
                                                             static_cast<int>(cts.data_tag),
                                                             pipeline.on_wire(piece - lag)));
    }
  }
  for (std::int64_t i = 0; i < Pipeline::depth; ++i)
    co_await links.finished(pipeline.stage(i).request);
}

}  // namespace weft::detail
