#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <thread>

#include "lib/p2p/operation.hpp"
#include "lib/util/bytes.hpp"

// The checking mode. Each check is reached through one test of a flag, so it costs nothing when
// off.
namespace weft::detail {

/// What one rank checks by itself.
class Checker {
 public:
  explicit Checker(Endpoint& endpoint) : endpoint_(endpoint) {}

  /// Around each call, which may nest. A second thread in the rank ends the job.
  void enter(const Call& call);
  void leave();

  /// The pending receive whose buffer overlaps this one, if any.
  [[nodiscard]] const Operation* find_overlapping(const Buffer& buffer) const;
  void add_pending(const Operation& receive);
  void remove_pending(const Operation& receive);

 private:
  Endpoint& endpoint_;
  std::atomic<std::thread::id> user_{};
  int depth_ = 0;
  std::map<const std::byte*, const Operation*> pending_;  ///< By where their buffers start.
  std::set<const Operation*> strided_;  ///< The pending receives with gaps, which may interleave.
};

}  // namespace weft::detail
