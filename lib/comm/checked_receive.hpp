#pragma once

#include "lib/comm/misuse.hpp"

namespace weft::detail {

/// Calls `start()`, which starts a receive into `data`, and tells whatever observes the rank.
template <class Start>
Operation& checked_receive(Communicator& communicator, const Call& call, const Buffer& data,
                           Start start) {
  Endpoint& endpoint = communicator.endpoint();
  if (!endpoint.observed()) return start();
  check_receive_buffer(communicator, call, data);
  Operation& receive = start();
  receive.call = call;
  endpoint.hooks().reserve_buffer(receive);
  endpoint.hooks().begin_receive(receive);
  return receive;
}

}  // namespace weft::detail
