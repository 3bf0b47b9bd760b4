#pragma once

#include <array>
#include <optional>
#include <weft/array.hpp>
#include "lib/p2p/endpoint.hpp"
#include "runtime/interface/layouts.hpp"

namespace weft::detail {

/// Whether the buffer's pieces pass through chunks: it has gaps, or the transport cannot reach it.
inline bool is_staged(Endpoint& endpoint, const Operation& operation) {
  return layout_in(operation.device) != nullptr ||
         (is_on_device(operation.device) &&
          !endpoint.process().transport().limits().accepts_device_memory);
}

/// Whether the transport can be given all of a buffer with gaps now. MPI copies long runs straight
/// into its own buffers, which saves a copy. Weft packs short ones.
inline bool transport_takes_gaps(Endpoint& endpoint, const DeviceSide* side) {
  const Layout* layout = layout_in(side);
  return layout != nullptr && !side->in_device_memory && layout->parts == nullptr &&
         !has_short_runs(layout) && layout->bytes <= max_piece_bytes &&
         endpoint.process().transport().limits().accepts_layouts && side->ready.test();
}

inline std::int64_t preferred_piece_bytes(Endpoint& endpoint, const Operation& operation) {
  if (!is_staged(endpoint, operation) || transport_takes_gaps(endpoint, operation.device))
    return max_piece_bytes;
  return is_on_device(operation.device) ? endpoint.settings().staging_chunk_bytes
                                        : endpoint.settings().packing_chunk_bytes;
}

/// The pieces of one message. A few are under way at once, so that when they are staged, one
/// crosses the network while its neighbour is packed or crosses the bus.
class Pipeline {
 public:
  static constexpr std::int64_t depth = 3;

  struct Stage {
    Scratch chunk;
    Event copied;  ///< Empty if the host made the copy.
    std::optional<TransportRequest> request;
  };

  Pipeline(Endpoint& endpoint, const Operation& operation, std::int64_t bytes,
           std::int64_t piece_bytes)
      : devices_(endpoint.devices()),
        buffer_(operation.start()),
        bytes_(bytes),
        piece_bytes_(piece_bytes),
        staged_(is_staged(endpoint, operation)) {
    if (!is_on_device(operation.device)) return;
    const bool stays = endpoint.process().transport().limits().accepts_device_memory;
    chunk_memory_ = stays ? Memory::device : Memory::pinned;
  }

  [[nodiscard]] bool staged() const { return staged_; }
  [[nodiscard]] std::int64_t pieces() const { return divide_up(bytes_, piece_bytes_); }
  Stage& stage(std::int64_t piece) { return stages_[piece % depth]; }

  /// Where the transport reads or writes a piece.
  Bytes on_wire(std::int64_t piece) {
    std::byte* const data = staged_ ? chunk(piece) : buffer_.first + piece * piece_bytes_;
    return bytes_at(data, bytes_in(piece));
  }
  /// The transport may write the chunks after the result, since device memory is allocated in the
  /// order of a queue.
  [[nodiscard]] Event allocate_chunks() {
    for (std::int64_t piece = 0; piece < std::min(pieces(), depth); ++piece) chunk(piece);
    Event allocated;
    if (chunk_memory_ == Memory::device) devices_.prompt_queue().record(allocated);
    return allocated;
  }

  /// These two start the copy of a staged piece, and set its stage's `copied`.
  void copy_to_wire(std::int64_t piece) {
    copy(&Devices::prompt_queue, chunk(piece), buffer_.after(piece * piece_bytes_), piece);
  }
  void copy_to_buffer(std::int64_t piece) {
    copy(&Devices::upload_queue, buffer_.after(piece * piece_bytes_), chunk(piece), piece);
  }

 private:
  [[nodiscard]] std::int64_t bytes_in(std::int64_t piece) const {
    return std::min(piece_bytes_, bytes_ - piece * piece_bytes_);
  }

  std::byte* chunk(std::int64_t piece) {
    Scratch& memory = stage(piece).chunk;
    if (memory.data() != nullptr) return memory.data();
    if (chunk_memory_ == Memory::host) {
      memory = devices_.host_scratch(bytes_in(0));
    } else {
      memory.array = Array<std::byte>(devices_.prompt_queue(), bytes_in(0), chunk_memory_);
    }
    return memory.data();
  }

  void copy(RunQueue& (Devices::*get_queue)(), const LayoutPosition& to, const LayoutPosition& from,
            std::int64_t piece) {
    if (chunk_memory_ == Memory::host) return copy_on_host(to, from, bytes_in(piece));
    RunQueue& queue = (devices_.*get_queue)();
    copy_layouts(queue, to, from, bytes_in(piece));
    queue.record(stage(piece).copied);
  }

  Devices& devices_;
  LayoutPosition buffer_;
  std::int64_t bytes_;
  std::int64_t piece_bytes_;
  bool staged_;
  Memory chunk_memory_ = Memory::host;  ///< `host` only if the buffer is there too.
  std::array<Stage, depth> stages_;
};

}  // namespace weft::detail
