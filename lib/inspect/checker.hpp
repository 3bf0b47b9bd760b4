#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <string>
#include <thread>

#include "lib/p2p/operation.hpp"
#include "lib/util/task.hpp"

// The checking mode. Each check is reached through one test of a flag, so it costs nothing when
// off.
namespace weft::detail {

class Collective;

/// What one rank checks by itself.
class Checker {
 public:
  explicit Checker(Endpoint& endpoint) : endpoint_(endpoint) {}

  /// Around each call, which may nest. A second thread in the rank ends the job.
  void enter(const Call& call);
  void leave();

  /// Throws if a new receive's buffer overlaps that of one that is pending.
  void check_receive_buffer(const Communicator& communicator, const Call& call,
                            const Buffer& data) const;
  void add_pending(const Operation& receive);
  void remove_pending(const Operation& receive);

 private:
  Endpoint& endpoint_;
  std::atomic<std::thread::id> user_{};
  int depth_ = 0;
  std::map<const std::byte*, const Operation*> pending_;  ///< By where their buffers start.
};

/// Whether the message that a receive has got was sent with another element type.
[[nodiscard]] bool types_conflict(const Operation& receive);
/// Throws if so.
void check_element_type(const Communicator& communicator, const Call& call,
                        const Operation& receive, int source);

/// Has all ranks compare their calls, and ends the job if they differ.
Task check_collective(Collective& c);

/// Such as "8-byte floats".
std::string name_of(TypeCode type);

}  // namespace weft::detail
