// The nonblocking consensus of Hoefler, Siebert and Lumsdaine (2010): a rank joins a barrier once
// its synchronous sends are matched, and receives until the barrier completes.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <weft/sparse_exchange.hpp>

#include "lib/coll/core/collective_communicator.hpp"
#include "lib/comm/completion.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {
void exchange_parcels(const Comm& comm, std::span<const Parcel> parcels, const ParcelSink& sink,
                      CallSite site) {
  const Call call{"sparse_exchange", site};
  Communicator& communicator = MessageAccess::open(comm, call);
  for (const Parcel& parcel : parcels) {
    if (parcel.destination != no_rank) {
      check_rank(communicator, call, "destination", parcel.destination);
    }
  }
  Endpoint& endpoint = communicator.endpoint();
  const CallScope scope(&endpoint, call);
  // The barrier keeps ranks within one call of each other, so two tags keep the calls apart. No
  // collective uses these two.
  const Envelope wanted{for_collectives(communicator.context()), any_world_rank,
                        std::numeric_limits<int>::max() -
                            (CollectiveCommunicator::of(communicator).flip_sparse_phase() ? 1 : 0)};

  std::vector<Request> sends;
  for (const Parcel& parcel : parcels) {
    if (parcel.destination == no_rank || parcel.data.bytes == 0) continue;
    const Outgoing message{wanted.context,
                           communicator.world_rank(parcel.destination),
                           wanted.tag,
                           parcel.data,
                           {},
                           SendMode::synchronous,
                           Awaited::perhaps};
    if (endpoint.observed())
      report_send(endpoint, {message.context, message.to, message.tag}, parcel.data);
    sends.push_back(MessageAccess::make_request(communicator, call, start_send(endpoint, message)));
  }

  std::vector<Request> receives;
  std::optional<Request> barrier;
  std::size_t sent = 0;
  int odd_sender = no_rank;
  while (!barrier || !is_done(*barrier)) {
    UnexpectedMessage* message = nullptr;
    endpoint.expect_remote(1);
    endpoint.wait_until(
        call,
        [&] {
          while (sent < sends.size() && is_done(sends[sent])) ++sent;
          message = endpoint.matcher().find_message(wanted);
          return message != nullptr || (barrier ? is_done(*barrier) : sent == sends.size());
        },
        [&](WaitForEdges& edges) {
          const Request& awaited = barrier ? *barrier : sends[sent];
          edges.add(*MessageAccess::operation(awaited));
        });
    endpoint.expect_remote(-1);
    if (message == nullptr) {
      if (!barrier) barrier = comm.ibarrier(site);
      continue;
    }
    const int source = communicator.rank_of(message->header.envelope.source);
    const std::int64_t bytes = message_bytes(message->header, message->payload());
    if (bytes % sink.element_bytes != 0) odd_sender = source;
    const Buffer room = sink.room(sink.received, source, divide_up(bytes, sink.element_bytes));
    endpoint.matcher().hold(*message);
    Operation& receive = start_receive(endpoint, *message, room, {});
    if (endpoint.observed()) endpoint.hooks().begin_receive(receive);
    receives.push_back(MessageAccess::make_request(communicator, call, &receive));
  }
  barrier->wait(site);
  wait_all(sends, site);
  wait_all(receives, site);
  if (odd_sender != no_rank) {
    misuse(communicator, call, "rank {} sent another element type than this rank's, of {} bytes",
           odd_sender, sink.element_bytes);
  }
}

}  // namespace weft::detail
