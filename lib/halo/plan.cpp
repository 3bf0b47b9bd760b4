#include "lib/halo/plan.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "lib/coll/run/start.hpp"
#include "lib/comm/communicator.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/endpoint.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail::halo {
namespace {

const char* name_of_begin(ExchangeMode mode) {
  constexpr std::array names{"Exchange::begin", "Exchange::begin_accumulate",
                             "Exchange::begin_sum"};
  return names[static_cast<std::size_t>(mode)];
}

/// Empty if the fields fit. A view may merge the box's axes, and split an entry into several.
std::string fault_in_shapes(std::span<const Field> fields, const Plan::Box& box) {
  const auto [x, y, z] = box;
  for (std::size_t f = 0; f < fields.size(); ++f) {
    const std::int64_t width = fields[f].width;
    const std::int64_t row = width * x;
    for (const std::int64_t step : fields[f].steps) {
      if (step > 0 && width % step != 0 && step != row && step != row * y && step != row * y * z) {
        return fmt::format(
            "field {} is stored in rows or planes of {} elements, but the padded block is {} x {} "
            "x {} entries of width {}, with x varying fastest",
            f, step, x, y, z, width);
      }
    }
  }
  return {};
}

// No message has it, so the arrows of a plan's neighbour messages pair only with each other.
constexpr int halo_arrow_tag = -1;

void report_begin(const Communicator& communicator, const Route& route, const Round& round,
                  const Mover& mover) {
  Hooks& hooks = communicator.endpoint().hooks();
  for (const NeighbourMessage& message : route.out) {
    const WorldRank to = communicator.world_rank(message.rank);
    const std::int64_t bytes = message.count * round.entry_bytes;
    hooks.count_bytes(bytes, 0);
    hooks.count_traffic(to, bytes, mover.is_staged(message));
    hooks.mark_sent({communicator.context(), to, halo_arrow_tag});
  }
  for (const NeighbourMessage& message : route.in)
    hooks.count_bytes(0, message.count * round.entry_bytes);
}

void report_end(const Communicator& communicator, const Route& route) {
  Hooks& hooks = communicator.endpoint().hooks();
  for (const NeighbourMessage& message : route.in) {
    hooks.mark_received(
        {communicator.context(), communicator.world_rank(message.rank), halo_arrow_tag});
  }
}

}  // namespace

Plan::Plan(const Comm& comm, std::span<const Neighbour> neighbours, CallSite site)
    : comm_(comm.dup(site)),
      communicator_(MessageAccess::open(comm_, {"Exchange", site})),
      programs_context_(MessageAccess::open(comm, {"Exchange", site}).context()),
      endpoint_(communicator_.endpoint()),
      links_(agree_on_lists(comm_, neighbours, site)),
      mover_(endpoint_.devices(), round_),
      local_(mover_, round_, links_.links.size()),
      remote_(endpoint_, communicator_.context(), mover_, round_, links_.links.size()) {
  round_.number = endpoint_.settings().counter_start % RemoteNeighbours::rounds_with_own_tags;
  connect(site);
}

void Plan::connect(CallSite site) {
  const std::vector<NeighbourLists>& links = links_.links;
  const ProcessState& process = endpoint_.process();
  std::vector<std::shared_ptr<OfferChannel>> channels(links.size());
  // Neighbours in one process tell each other the addresses of their `shared_ptr`s.
  std::vector<std::uintptr_t> mine(links.size());
  std::vector<std::uintptr_t> theirs(links.size());
  std::vector<Request> requests;
  for (std::size_t i = 0; i < links.size(); ++i) {
    const WorldRank peer = communicator_.world_rank(links[i].rank);
    if (!process.thread_of(peer)) {
      remote_.connect(i, peer);
      continue;
    }
    channels[i] = std::make_shared<OfferChannel>();
    mine[i] = reinterpret_cast<std::uintptr_t>(&channels[i]);
    requests.push_back(comm_.irecv(theirs[i], links[i].rank, {}, site));
    requests.push_back(comm_.isend(mine[i], links[i].rank, {}, site));
  }
  wait_all(requests, site);

  for (std::size_t i = 0; i < links.size(); ++i) {
    const auto thread = process.thread_of(communicator_.world_rank(links[i].rank));
    is_remote_.push_back(!thread);
    if (!thread) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the ranks share an address space.
    const auto& in = *reinterpret_cast<const std::shared_ptr<OfferChannel>*>(theirs[i]);
    local_.connect(i, channels[i], in, process.mailbox(*thread).doorbell);
  }
  meet_in_process(CollectiveCommunicator::of(communicator_),
                  {"Exchange", site});  // The neighbours have read `channels`.
}

