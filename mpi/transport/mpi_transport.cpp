#include "mpi/transport/mpi_transport.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "mpi/transport/abort_job.hpp"

namespace weft::detail {
namespace {

/// Open MPI and MPICH give one shared handle to every send that is complete from the start. If two
/// pending sends to nobody have the same handle, it can only be that one. Null if there is none.
MPI_Request find_completed_handle(MPI_Comm comm) {
  std::array<MPI_Request, 2> requests{};
  for (MPI_Request& request : requests)
    check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, &request), "MPI_Isend");
  MPI_Request shared = requests[0] == requests[1] ? requests[0] : MPI_REQUEST_NULL;
  for (MPI_Request& request : requests)
    check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
  return shared;
}

}  // namespace

MpiTransport::MpiTransport(MpiComm processes, const Config& config)
    : codec_(config.tag_ub, config.most_threads),
      limits_{config.lanes, codec_.max_bare_tag(), config.tag_ub, config.accepts_device_memory,
              true},
      data_comm_(std::move(processes)),
      spare_(MpiComm::duplicate(data_comm_.get())),
      completed_handle_(find_completed_handle(data_comm_.get())),
      processes_(data_comm_.size()),
      has_sent_(static_cast<std::size_t>(processes_) * config.lanes) {
  for (int lane = 0; lane < config.lanes && processes_ > 1; ++lane) {
    lanes_.push_back(std::make_unique<Lane>(data_comm_, config.probing));
  }
}

// Open MPI's test starts with a memory fence, which stalls until the message's line has arrived.
// Its wait does not.
bool MpiTransport::is_complete(MPI_Request request) const {
  int done = 1;
  request == completed_handle_
      ? check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait")
      : check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

[[gnu::flatten]] TransportRequest MpiTransport::send(ProcessId to, int lane, const Label& label,
                                                     std::span<const std::byte> bytes,
                                                     bool attended) {
  MPI_Request request = lanes_[lane]->send(number(to), codec_.encode(label), bytes, attended);
  std::atomic<bool>& has_sent = has_sent_[number(to) * lanes_.size() + lane];
  if (!has_sent.load(std::memory_order_relaxed)) has_sent.store(true, std::memory_order_relaxed);
  return request == completed_handle_ && is_complete(request) ? TransportRequest::none
                                                              : as_transport_request(request);
}

[[gnu::flatten]] std::optional<Packet> MpiTransport::receive(int lane) {
  Lane::Received received;
  if (!lanes_[lane]->receive(received)) return std::nullopt;
  // The span is not copied whole, for the reason given at `Lane::Received`.
  return Packet{ProcessId{received.source},
                codec_.decode(received.tag),
                {received.bytes.data(), received.bytes.size()}};
}

TransportRequest MpiTransport::send_data(ProcessId to, int tag, std::span<const std::byte> bytes) {
  MPI_Request request{};
  check_mpi(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(to), tag,
                      data_comm_.get(), &request),
            "MPI_Isend");
  return as_transport_request(request);
}

TransportRequest MpiTransport::receive_data(ProcessId from, int tag, std::span<std::byte> bytes) {
  MPI_Request request{};
  check_mpi(MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(from), tag,
                      data_comm_.get(), &request),
            "MPI_Irecv");
  return as_transport_request(request);
}

TransportRequest MpiTransport::send_data_synchronously(ProcessId to, int tag,
                                                       std::span<const std::byte> bytes) {
  MPI_Request request{};
  check_mpi(MPI_Issend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(to), tag,
                       data_comm_.get(), &request),
            "MPI_Issend");
  return as_transport_request(request);
}

TransportRequest MpiTransport::start_strided(const StridedPiece& piece) {
  MPI_Request request{};
  datatypes_.with_type_of(piece.layout, [&](MPI_Datatype type) {
    const auto start = [&](auto function, const char* name) {
      check_mpi(
          function(piece.first, 1, type, number(piece.peer), piece.tag, data_comm_.get(), &request),
          name);
    };
    switch (piece.role) {
      case StridedPiece::Role::send:
        return start(MPI_Isend, "MPI_Isend");
      case StridedPiece::Role::send_synchronously:
        return start(MPI_Issend, "MPI_Issend");
      case StridedPiece::Role::receive:
        return start(MPI_Irecv, "MPI_Irecv");
    }
  });
  return as_transport_request(request);
}

bool MpiTransport::test(TransportRequest transport_request) {
  return is_complete(as_mpi_request(transport_request));
}

// It goes only where packets have: a process with few threads does not poll every lane.
void MpiTransport::say_goodbye() {
  for (int process = 0; process < processes_; ++process) {
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      if (!has_sent_[process * lanes_.size() + lane].load(std::memory_order_relaxed)) continue;
      closing_.push_back(lanes_[lane]->say_goodbye(process));
    }
  }
}

bool MpiTransport::close() {
  int done = 0;
  check_mpi(
      MPI_Testall(static_cast<int>(closing_.size()), closing_.data(), &done, MPI_STATUSES_IGNORE),
      "MPI_Testall");
  if (done == 0) return false;
  closing_.clear();
  if (phase_ == Phase::open) {
    say_goodbye();
    phase_ = Phase::saying_goodbye;
  } else if (phase_ == Phase::saying_goodbye) {
    check_mpi(MPI_Ibarrier(data_comm_.get(), &closing_.emplace_back()), "MPI_Ibarrier");
    phase_ = Phase::in_barrier;
  } else if (std::exchange(phase_, Phase::draining) == Phase::draining) {
    // Every packet is matched, and the lanes have been polled since.
    return std::ranges::all_of(lanes_, [](const auto& lane) { return lane->is_drained(); });
  }
  return false;
}

std::int64_t MpiTransport::sum_at_first_contributor(std::int64_t count) {
  if (processes_ == 1) return count;
  std::int64_t total = 0;
  check_mpi(MPI_Allreduce(&count, &total, 1, MPI_INT64_T, MPI_SUM, data_comm_.get()),
            "MPI_Allreduce");
  if (total == 0) return 0;
  int first = count != 0 ? data_comm_.rank() : processes_;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, data_comm_.get()),
            "MPI_Allreduce");
  return first == data_comm_.rank() ? total : 0;
}

void MpiTransport::disconnect() noexcept {
  datatypes_.clear();
  lanes_.clear();
  spare_.free();
  data_comm_.free();
}

void MpiTransport::abort(int code) noexcept {
  if (processes_ > 1) abort_job(code);
  std::_Exit(code);
}

}  // namespace weft::detail
