#pragma once

#include <atomic>
#include <memory_resource>
#include <vector>

#include "mpi/transport/mpi_lock.hpp"
#include "mpi/transport/mpi_transport.hpp"

namespace weft::detail {

/// For several threads, and an MPI that takes only one at a time. A call that only polls gives up
/// if another thread has the lock.
///
/// With too few cores, Open MPI yields inside a test, so the lock is nearly always held by a thread
/// that is not running. Whoever polls a lane therefore tests every thread's requests, and the
/// owners learn the outcome without the lock.
class SerializedTransport final : public MpiTransport {
 public:
  using MpiTransport::MpiTransport;

  TransportRequest send(ProcessId to, int lane, const Label& label,
                        std::span<const std::byte> bytes, bool attended) override;
  std::optional<Packet> receive(int lane) override;
  TransportRequest send_data(ProcessId to, int tag, std::span<const std::byte> bytes) override;
  TransportRequest receive_data(ProcessId from, int tag, std::span<std::byte> bytes) override;
  TransportRequest send_data_synchronously(ProcessId to, int tag,
                                           std::span<const std::byte> bytes) override;
  TransportRequest start_strided(const StridedPiece& piece) override;
  bool test(TransportRequest transport_request) override;
  bool is_taken() override;
  bool close() override;
  [[noreturn]] void abort(int code) noexcept override;

 private:
  /// What a transport request points to. Its owner frees it.
  struct Outcome {
    std::size_t index;              ///< In `requests_`.
    std::atomic<bool> done{false};  ///< The lock holder's last access.
  };

  TransportRequest track(TransportRequest transport_request);
  void test_all();
  void mark_done(std::size_t index);

  MpiLock& lock_ = MpiLock::instance();
  std::pmr::synchronized_pool_resource memory_;
  // The lock guards the rest.
  std::vector<MPI_Request> requests_;
  std::vector<Outcome*> outcomes_;
  std::vector<int> finished_;
};

}  // namespace weft::detail
