#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "lib/job/settings.hpp"
#include "lib/p2p/operation.hpp"
#include "lib/shm/mailbox.hpp"
#include "lib/shm/shared_copy.hpp"
#include "lib/util/task.hpp"

namespace weft::detail {

/// How thoroughly one pass of progress looks for work.
enum class Scan : std::uint8_t {
  likely,  ///< In constant time. Every source still has its turn within a bounded number of passes.
  all,
};

/// Whether another core would move several times as many bytes, in cache lines, as the runs hold.
inline bool has_short_runs(const Layout* layout) {
  return layout != nullptr &&
         layout->cell_bytes <
             2 * std::int64_t{cache_line_bytes} * std::max<std::int64_t>(layout->part_count, 1);
}

/// What the RTS of a send to another thread points to. The sender frees it on `Kind::fin`.
struct alignas(cache_line_bytes) SendDescriptor {
  explicit SendDescriptor(Operation& sending)
      : copy(sending.data),
        device_source(sending.device != nullptr ? sending.data : nullptr),
        device(sending.device),
        send(&sending) {}

  /// Copies a chunk for `copy`. So it reads the layouts only while the receiver waits for that
  /// chunk.
  [[nodiscard]] auto chunk_copier() const {
    return [this](std::byte* to, const std::byte* from, std::int64_t offset, std::int64_t bytes) {
      if (to_layout == nullptr && from_layout == nullptr) {
        SharedCopy::Contiguous{}(to, from, offset, bytes);
      } else {
        copy_on_host({to, to_layout, offset}, {from, from_layout, offset}, bytes);
      }
    };
  }

  SharedCopy copy;
  /// The receiver sets these with the plan of `copy`.
  const Layout* to_layout = nullptr;
  const Layout* from_layout = nullptr;
  /// `device` describes the source only if the receiver claims this very address.
  const std::byte* device_source;
  /// The receiver reads `in_device_memory`, `ready` and `layout`, and sets `finished`.
  DeviceSide* device;
  Operation* send;  ///< For the sender alone.
};

/// One rank's end of its channels to and from the threads of its process.
class ThreadLinks {
 public:
  explicit ThreadLinks(Endpoint& endpoint);

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }

  /// Returns false, and sends nothing, if the message is too long or the credits are spent.
  bool send_eager(ThreadIndex to, const Envelope& envelope, const Buffer& data);
  /// The same for at most `max_short_bytes`, if the channel is open and known to have room.
  bool send_short(ThreadIndex to, const Header& header, const std::byte* payload) {
    Outbound& link = outbound_[number(to)];
    const std::uint64_t charged =
        link.charged_bytes + header.payload_bytes + message_overhead_bytes;
    if (link.channel == nullptr || charged - link.released_bytes > credit_bytes_ ||
        header.payload_bytes > eager_limit_bytes_ ||
        !link.channel->ring.push_short(header, payload)) {
      return false;
    }
    link.charged_bytes = charged;
    link.doorbell->ring();
    return true;
  }
  /// Sends a message that needs no credits.
  void send_control(ThreadIndex to, const Header& header, const void* payload);
  /// Waits briefly for the sender's next message, and takes it if it is eager, is `wanted` and
  /// fits.
  std::optional<std::int64_t> receive_next(ThreadIndex from, const Envelope& wanted, Bytes room);
  void send_rts(ThreadIndex to, const Envelope& envelope, Operation& send);
  /// Gives the credits of a matched eager message back.
  void release(ThreadIndex from, std::int64_t bytes);
  /// Copies the data of a matched RTS, and answers with a FIN.
  void receive_data(ThreadIndex from, const Rts& rts, Operation& receive);
  void handle_control(const Header& header, const std::byte* payload);

  /// Has the next polls look at this sender first.
  void watch(ThreadIndex sender) {
    if (is_cold(sender)) promote(sender);
  }
  [[nodiscard]] bool is_cold(ThreadIndex sender) const {
    return inbound_[number(sender)].position >= hot_channels;
  }
  /// Returns whether anything arrived.
  bool poll(Scan scan);
  /// Trims all of the rank's rings, if that is due.
  void trim_rings(std::chrono::steady_clock::time_point now);

 private:
  /// This many channels are read on every poll, and one of the others in turn.
  static constexpr std::size_t hot_channels = 3;

  struct Outbound {
    Channel* channel = nullptr;
    Doorbell* doorbell = nullptr;
    std::uint64_t charged_bytes = 0;
    std::uint64_t released_bytes = 0;  ///< As last seen.
  };
  struct Inbound {
    Channel* channel = nullptr;
    std::size_t position = 0;  ///< In `polled_`.
  };

  Outbound& outbound(ThreadIndex to) {
    Outbound& link = outbound_[number(to)];
    if (link.channel == nullptr) open(to);
    return link;
  }
  [[gnu::noinline]] void open(ThreadIndex to);
  [[gnu::noinline]] void adopt_new_channels();
  [[gnu::noinline]] void promote(ThreadIndex sender);
  void signal(ThreadIndex to, Kind kind, void* token);
  [[nodiscard]] bool may_ask_for_help(ThreadIndex from, std::int64_t bytes) const;
  void copy_with_help(ThreadIndex from, SendDescriptor& descriptor);
  Task receive_on_host(ThreadIndex from, SendDescriptor& descriptor, const std::byte* source,
                       const DeviceSide* sender, Operation& receive);
  Task receive_on_device(ThreadIndex from, SendDescriptor& descriptor, const std::byte* source,
                         DeviceSide* sender, Operation& receive);

  Endpoint& endpoint_;
  Mailbox& mailbox_;
  std::int64_t eager_limit_bytes_;
  std::uint64_t credit_bytes_;
  std::vector<Outbound> outbound_;
  std::vector<Inbound> inbound_;
  std::vector<Channel*> polled_;  ///< The hot ones come first.
  Channel* newest_adopted_ = nullptr;
  std::size_t next_cold_ = hot_channels;
  std::size_t next_demoted_ = 0;
  std::chrono::steady_clock::time_point last_trim_;
};

}  // namespace weft::detail
