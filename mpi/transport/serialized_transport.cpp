#include "mpi/transport/serialized_transport.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

namespace weft::detail {

TransportRequest SerializedTransport::send(ProcessId to, int lane, const Label& label,
                                           std::span<const std::byte> bytes, bool attended) {
  const std::scoped_lock held(lock_);
  return track(MpiTransport::send(to, lane, label, bytes, attended));
}

std::optional<Packet> SerializedTransport::receive(int lane) {
  const std::unique_lock held(lock_, std::try_to_lock);
  if (!held) return std::nullopt;
  std::optional<Packet> packet = MpiTransport::receive(lane);
  if (!packet && !requests_.empty()) test_all();
  return packet;
}

TransportRequest SerializedTransport::send_data(ProcessId to, int tag,
                                                std::span<const std::byte> bytes) {
  const std::scoped_lock held(lock_);
  return track(MpiTransport::send_data(to, tag, bytes));
}

TransportRequest SerializedTransport::receive_data(ProcessId from, int tag,
                                                   std::span<std::byte> bytes) {
  const std::scoped_lock held(lock_);
  return track(MpiTransport::receive_data(from, tag, bytes));
}

TransportRequest SerializedTransport::send_data_synchronously(ProcessId to, int tag,
                                                              std::span<const std::byte> bytes) {
  const std::scoped_lock held(lock_);
  return track(MpiTransport::send_data_synchronously(to, tag, bytes));
}

TransportRequest SerializedTransport::start_strided(const StridedPiece& piece) {
  const std::scoped_lock held(lock_);
  return track(MpiTransport::start_strided(piece));
}

TransportRequest SerializedTransport::track(TransportRequest transport_request) {
  if (transport_request == TransportRequest::none) return transport_request;
  auto* const outcome = std::pmr::polymorphic_allocator<>(&memory_).allocate_object<Outcome>();
  outcomes_.push_back(new (outcome) Outcome{requests_.size()});
  requests_.push_back(as_mpi_request(transport_request));
  return TransportRequest{reinterpret_cast<std::uintptr_t>(outcome)};
}

void SerializedTransport::mark_done(std::size_t index) {
  Outcome& outcome = *outcomes_[index];
  requests_[index] = requests_.back();
  outcomes_[index] = outcomes_.back();
  outcomes_[index]->index = index;
  requests_.pop_back();
  outcomes_.pop_back();
  outcome.done.store(true, std::memory_order_release);
}

void SerializedTransport::test_all() {
  finished_.resize(requests_.size());
  int count = 0;
  check_mpi(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                         finished_.data(), MPI_STATUSES_IGNORE),
            "MPI_Testsome");
  // From the top, so that no request that is yet to be marked is moved.
  std::sort(finished_.begin(), finished_.begin() + count, std::greater());
  for (int i = 0; i < count; ++i) mark_done(finished_[i]);
}

bool SerializedTransport::test(TransportRequest transport_request) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): `track` made it from this pointer.
  auto* const outcome = reinterpret_cast<Outcome*>(transport_request);
  const auto is_done = [outcome] { return outcome->done.load(std::memory_order_acquire); };
  if (!is_done()) {
    const std::unique_lock held(lock_, std::try_to_lock);
    if (held && !is_done() && MpiTransport::test(as_transport_request(requests_[outcome->index])))
      mark_done(outcome->index);
    if (!is_done()) return false;
  }
  std::pmr::polymorphic_allocator<>(&memory_).delete_object(outcome);
  return true;
}

bool SerializedTransport::is_taken() { return !std::unique_lock(lock_, std::try_to_lock); }

bool SerializedTransport::close() {
  const std::scoped_lock held(lock_);
  return MpiTransport::close();
}

void SerializedTransport::abort(int code) noexcept {
  lock_.seize();
  MpiTransport::abort(code);
}

}  // namespace weft::detail
