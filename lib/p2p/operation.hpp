#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <weft/array.hpp>
#include <weft/event.hpp>
#include <weft/run_queue.hpp>

#include "lib/p2p/call.hpp"
#include "lib/util/list.hpp"
#include "lib/wire/header.hpp"
#include "runtime/interface/layouts.hpp"

namespace weft::detail {

class CommunicatorBase;
class Endpoint;
struct SendDescriptor;
struct WaitForEdges;

/// How a buffer is ordered against a device, and where its gaps are. Contiguous host memory that
/// can be used at once has none, so one test keeps all other buffers off the fast paths.
struct DeviceSide {
  bool in_device_memory = false;
  Event ready;     ///< The buffer must not be touched before this.
  RunQueue queue;  ///< Empty without `on`.
  Event finished;  ///< The queue waits for this when the operation is reported complete.
  std::optional<Layout> layout{};  ///< Unset if the buffer is contiguous.
  /// A send's data without its gaps, for a sibling on another device, and the queue that owns it.
  Array<std::byte> packed{};
  RunQueue packing_queue{};

  void order_queue() {
    if (queue && finished) queue.wait(finished);
  }
};

/// These two take the null side of a plain buffer too.
inline const Layout* layout_in(const DeviceSide* side) {
  return side != nullptr && side->layout ? &*side->layout : nullptr;
}
inline bool is_on_device(const DeviceSide* side) {
  return side != nullptr && side->in_device_memory;
}

/// What the starter of a send does next.
enum class Awaited : std::uint8_t {
  now,      ///< It waits for it, so the transport will get calls.
  later,    ///< It may compute first, but leaves the buffer alone until the send is complete.
  perhaps,  ///< It may also drop it.
};

/// The steps of a nonblocking collective, as a wait for its request sees them.
class Schedule {
 public:
  /// Lists the ranks that hold it up.
  virtual void list_edges(WaitForEdges& edges) = 0;
  /// Has every pass of progress check it, however many others are pending.
  virtual void attend() = 0;

 protected:
  ~Schedule() = default;
};

/// The state behind a request. Only its rank touches it.
///
/// A receive is linked in the matcher until it is matched, and a send among the rank's unmatched
/// sends until it is known to be matched.
struct Operation : Link<> {
  enum class Type : std::uint8_t { send, receive, collective };

  /// `data` and the fields after it are left unset, for the caller to fill in as needed.
  Operation(Endpoint& owner, Type what) : endpoint(&owner), type(what) {}

  [[nodiscard]] LayoutPosition start() const { return {data, layout_in(device)}; }

  Endpoint* endpoint;
  Type type;
  bool done = false;
  bool detached : 1 = false;      ///< No request refers to it, so completing it frees it.
  bool owns_data : 1 = false;     ///< The buffer is the rank's copy of a packed or abandoned send.
  bool checked : 1 = false;       ///< A receive that the checker or the observer knows of.
  bool is_ahead : 1 = false;      ///< A send whose data goes without a CTS, matched or not.
  bool awaits_queue : 1 = false;  ///< Such a send whose data is not ready for the transport yet.
  bool lacks_credit : 1 = false;  ///< A send that would have been eager, given the credit.
  bool is_buffered : 1 = false;   ///< Such a send whose data has left, and whose CTS is to come.
  bool watched : 1 = false;       ///< A `RequestWatch` must hear when it is done.
  bool indexed = false;           ///< The matcher's.
  TypeCode element_type = TypeCode::bytes;
  TypeCode message_type = TypeCode::bytes;
  DeviceSide* device = nullptr;              ///< Owned.
  SendDescriptor* descriptor = nullptr;      ///< Owned. For an RTS to a thread.
  CommunicatorBase* communicator = nullptr;  ///< Counted. Null for the library's own messages.
  std::int64_t bytes = 0;
  std::int64_t message_bytes = 0;

  std::byte* data;
  /// For a receive, the envelope that it wants, and after matching that of its message. For a send,
  /// `source` holds the destination.
  Envelope envelope;

  union {
    std::uint64_t order;  ///< A receive's, for the matcher.
    Schedule* schedule;   ///< A collective's, until it is done.
    int ahead_tag;        ///< The data tag that a send which is ahead must give back, if any.
  };
  Call call;  ///< Set with `communicator`.
};
static_assert(sizeof(Operation) <= 128, "it should take two lines of the pool");

}  // namespace weft::detail
