#include "mpi/mpi_transport.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "mpi/abort_job.hpp"

namespace weft::detail {
namespace {

static_assert(sizeof(MPI_Request) <= sizeof(Ticket));

Ticket as_ticket(MPI_Request request) {
  Ticket ticket{};
  std::memcpy(&ticket, static_cast<const void*>(&request), sizeof(MPI_Request));
  return ticket;
}

MPI_Request as_request(Ticket ticket) {
  MPI_Request request{};
  std::memcpy(static_cast<void*>(&request), &ticket, sizeof(MPI_Request));
  return request;
}

Standing as_standing(MPI_Request request) {
  return Standing{static_cast<std::uintptr_t>(as_ticket(request))};
}

MPI_Request as_request(Standing transfer) {
  return as_request(Ticket{static_cast<std::uintptr_t>(transfer)});
}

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
      limits_{config.lanes, codec_.max_bare_tag(), config.tag_ub, config.accepts_device_memory},
      bulk_(std::move(processes)),
      spare_(MpiComm::duplicate(bulk_.get())),
      completed_handle_(find_completed_handle(bulk_.get())),
      processes_(bulk_.size()),
      has_sent_(static_cast<std::size_t>(processes_) * config.lanes) {
  for (int lane = 0; lane < config.lanes && processes_ > 1; ++lane) {
    lanes_.push_back(std::make_unique<Lane>(MpiComm::duplicate(bulk_.get()), config.probes));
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

[[gnu::flatten]] Ticket MpiTransport::send(ProcessId to, int lane, Label label,
                                           std::span<const std::byte> bytes) {
  MPI_Request request{};
  check_mpi(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(to),
                      codec_.encode(label), lanes_[lane]->comm(), &request),
            "MPI_Isend");
  std::atomic<bool>& has_sent = has_sent_[number(to) * lanes_.size() + lane];
  if (!has_sent.load(std::memory_order_relaxed)) has_sent.store(true, std::memory_order_relaxed);
  return is_complete(request) ? Ticket::none : as_ticket(request);
}

[[gnu::flatten]] std::optional<Packet> MpiTransport::receive(int lane) {
  const std::optional<Lane::Received> received = lanes_[lane]->receive();
  if (!received) return std::nullopt;
  return Packet{ProcessId{received->source}, codec_.decode(received->tag), received->bytes};
}

Ticket MpiTransport::send_bulk(ProcessId to, int tag, std::span<const std::byte> bytes) {
  MPI_Request request{};
  check_mpi(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(to), tag,
                      bulk_.get(), &request),
            "MPI_Isend");
  return as_ticket(request);
}

Ticket MpiTransport::receive_bulk(ProcessId from, int tag, std::span<std::byte> bytes) {
  MPI_Request request{};
  check_mpi(MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(from), tag,
                      bulk_.get(), &request),
            "MPI_Irecv");
  return as_ticket(request);
}

Ticket MpiTransport::send_bulk_synchronously(ProcessId to, int tag,
                                             std::span<const std::byte> bytes) {
  MPI_Request request{};
  check_mpi(MPI_Issend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(to), tag,
                       bulk_.get(), &request),
            "MPI_Issend");
  return as_ticket(request);
}

Standing MpiTransport::prepare(Way way, ProcessId peer, int tag, std::span<std::byte> bytes) {
  MPI_Request request{};
  const int count = static_cast<int>(bytes.size());
  if (way == Way::send) {
    check_mpi(
        MPI_Send_init(bytes.data(), count, MPI_BYTE, number(peer), tag, bulk_.get(), &request),
        "MPI_Send_init");
  } else {
    check_mpi(
        MPI_Recv_init(bytes.data(), count, MPI_BYTE, number(peer), tag, bulk_.get(), &request),
        "MPI_Recv_init");
  }
  return as_standing(request);
}

// Open MPI replaces the handle if it still has work to do for the last start.
Ticket MpiTransport::start(Standing& transfer) {
  MPI_Request request = as_request(transfer);
  check_mpi(MPI_Start(&request), "MPI_Start");
  transfer = as_standing(request);
  return as_ticket(request);
}

// It is inactive, so a failure loses nothing.
void MpiTransport::discard(Standing transfer) noexcept {
  MPI_Request request = as_request(transfer);
  MPI_Request_free(&request);
}

bool MpiTransport::test(Ticket ticket) { return is_complete(as_request(ticket)); }

std::int64_t MpiTransport::test_receive(Ticket ticket) {
  MPI_Request request = as_request(ticket);
  int done = 0;
  MPI_Status status{};
  if (const int code = MPI_Test(&request, &done, &status); code != MPI_SUCCESS) {
    int error_class = MPI_ERR_UNKNOWN;
    MPI_Error_class(code, &error_class);
    if (error_class == MPI_ERR_TRUNCATE) return longer_than_expected;
    throw_mpi_error(code, "MPI_Test");
  }
  return done != 0 ? bytes_in(status) : not_yet_received;
}

// An empty framed packet, sent synchronously. Once it is matched, so is all that went before it.
// It goes only where others have: a process with few threads does not poll every lane.
void MpiTransport::say_goodbye() {
  for (int process = 0; process < processes_; ++process) {
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      if (!has_sent_[process * lanes_.size() + lane].load(std::memory_order_relaxed)) continue;
      check_mpi(MPI_Issend(nullptr, 0, MPI_BYTE, process, codec_.encode({}), lanes_[lane]->comm(),
                           &closing_.emplace_back()),
                "MPI_Issend");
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
    check_mpi(MPI_Ibarrier(bulk_.get(), &closing_.emplace_back()), "MPI_Ibarrier");
    phase_ = Phase::in_barrier;
  } else {
    phase_ = Phase::closed;
  }
  return phase_ == Phase::closed;
}

void MpiTransport::abort(int code) noexcept {
  if (processes_ > 1) abort_job(code);
  std::_Exit(code);
}

}  // namespace weft::detail
