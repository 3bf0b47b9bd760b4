#include <weft/detail/point_to_point.hpp>

#include "lib/comm/message_access.hpp"
#include "lib/comm/probing.hpp"

namespace weft::detail {

Status PointToPoint::probe(int source, Tag tag, CallSite site) const {
  const Call call{"probe", site};
  return wait_for_message(MessageAccess::open(*this, call), call, source, tag).status;
}

std::optional<Status> PointToPoint::iprobe(int source, Tag tag, CallSite site) const {
  const Call call{"iprobe", site};
  const std::optional<Found> found =
      look_for(MessageAccess::open(*this, call), call, source, tag, Patience::look_once);
  if (!found) return std::nullopt;
  return found->status;
}

Message PointToPoint::mprobe(int source, Tag tag, CallSite site) const {
  const Call call{"mprobe", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  return take_message(communicator, wait_for_message(communicator, call, source, tag));
}

std::optional<Message> PointToPoint::improbe(int source, Tag tag, CallSite site) const {
  const Call call{"improbe", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const std::optional<Found> found = look_for(communicator, call, source, tag, Patience::look_once);
  if (!found) return std::nullopt;
  return take_message(communicator, *found);
}

Message PointToPoint::mprobe_elements(int source, Tag tag, std::int64_t element_bytes,
                                      CallSite site) const {
  const Call call{"recv_vector", site};
  Communicator& communicator = MessageAccess::open(*this, call);
  const Found found = wait_for_message(communicator, call, source, tag);
  if (found.status.bytes % element_bytes != 0) {
    misuse(communicator, call,
           "the message from rank {} has {} bytes, which is not a whole number of {}-byte elements",
           found.status.source, found.status.bytes, element_bytes);
  }
  return take_message(communicator, found);
}

}  // namespace weft::detail
