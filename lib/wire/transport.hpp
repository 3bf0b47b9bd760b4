#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>

#include "lib/job/shape.hpp"

namespace weft::detail {

struct Layout;

/// The longest payload that crosses a lane, and the longest packet, which adds a frame header.
inline constexpr std::int64_t remote_eager_limit_bytes = std::int64_t{32} << 10;
inline constexpr std::int64_t max_packet_bytes = remote_eager_limit_bytes + 64;
static_assert(remote_eager_limit_bytes <= UINT16_MAX,
              "a header holds a payload's length in 16 bits");
/// Past about this, Open MPI's shared memory starts a handshake of its own. So a longer packet may
/// need more calls from its sender before it arrives.
inline constexpr std::int64_t short_message_bytes = 4000;
/// The longest single rendezvous send. It keeps counts within an `int`.
inline constexpr std::int64_t max_piece_bytes = std::int64_t{1} << 30;

/// What travels beside a packet's bytes. A bare packet is one message on the world communicator,
/// with its whole envelope here. A framed packet describes itself, and leaves these fields zero.
struct Label {
  bool framed = true;
  ThreadIndex source{};
  ThreadIndex destination{};
  int tag = 0;
  /// A bare message of the world's collectives. `tag` is its signature, and below `max_bare_tag`.
  bool collective = false;

  friend bool operator==(const Label&, const Label&) = default;
};

struct Packet {
  ProcessId source;
  Label label;
  std::span<const std::byte> bytes;
};

/// An unfinished send or rendezvous receive. Its buffer is in use until `Transport::test` says
/// otherwise.
enum class TransportRequest : std::uintptr_t { none = 0 };

struct TransportLimits {
  /// The same in every process.
  int lanes = 1;
  /// The same in every process; negative if no message can be bare.
  int max_bare_tag = -1;
  /// The same in every process, and at least twice the threads of any.
  int max_data_tag = 32767;
  /// Whether rendezvous calls may be given device memory. Processes may differ.
  bool accepts_device_memory = false;
  /// Whether it has `start_strided`. Processes may differ.
  bool accepts_layouts = false;
};

/// A rendezvous piece that is all of a host buffer with gaps. The other side may have any layout.
struct StridedPiece {
  enum class Role : std::uint8_t { send, send_synchronously, receive };

  Role role;
  ProcessId peer;
  int tag;
  std::byte* first;
  const Layout& layout;  ///< It has no list, and is needed only during the call.
};

/// Moves bytes between processes. It does none of the user's matching, and no call blocks on a
/// peer. Any thread may make any call, but on each lane only one at a time sends, and one receives.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual TransportLimits limits() const = 0;

  /// Sends at most `max_packet_bytes` of host memory. Packets for one process on one lane arrive in
  /// order. Returns `TransportRequest::none` if the send is already complete; otherwise it
  /// completes at the latest when the peer receives from that lane. Unless it is `attended`, the
  /// caller may stay away for long, and that must not hold up the packets of other processes.
  virtual TransportRequest send(ProcessId to, int lane, const Label& label,
                                std::span<const std::byte> bytes, bool attended) = 0;
  /// The lane's next packet, if there is one. Its bytes last until the next call for that lane.
  virtual std::optional<Packet> receive(int lane) = 0;

  /// Rendezvous pieces match by process and tag, in order. A send is no longer than its receive,
  /// which has at most `max_piece_bytes`. Either may come first.
  virtual TransportRequest send_data(ProcessId to, int tag, std::span<const std::byte> bytes) = 0;
  virtual TransportRequest receive_data(ProcessId from, int tag, std::span<std::byte> bytes) = 0;
  /// A `send_data` that does not complete before its receive is posted.
  virtual TransportRequest send_data_synchronously(ProcessId to, int tag,
                                                   std::span<const std::byte> bytes) = 0;
  /// As those three.
  virtual TransportRequest start_strided(const StridedPiece& /*piece*/) {
    throw std::logic_error("this transport takes no layouts");
  }

  /// Returns true once, which spends the transport request.
  virtual bool test(TransportRequest request) = 0;

  /// True while another thread has the transport to itself, so that polls and tests see nothing.
  [[nodiscard]] virtual bool is_taken() { return false; }

  /// Called by one thread, after this process's last send has completed, and again and again, while
  /// it keeps receiving from every lane. True once every process has called it and every packet for
  /// this one has been received.
  virtual bool close() = 0;
  /// Collective and blocking, after `close`. The lowest process whose count is not zero gets the
  /// sum of all counts, and the others get zero. By default, each process stands alone.
  virtual std::int64_t sum_at_first_contributor(std::int64_t count) { return count; }
  /// The last call. The destructor may come after the job has ended.
  virtual void disconnect() noexcept {}

  /// Ends every process of the job.
  [[noreturn]] virtual void abort(int code) noexcept = 0;
};

}  // namespace weft::detail
