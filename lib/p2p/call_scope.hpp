#pragma once

#include "lib/p2p/endpoint.hpp"

namespace weft::detail {

/// Spans a call of the public API, for whatever observes the rank. The shortcuts have none, and are
/// not taken while anything does.
class CallScope {
 public:
  /// `rank` may be null.
  CallScope(Rank* rank, const Call& call)
      : rank_(rank != nullptr && rank->observed() ? rank : nullptr) {
    if (rank_ != nullptr) rank_->begin_call(call);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() {
    if (rank_ != nullptr) rank_->end_call();
  }

 private:
  Rank* rank_;
};

}  // namespace weft::detail
