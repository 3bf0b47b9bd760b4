#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "lib/wire/transport.hpp"
#include "tests/support/random.hpp"

// The two ways that the test transport moves bytes. Delays are counted in calls, not in time, and
// each object has its own lock, so that the transport orders as few threads as it can and hides few
// races from ThreadSanitizer.
namespace weft::test {

/// Ends the program if the library has broken the transport's contract.
void require_contract(bool kept, const char* rule);

/// What a transport request stands for.
class WireTransfer {
 public:
  WireTransfer() = default;
  WireTransfer(const WireTransfer&) = delete;
  WireTransfer& operator=(const WireTransfer&) = delete;
  virtual ~WireTransfer() = default;

  /// True once the caller's buffer is free.
  virtual bool advance() = 0;

  bool is_send = true;
  bool is_piece = false;
};

/// The packets for one lane of one process.
class Mailbox {
 public:
  explicit Mailbox(std::uint64_t seed) : random_(seed) {}

  /// Returns null if the bytes have been copied already.
  std::unique_ptr<WireTransfer> post(detail::ProcessId from, detail::Label label,
                                     std::span<const std::byte> bytes);
  std::optional<detail::Packet> receive();
  [[nodiscard]] bool empty() const { return waiting_.load(std::memory_order_relaxed) == 0; }

 private:
  struct Parcel;
  class Sending;

  std::mutex mutex_;  ///< Guards `random_`, `streams_` and the parcels in them.
  Random random_;
  std::map<detail::ProcessId, std::deque<std::shared_ptr<Parcel>>> streams_;  ///< None is empty.
  std::atomic<int> waiting_{0};
  std::atomic<bool> receiving_{false};
  std::vector<std::byte> current_;  ///< The receiver's, until its next call.
};

/// The rendezvous pieces from one process to another.
class DataLink {
 public:
  explicit DataLink(std::uint64_t seed) : random_(seed) {}

  std::unique_ptr<WireTransfer> send(int tag, std::span<const std::byte> bytes, bool synchronous);
  std::unique_ptr<WireTransfer> receive(int tag, std::span<std::byte> bytes);

 private:
  struct Piece;
  class Side;

  std::shared_ptr<Piece> meet(int tag, bool sending);

  std::mutex mutex_;  ///< Guards `random_`, `unexpected_` and every piece.
  Random random_;
  /// By tag. The pieces of one tag all lack the same side.
  std::map<int, std::deque<std::shared_ptr<Piece>>> unexpected_;
};

}  // namespace weft::test