Plan::~Plan() {
  if (route_ != nullptr) wait_for_round({"~Exchange"});
  mover_.close();  // Its kernels use the routes' lists, and blocks that the channels own.
}

void Plan::wait_for_round(const Call& call) {
  endpoint_.wait_until(
      call, [&] { return task_.done(); },
      [&](WaitForEdges& edges) {
        for (const NeighbourMessage& message : route_->in) {
          if (message.arrival == Arrival::awaited)
            edges.add_partner(programs_context_, communicator_.world_rank(message.rank));
        }
      });
}

void Plan::begin(ExchangeMode mode, RunQueue* queue, std::span<const Field> fields) {
  const Call call{name_of_begin(mode)};
  const CallScope scope(&endpoint_, call);
  if (route_ != nullptr) misuse(communicator_, call, "the previous exchange has not ended");
  if (queue != nullptr) check_queue(communicator_, call, *queue);
  std::string fault = round_.describe(mode, fields, links_, mover_.asynchronous_runner());
  if (fault.empty() && box_) fault = fault_in_shapes(fields, *box_);
  if (!fault.empty()) misuse(communicator_, call, "{}", fault);

  std::unique_ptr<Route>& route = routes_[static_cast<std::size_t>(mode)];
  if (!route) route = std::make_unique<Route>(links_, is_remote_, comm_.rank(), mode);
  mover_.start(*route, queue);
  strided_.substitute(fields, *route, links_.entries);
  if (round_.on_device) {
    if (strided_.any()) strided_.load();
    local_.pack_on_device(*route);
    mover_.launch_packing();
    if (queue != nullptr) queue_ = share(*queue);
  }
  ++round_.number;
  route_ = route.get();
  offered_ = false;
  if (endpoint_.observed()) report_begin(communicator_, *route_, round_, mover_);
  task_ = drive();
}

Task Plan::drive() {
  if (strided_.any() && !round_.on_device) {
    co_await endpoint_.until([this] { return mover_.host_is_ready(); });
    strided_.load();
  }
  remote_.start(*route_);
  co_await endpoint_.until([this] { return advance(); });
  co_await endpoint_.until([this] { return mover_.finish(); });
  if (strided_.any()) {
    strided_.store();
    if (round_.on_device) mover_.extend_finish();
  }
  if (round_.on_device) local_.release_blocks(*route_);
}

bool Plan::advance() {
  if (!round_.on_device && !mover_.host_is_ready()) return false;
  if (!offered_) local_.offer(*route_);
  offered_ = true;
  const bool remote_done = remote_.poll(*route_);
  return local_.poll(*route_) && remote_done;
}

bool Plan::test() {
  const Call call{"Exchange::test"};
  const CallScope scope(&endpoint_, call);
  if (route_ == nullptr) misuse(communicator_, call, "no exchange has begun");
  if (task_.done()) {
    endpoint_.progress();
  } else {
    endpoint_.poll();
  }
  return task_.done();
}

void Plan::end(CallSite site) {
  const Call call{"Exchange::end", site};
  const CallScope scope(&endpoint_, call);
  if (route_ == nullptr) misuse(communicator_, call, "no exchange has begun");
  if (task_.done()) endpoint_.progress_if_busy();
  wait_for_round(call);
  if (endpoint_.observed()) report_end(communicator_, *route_);
  route_ = nullptr;
  if (queue_) {
    RunQueue(std::move(queue_)).wait(mover_.finished());
  } else if (round_.on_device) {
    endpoint_.wait_for_outside(call, [&] { return mover_.finished().test(); });
  }
  if (round_.disagreeing_rank != no_rank) {
    misuse(communicator_, call, "rank {} began it in another mode, or with other types or widths",
           round_.disagreeing_rank);
  }
}

}  // namespace weft::detail::halo
