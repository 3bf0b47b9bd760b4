#include <weft/error.hpp>
#include <weft/exchange.hpp>

#include "lib/comm/message_access.hpp"
#include "lib/halo/directory.hpp"
#include "lib/halo/plan.hpp"
#include "lib/p2p/call_scope.hpp"

namespace weft {
namespace {

/// The messages that build a plan count as one call.
detail::CallScope building_plan(const Comm& comm, CallSite site) {
  const detail::Call call{"Exchange", site};
  return {&detail::MessageAccess::open(comm, call).endpoint(), call};
}

}  // namespace

Exchange::Exchange() = default;
Exchange::Exchange(Exchange&&) noexcept = default;
Exchange& Exchange::operator=(Exchange&&) noexcept = default;

Exchange::~Exchange() {
  // Its rank may be running it on another thread, or in the parent of this process.
  if (plan_ && plan_->endpoint().process().is_abandoned()) [[maybe_unused]]
    const detail::halo::Plan* in_use = plan_.release();
}

Exchange::Exchange(const Comm& comm, const std::vector<Neighbour>& neighbours, CallSite site) {
  const detail::CallScope scope = building_plan(comm, site);
  plan_ = std::make_unique<detail::halo::Plan>(comm, neighbours, site);
}

Exchange Exchange::from_ids(const Comm& comm, const detail::Integers& owned,
                            const detail::Integers& needed, CallSite site) {
  const detail::CallScope scope = building_plan(comm, site);
  return {comm, detail::halo::find_owners(comm, owned.span(), needed.span(), site), site};
}

Exchange Exchange::from_shared_ids(const Comm& comm, const detail::Integers& ids, CallSite site) {
  const detail::CallScope scope = building_plan(comm, site);
  return {comm, detail::halo::find_sharers(comm, ids.span(), site), site};
}

void Exchange::start(Mode mode, RunQueue* queue, std::initializer_list<detail::Field> fields) {
  if (!plan_) throw UsageError("Exchange::begin: the plan is empty");
  plan_->begin(mode, queue, fields);
}

bool Exchange::test() {
  if (!plan_) throw UsageError("Exchange::test: the plan is empty");
  return plan_->test();
}

void Exchange::end(CallSite site) {
  if (!plan_) throw UsageError("Exchange::end: the plan is empty");
  plan_->end(site);
}

}  // namespace weft
