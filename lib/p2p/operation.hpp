#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/event.hpp>
#include <weft/run_queue.hpp>

#include "lib/util/list.hpp"
#include "lib/wire/header.hpp"

namespace weft::detail {

class Communicator;
class Endpoint;
struct SendDescriptor;

/// A call of the public API, for errors and reports.
struct Call {
  Call() = default;
  Call(const char* function, const CallSite& where = {"", 0})
      : name(function), site{where.file, where.line} {}
  // Field by field, for the reason given at `write_header`.
  Call(const Call& other) : Call(other.name, other.site) {}
  Call& operator=(const Call& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    name = other.name;
    site.file = other.site.file;
    site.line = other.site.line;
    return *this;
  }

  const char* name;
  CallSite site;
};

/// How a buffer is ordered against a device. Host memory that can be used at once has none.
struct DeviceSide {
  bool in_device_memory = false;
  Event ready;     ///< The buffer must not be touched before this.
  RunQueue queue;  ///< Empty without `on`.
  Event finished;  ///< The queue waits for this when the operation is reported complete.

  void order_queue() {
    if (queue && finished) queue.wait(finished);
  }
};

/// What the starter of a send does next.
enum class Awaited : std::uint8_t {
  now,      ///< It waits for it, so the transport will get calls.
  later,    ///< It may compute first, but leaves the buffer alone until the send is complete.
  perhaps,  ///< It may also drop it.
};

/// The state behind a request. Only its rank touches it.
///
/// A receive is linked in the matcher until it is matched, and a send among the rank's announced
/// sends until it is known to be matched.
struct Operation : Link<> {
  enum class Type : std::uint8_t { send, receive, collective };

  /// The second group of fields is left to those who use it.
  Operation(Endpoint& owner, Type what) : rank(&owner), type(what) {}

  Endpoint* endpoint;
  Type type;
  bool done = false;
  bool detached : 1 = false;      ///< No request refers to it, so completing it frees it.
  bool owns_data : 1 = false;     ///< The buffer is the rank's copy of an abandoned send.
  bool checked : 1 = false;       ///< A receive that the checker or the observer knows of.
  bool is_ahead : 1 = false;      ///< A send whose data the transport has, matched or not.
  bool lacks_credit : 1 = false;  ///< A send that would have been eager, given the credit.
  bool is_buffered : 1 = false;   ///< Such a send whose data has left, and whose CTS is to come.
  bool watched : 1 = false;       ///< A `RequestWatch` must hear when it is done.
  std::uint8_t spare : 1 = 0;     ///< With the whole byte set, it need not be read first.
  bool indexed = false;           ///< The matcher's.
  TypeCode element_type = TypeCode::bytes;
  TypeCode message_type = TypeCode::bytes;
  DeviceSide* device = nullptr;          ///< Owned.
  SendDescriptor* descriptor = nullptr;  ///< Owned. Only an announced send to a thread has one.
  Communicator* communicator = nullptr;  ///< Counted. Null for the library's own messages.
  std::int64_t bytes = 0;
  std::int64_t message_bytes = 0;

  std::byte* data;
  /// A receive's wish, and after matching the message's own. A send's names its destination.
  Envelope envelope;

  union {
    std::uint64_t order;  ///< A receive's, for the matcher.
    int ahead_tag;        ///< The data tag that a send which is ahead must give back, if any.
  };
  Call call;  ///< Set with `communicator`.
};
static_assert(sizeof(Operation) <= 128, "it should take two lines of the pool");

}  // namespace weft::detail
