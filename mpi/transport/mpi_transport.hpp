#pragma once

#include <atomic>
#include <cstring>
#include <memory>
#include <vector>

#include "lib/wire/transport.hpp"
#include "mpi/transport/datatype_cache.hpp"
#include "mpi/transport/lane.hpp"
#include "mpi/transport/library.hpp"
#include "mpi/transport/tag_codec.hpp"

namespace weft::detail {

static_assert(sizeof(MPI_Request) <= sizeof(TransportRequest));

inline TransportRequest as_transport_request(MPI_Request request) {
  TransportRequest transport_request{};
  std::memcpy(&transport_request, static_cast<const void*>(&request), sizeof(MPI_Request));
  return transport_request;
}

inline MPI_Request as_mpi_request(TransportRequest transport_request) {
  MPI_Request request{};
  std::memcpy(static_cast<void*>(&request), &transport_request, sizeof(MPI_Request));
  return request;
}

/// It takes no lock, so MPI must allow all the threads that call it.
class MpiTransport : public Transport {
 public:
  struct Config {
    int lanes;
    int tag_ub;
    int most_threads;
    bool accepts_device_memory;
    Lane::Probing probing;
  };

  /// Collective. `processes` then carries the rendezvous transfers.
  MpiTransport(MpiComm processes, const Config& config);

  [[nodiscard]] TransportLimits limits() const override { return limits_; }
  TransportRequest send(ProcessId to, int lane, const Label& label,
                        std::span<const std::byte> bytes, bool attended) override;
  std::optional<Packet> receive(int lane) override;
  TransportRequest send_data(ProcessId to, int tag, std::span<const std::byte> bytes) override;
  TransportRequest receive_data(ProcessId from, int tag, std::span<std::byte> bytes) override;
  TransportRequest send_data_synchronously(ProcessId to, int tag,
                                           std::span<const std::byte> bytes) override;
  TransportRequest start_strided(const StridedPiece& piece) override;
  bool test(TransportRequest transport_request) override;
  bool close() override;
  std::int64_t sum_at_first_contributor(std::int64_t count) override;
  void disconnect() noexcept override;
  [[noreturn]] void abort(int code) noexcept override;

  /// The team's processes, for making communicators from. It carries no messages of Weft's.
  [[nodiscard]] MPI_Comm spare_comm() const { return spare_.get(); }

 private:
  [[nodiscard]] bool is_complete(MPI_Request request) const;
  void say_goodbye();

  TagCodec codec_;
  TransportLimits limits_;
  MpiComm data_comm_;
  MpiComm spare_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  DatatypeCache datatypes_;
  MPI_Request completed_handle_;
  int processes_;
  /// Whether anything has been sent, by process and then by lane. `close` reads it after the
  /// threads have ended.
  std::vector<std::atomic<bool>> has_sent_;

  enum class Phase : std::uint8_t { open, saying_goodbye, in_barrier, draining };
  Phase phase_ = Phase::open;
  std::vector<MPI_Request> closing_;
};

}  // namespace weft::detail
