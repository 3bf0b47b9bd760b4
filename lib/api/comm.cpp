#include <memory>
#include <span>
#include <utility>

#include <weft/comm.hpp>

#include "lib/coll/run/joining.hpp"
#include "lib/coll/run/splitting.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/team/guest_team.hpp"

namespace weft {
namespace {

using detail::Call;
using detail::Communicator;
using detail::MessageAccess;
using detail::WorldRank;

WorldRank world_rank_in(const Comm& comm, const char* name, int rank) {
  const Communicator& communicator = MessageAccess::open(comm, {name});
  check_rank(communicator, {name}, "rank", rank);
  return communicator.world_rank(rank);
}

}  // namespace

Comm::~Comm() {
  if (communicator_ != nullptr && !communicator_->endpoint().process().is_abandoned())
    communicator_->release();
}

int Comm::process_of(int rank) const {
  const WorldRank member = world_rank_in(*this, "process_of", rank);
  if (detail::ranks_are_programs) return number(member);
  return number(communicator_->endpoint().process().shape().process_of(member));
}

int Comm::thread_of(int rank) const {
  const WorldRank member = world_rank_in(*this, "thread_of", rank);
  if (detail::ranks_are_programs) return 0;
  return number(communicator_->endpoint().process().shape().thread_of(member));
}

Runner& Comm::runner() const {
  return MessageAccess::open(*this, {"runner"}).endpoint().devices().runner();
}

Comm Comm::split(int color, int key, CallSite site) const {
  const Call call{"split", site};
  return detail::split(MessageAccess::open(*this, call), call, color, key);
}

Comm Comm::dup(CallSite site) const {
  const Call call{"dup", site};
  return duplicate(MessageAccess::open(*this, call), call);
}

Comm Comm::process_local(CallSite site) const {
  const Call call{"process_local", site};
  Communicator& parent = MessageAccess::open(*this, call);
  return detail::ranks_are_programs ? communicator_of_one(parent.endpoint())
                                    : split_by_process(parent, call);
}

Comm Comm::node_local(CallSite site) const {
  const Call call{"node_local", site};
  Communicator& parent = MessageAccess::open(*this, call);
  const detail::ProcessState& process = parent.endpoint().process();
  return detail::split(parent, call, process.shape().node(process.id()), 0);
}

Batch::Batch(const Comm& comm) : communicator_(&MessageAccess::open(comm, {"Batch"})) {
  communicator_->endpoint().refuse_if_ended({"Batch"});
  communicator_->retain();
  communicator_->endpoint().processes().begin_batch();
}

Batch::~Batch() {
  detail::Endpoint& endpoint = communicator_->endpoint();
  if (endpoint.process().is_abandoned()) return;
  try {
    if (!endpoint.process().has_ended()) endpoint.processes().end_batch();
  } catch (...) {
    endpoint.fail_with_current_exception();
  }
  communicator_->release();
}

void Batch::flush() {
  communicator_->endpoint().refuse_if_ended({"Batch::flush"});
  communicator_->endpoint().processes().flush();
}

}  // namespace weft
