#include "mpi/mpi_transport.hpp"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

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

bool is_complete(MPI_Request& request) {
  int done = 0;
  check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

}  // namespace

class MpiTransport::Turn {
 public:
  explicit Turn(MpiLock* lock) {
    if (lock != nullptr) held_ = std::unique_lock(*lock);
  }
  Turn(MpiLock* lock, std::try_to_lock_t /*tag*/) {
    if (lock != nullptr) held_ = std::unique_lock(*lock, std::try_to_lock);
  }
  explicit operator bool() const { return held_.mutex() == nullptr || held_.owns_lock(); }

 private:
  std::unique_lock<MpiLock> held_;
};

MpiTransport::MpiTransport(MpiComm processes, const Config& config)
    : codec_(config.tag_ub, config.most_threads),
      limits_{config.lanes, codec_.max_bare_tag(), config.tag_ub, config.accepts_device_memory},
      lock_(config.needs_lock ? &MpiLock::instance() : nullptr),
      bulk_(std::move(processes)),
      spare_(MpiComm::duplicate(bulk_.get())),
      has_sent_to_(bulk_.size()) {
  for (int lane = 0; lane < config.lanes && has_sent_to_.size() > 1; ++lane) {
    lanes_.push_back(std::make_unique<Lane>(MpiComm::duplicate(bulk_.get())));
  }
}

std::optional<Ticket> MpiTransport::send(ProcessId to, int lane, Label label,
                                         std::span<const std::byte> bytes) {
  const Turn turn(lock_);
  MPI_Request request{};
  check_mpi(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(to),
                      codec_.encode(label), lanes_[lane]->comm(), &request),
            "MPI_Isend");
  std::atomic<bool>& has_sent = has_sent_to_[number(to)];
  if (!has_sent.load(std::memory_order_relaxed)) has_sent.store(true, std::memory_order_relaxed);
  if (is_complete(request)) return std::nullopt;
  return as_ticket(request);
}

std::optional<Packet> MpiTransport::receive(int lane) {
  const Turn turn(lock_, std::try_to_lock);
  if (!turn) return std::nullopt;
  const std::optional<Lane::Received> received = lanes_[lane]->receive();
  if (!received) return std::nullopt;
  return Packet{ProcessId{received->source}, codec_.decode(received->tag), received->bytes};
}

Ticket MpiTransport::send_bulk(ProcessId to, int tag, std::span<const std::byte> bytes) {
  const Turn turn(lock_);
  MPI_Request request{};
  check_mpi(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(to), tag,
                      bulk_.get(), &request),
            "MPI_Isend");
  return as_ticket(request);
}

Ticket MpiTransport::receive_bulk(ProcessId from, int tag, std::span<std::byte> bytes) {
  const Turn turn(lock_);
  MPI_Request request{};
  check_mpi(MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, number(from), tag,
                      bulk_.get(), &request),
            "MPI_Irecv");
  return as_ticket(request);
}

bool MpiTransport::test(Ticket ticket) {
  const Turn turn(lock_, std::try_to_lock);
  MPI_Request request = as_request(ticket);
  return turn && is_complete(request);
}

// An empty framed packet, sent synchronously. Once it is matched, so is all that went before it.
void MpiTransport::say_goodbye() {
  for (int process = 0; process < bulk_.size(); ++process) {
    if (!has_sent_to_[process].load(std::memory_order_relaxed)) continue;
    for (const auto& lane : lanes_) {
      check_mpi(MPI_Issend(nullptr, 0, MPI_BYTE, process, codec_.encode({}), lane->comm(),
                           &closing_.emplace_back()),
                "MPI_Issend");
    }
  }
}

bool MpiTransport::close() {
  const Turn turn(lock_);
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
  using namespace std::chrono_literals;
  // A launcher ends a job whose process has died, so that is the last resort if MPI is stuck.
  static std::atomic<int> exit_code;
  exit_code = code;
  std::signal(SIGALRM, [](int /*signal*/) { std::_Exit(exit_code); });
  alarm(2);
  if (has_sent_to_.size() > 1) {
    // The holder of the lock may be this very thread, inside `with_mpi`.
    for (int tries = 0; lock_ != nullptr && tries < 500 && !lock_->try_lock(); ++tries)
      std::this_thread::sleep_for(1ms);
    MPI_Abort(MPI_COMM_WORLD, code);
  }
  std::_Exit(code);
}

}  // namespace weft::detail
