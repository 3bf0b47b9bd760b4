#include "tests/support/wire.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "runtime/backends/emulated/test_controls.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::test {
namespace {

constexpr std::byte scribble{0xee};

/// Mostly nothing, sometimes a little, and rarely enough for much else to happen first.
int random_delay(Random& random) {
  if (random.one_in(2)) return 0;
  return random.below(random.one_in(30) ? 30 : 3);
}

/// Copies as a GPU-aware MPI does, on a stream that is not ordered against any of the program's.
void copy_any_memory(void* to, const void* from, std::size_t bytes) {
  if (!detail::is_protected_device_memory(to) && !detail::is_protected_device_memory(from)) {
    std::memcpy(to, from, bytes);
    return;
  }
  RunQueue queue = detail::make_library_queue(Runner("emulated"));
  detail::copy_bytes(queue, to, from, static_cast<std::int64_t>(bytes));
  queue.wait();
}

}  // namespace

void require_contract(bool kept, const char* rule) {
  if (kept) return;
  fmt::print(stderr, "The transport's contract was broken: {}\n", rule);
  std::abort();
}

struct Mailbox::Parcel {
  /// Ends the use of the sender's buffer.
  void read() {
    if (unread) copy.assign(unread->begin(), unread->end());
    unread.reset();
  }

  detail::Label label;
  std::optional<std::span<const std::byte>> unread;
  std::vector<std::byte> copy;
  int delay = 0;
};

class Mailbox::Sending final : public WireTransfer {
 public:
  /// Without a delay, the send stays incomplete until the peer receives it.
  Sending(std::mutex& mutex, std::shared_ptr<Parcel> parcel, std::optional<int> delay)
      : mutex_(&mutex), parcel_(std::move(parcel)), delay_(delay) {}

  bool advance() override {
    if (delay_ && (*delay_)-- > 0) return false;
    const std::scoped_lock lock(*mutex_);
    if (delay_) parcel_->read();
    return !parcel_->unread;
  }

 private:
  std::mutex* mutex_;
  std::shared_ptr<Parcel> parcel_;
  std::optional<int> delay_;
};

std::unique_ptr<WireTransfer> Mailbox::post(detail::ProcessId from, detail::Label label,
                                            std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  auto parcel = std::make_shared<Parcel>(Parcel{label, bytes, {}, random_delay(random_)});
  streams_[from].push_back(parcel);
  waiting_.fetch_add(1, std::memory_order_relaxed);
  if (random_.one_in(2)) {
    parcel->read();
    return nullptr;
  }
  std::optional<int> delay;
  if (random_.one_in(2)) delay = random_delay(random_);
  return std::make_unique<Sending>(mutex_, std::move(parcel), delay);
}

std::optional<detail::Packet> Mailbox::receive() {
  require_contract(!receiving_.exchange(true, std::memory_order_relaxed),
                   "only one thread at a time receives from a lane");
  std::ranges::fill(current_, scribble);
  current_ = std::vector<std::byte>();

  std::optional<detail::Packet> packet;
  if (!empty()) {
    const std::scoped_lock lock(mutex_);
    const auto stream = std::next(streams_.begin(), random_.below(streams_.size()));
    Parcel& parcel = *stream->second.front();
    if (parcel.delay-- == 0) {
      parcel.read();
      current_ = std::move(parcel.copy);
      packet = {stream->first, parcel.label, current_};
      stream->second.pop_front();
      if (stream->second.empty()) streams_.erase(stream);
      waiting_.fetch_sub(1, std::memory_order_relaxed);
    }
  }
  receiving_.store(false, std::memory_order_relaxed);
  return packet;
}

struct DataLink::Piece {
  std::optional<std::span<const std::byte>> from{};
  std::optional<std::span<std::byte>> to{};
  std::vector<std::byte> early_copy{};  ///< If it is not empty, the sender's buffer is free.
  int delay = 0;
  bool landed = false;
};

class DataLink::Side final : public WireTransfer {
 public:
  Side(std::mutex& mutex, std::shared_ptr<Piece> piece, bool sending, int lag)
      : mutex_(&mutex), piece_(std::move(piece)), sending_(sending), lag_(lag) {
    is_piece = true;
  }

  bool advance() override {
    const std::scoped_lock lock(*mutex_);
    Piece& piece = *piece_;
    if (!piece.landed && piece.from && piece.to && piece.delay-- == 0) {
      const std::size_t bytes = std::min(piece.from->size(), piece.to->size());
      if (bytes > 0) copy_any_memory(piece.to->data(), piece.from->data(), bytes);
      piece.landed = true;
    }
    if (!sending_ && piece.from && piece.to) {
      require_contract(piece.from->size() <= piece.to->size(),
                       "a send of rendezvous data is no longer than its receive");
    }
    return (piece.landed || (sending_ && !piece.early_copy.empty())) && lag_-- == 0;
  }

 private:
  std::mutex* mutex_;
  std::shared_ptr<Piece> piece_;
  bool sending_;
  int lag_;
};

std::shared_ptr<DataLink::Piece> DataLink::meet(int tag, bool sending) {
  auto& pieces = unexpected_[tag];
  if (pieces.empty() || pieces.front()->from.has_value() == sending) {
    return pieces.emplace_back(std::make_shared<Piece>(Piece{.delay = random_delay(random_)}));
  }
  auto piece = std::move(pieces.front());
  pieces.pop_front();
  if (pieces.empty()) unexpected_.erase(tag);
  return piece;
}

std::unique_ptr<WireTransfer> DataLink::send(int tag, std::span<const std::byte> bytes,
                                             bool synchronous) {
  constexpr std::size_t eager_bytes = 8192;
  const std::scoped_lock lock(mutex_);
  auto piece = meet(tag, true);
  piece->from = bytes;
  if (!synchronous && !bytes.empty() && bytes.size() <= eager_bytes && random_.one_in(2)) {
    piece->early_copy.resize(bytes.size());
    copy_any_memory(piece->early_copy.data(), bytes.data(), bytes.size());
    piece->from = piece->early_copy;
  }
  return std::make_unique<Side>(mutex_, std::move(piece), true, random_delay(random_));
}

std::unique_ptr<WireTransfer> DataLink::receive(int tag, std::span<std::byte> bytes) {
  // The buffer is the transport's from here on, so whatever it held is lost at once.
  if (!bytes.empty() && !detail::is_protected_device_memory(bytes.data()))
    bytes.front() = bytes.back() = scribble;
  const std::scoped_lock lock(mutex_);
  auto piece = meet(tag, false);
  piece->to = bytes;
  return std::make_unique<Side>(mutex_, std::move(piece), false, random_delay(random_));
}

}  // namespace weft::test
