#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/transport.hpp"

namespace weft::detail {

/// Starts bulk transfers, one at a time, that are probably all the same. From the second in a row,
/// the transport keeps its setup. The memory must be the library's own, and outlive this.
template <Way way>
class RepeatedTransfer {
 public:
  RepeatedTransfer() = default;
  RepeatedTransfer(const RepeatedTransfer&) = delete;
  RepeatedTransfer& operator=(const RepeatedTransfer&) = delete;
  ~RepeatedTransfer() { forget(); }

  /// The last one's ticket must have been spent.
  [[nodiscard]] Ticket start(Transport& transport, ProcessId peer, int tag, std::byte* data,
                             std::int64_t bytes) {
    const Piece piece{peer, tag, data, bytes};
    if (transport_ != nullptr && piece == last_) return transport.start(standing_);
    return start_anew(transport, peer, tag, data, bytes);
  }

  /// Before the memory is moved or freed.
  void forget() noexcept {
    if (transport_ != nullptr) transport_->discard(standing_);
    transport_ = nullptr;
  }

 private:
  struct Piece {
    ProcessId peer{};
    int tag = -1;
    std::byte* data = nullptr;
    std::int64_t bytes = 0;

    friend bool operator==(const Piece&, const Piece&) = default;
  };

  [[gnu::noinline]] Ticket start_anew(Transport& transport, ProcessId peer, int tag,
                                      std::byte* data, std::int64_t bytes) {
    forget();
    const std::span<std::byte> memory(data, static_cast<std::size_t>(bytes));
    if (const Piece piece{peer, tag, data, bytes}; piece != last_) {
      last_ = piece;
      return way == Way::send ? transport.send_bulk(peer, tag, memory)
                              : transport.receive_bulk(peer, tag, memory);
    }
    standing_ = transport.prepare(way, peer, tag, memory);
    transport_ = &transport;
    return transport.start(standing_);
  }

  Transport* transport_ = nullptr;  ///< Null unless `standing_` is prepared.
  Standing standing_{};
  Piece last_;
};

}  // namespace weft::detail
