#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lib/util/pool.hpp"
#include "lib/wire/transport.hpp"

namespace weft::detail {

/// One lane of another process.
struct RemoteLane {
  ProcessId process{};
  int lane = 0;

  friend bool operator==(const RemoteLane&, const RemoteLane&) = default;
};

/// Frames on their way to one place.
struct OpenPacket {
  RemoteLane to;
  PooledBytes memory;
  std::int64_t bytes = 0;
};

/// Packs frames into one packet for each place that they go to, in order. It serves a batch, and
/// the rank that sends for its siblings. Its calls pass each packet that is finished to
/// `send(OpenPacket&)`, which may take the memory.
class Packer {
 public:
  explicit Packer(Pool& pool) : pool_(pool) {}

  [[nodiscard]] bool empty() const { return packets_.empty(); }

  /// Where to write this many bytes of frames. Packets stay short, unless one frame is long.
  template <class Send>
  [[nodiscard]] std::byte* append(const RemoteLane& to, std::int64_t bytes, Send send) {
    OpenPacket* packet = find(to);
    if (packet == nullptr || packet->bytes + bytes > short_message_bytes) [[unlikely]]
      packet = &start(packet, to, bytes, send);
    return packet->memory.data() + std::exchange(packet->bytes, packet->bytes + bytes);
  }

  template <class Send>
  void flush(const RemoteLane& to, Send send) {
    if (OpenPacket* packet = find(to)) {
      send(*packet);
      std::swap(*packet, packets_.back());
      packets_.pop_back();
    }
  }
  template <class Send>
  void flush(Send send) {
    for (OpenPacket& packet : packets_) send(packet);
    packets_.clear();
  }

 private:
  OpenPacket* find(const RemoteLane& to) {
    for (auto packet = packets_.end(); packet != packets_.begin();) {
      if ((--packet)->to == to) return &*packet;
    }
    return nullptr;
  }

  template <class Send>
  [[gnu::noinline]] OpenPacket& start(OpenPacket* full, RemoteLane to, std::int64_t bytes,
                                      Send send) {
    if (full != nullptr) send(*full);
    OpenPacket fresh{to, PooledBytes(pool_, std::max(bytes, short_message_bytes))};
    return full != nullptr ? *full = std::move(fresh) : packets_.emplace_back(std::move(fresh));
  }

  Pool& pool_;
  std::vector<OpenPacket> packets_;
};

}  // namespace weft::detail
