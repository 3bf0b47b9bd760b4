#pragma once

#include <array>
#include <optional>
#include <weft/array.hpp>
#include "lib/p2p/endpoint.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {

inline bool is_staged(Endpoint& endpoint, const Operation& operation) {
  return operation.device != nullptr && operation.device->in_device_memory &&
         !endpoint.process().transport().limits().accepts_device_memory;
}

inline std::int64_t preferred_piece_bytes(Endpoint& endpoint, const Operation& operation) {
  return is_staged(endpoint, operation) ? endpoint.settings().staging_chunk_bytes : max_piece_bytes;
}

/// The pieces of one message. A few are under way at once, so that when they are staged, one
/// crosses the network while its neighbour crosses the bus.
class Pipeline {
 public:
  static constexpr std::int64_t depth = 3;

  struct Stage {
    Array<std::byte> chunk;
    Event copied;
    std::optional<TransportRequest> request;
  };

  Pipeline(Endpoint& endpoint, const Operation& operation, std::int64_t bytes,
           std::int64_t piece_bytes)
      : devices_(endpoint.devices()),
        data_(operation.data),
        bytes_(bytes),
        piece_bytes_(piece_bytes),
        staged_(is_staged(endpoint, operation)) {}

  [[nodiscard]] bool staged() const { return staged_; }
  [[nodiscard]] std::int64_t pieces() const { return divide_up(bytes_, piece_bytes_); }
  Stage& stage(std::int64_t piece) { return stages_[piece % depth]; }

  [[nodiscard]] Bytes in_buffer(std::int64_t piece) const {
    const std::int64_t offset = piece * piece_bytes_;
    return bytes_at(data_ + offset, std::min(piece_bytes_, bytes_ - offset));
  }
  /// Where the transport reads or writes a piece.
  Bytes on_wire(std::int64_t piece) {
    if (!staged_) return in_buffer(piece);
    Array<std::byte>& chunk = stage(piece).chunk;
    if (chunk.empty()) chunk = devices_.staging(std::min(piece_bytes_, bytes_));
    return {chunk.data(), in_buffer(piece).size()};
  }

 private:
  Devices& devices_;
  std::byte* data_;
  std::int64_t bytes_;
  std::int64_t piece_bytes_;
  bool staged_;
  std::array<Stage, depth> stages_;
};

inline void copy_piece(RunQueue& queue, Bytes to, Bytes from, Event& copied) {
  copy_bytes(queue, to.data(), from.data(), length(from));
  queue.record(copied);
}

}  // namespace weft::detail
