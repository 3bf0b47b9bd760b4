#include <algorithm>

#include <weft/stats.hpp>

#include "lib/comm/message_access.hpp"
#include "lib/inspect/observer.hpp"
#include "lib/inspect/stats_packing.hpp"
#include "lib/team/rank.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft {
namespace {

OperationStats row_named(const std::vector<OperationStats>& rows, std::string_view name) {
  const auto found = std::find_if(rows.begin(), rows.end(),
                                  [&](const OperationStats& row) { return row.name == name; });
  return found != rows.end() ? *found : OperationStats{std::string(name)};
}

detail::Observer& observer_of(const Comm& comm, const detail::Call& call) {
  const detail::Communicator& communicator = detail::MessageAccess::open(comm, call);
  detail::Observer* observer = detail::Rank::of(communicator.endpoint()).observer();
  if (observer == nullptr)
    misuse(communicator, call, "nothing is being counted: set Options.stats, or WEFT_STATS=1");
  return *observer;
}

}  // namespace

OperationStats Stats::operation(std::string_view name) const { return row_named(operations, name); }

OperationStats Stats::region(std::string_view name) const { return row_named(regions, name); }

Stats stats(const Comm& comm) { return observer_of(comm, {"stats"}).stats(); }

std::vector<Stats> allgather_stats(const Comm& comm, CallSite site) {
  detail::Observer& observer = observer_of(comm, {"allgather_stats", site});
  observer.pause();
  const std::string mine = detail::pack_stats(observer.stats());
  const std::vector<char> all =
      comm.allgatherv(std::vector<char>(mine.begin(), mine.end()), site).data;
  observer.resume();
  return detail::unpack_stats({all.data(), all.size()});
}

Region::Region(std::string_view name) : rank_(detail::Rank::current()) {
  if (rank_ == nullptr) return;
  if (detail::Observer* observer = rank_->observer()) observer->begin_region(name);
  if (rank_->devices().asynchronous())
    detail::begin_range(rank_->devices().runner(), std::string(name).c_str());
}

Region::~Region() {
  if (rank_ == nullptr) return;
  if (rank_->devices().asynchronous()) detail::end_range(rank_->devices().runner());
  if (detail::Observer* observer = rank_->observer()) observer->end_region();
}

}  // namespace weft
