#pragma once

#include "lib/p2p/endpoint.hpp"

namespace weft::detail {

/// Spans a call of the public API, for whatever observes the rank. The fast paths have none, and
/// are not taken while anything does.
class CallScope {
 public:
  /// `rank` may be null.
  CallScope(Endpoint* endpoint, const Call& call)
      : endpoint_(endpoint != nullptr && endpoint->observed() ? endpoint : nullptr) {
    if (endpoint_ != nullptr) endpoint_->begin_call(call);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() {
    if (endpoint_ != nullptr) endpoint_->hooks().end_call();
  }

 private:
  Endpoint* endpoint_;
};

}  // namespace weft::detail
