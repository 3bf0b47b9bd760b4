#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <vector>

#include <weft/mpi.hpp>

#include "lib/coll/run/start.hpp"
#include "lib/comm/message_access.hpp"
#include "mpi/bootstrap/mixing.hpp"
#include "mpi/bootstrap/stray_collectives.hpp"
#include "mpi/transport/mpi_lock.hpp"
#include "mpi/transport/mpi_transport.hpp"

namespace weft {
namespace detail {
namespace {

/// Whether some communicator has reserved this process for its call.
std::atomic<bool> process_reserved{false};

/// Reserves all of the communicator's processes or none. Two communicators that took them one by
/// one, in different orders, would each hold MPI while waiting for the other.
void reserve_processes(const Comm& comm, Endpoint& endpoint, bool calls, CallSite site) {
  // A member that is still in another communicator's call may need the reservation to leave it.
  comm.barrier(site);
  for (std::uint64_t attempt = 1;; ++attempt) {
    const bool taken = calls && !process_reserved.exchange(true, std::memory_order_acquire);
    if (comm.allreduce(taken || !calls, logical_and, site)) return;
    if (taken) process_reserved.store(false, std::memory_order_release);
    // Rivals pause for different times, so that one of them gets through.
    const std::uint64_t scatter = (attempt + number(endpoint.world_rank())) * 0x9e3779b97f4a7c15U;
    const auto resume = std::chrono::steady_clock::now() + std::chrono::microseconds(scatter >> 54);
    endpoint.wait_for_outside({"with_mpi", site},
                              [&] { return std::chrono::steady_clock::now() >= resume; });
  }
}

MpiComm processes_of(Communicator& communicator, MPI_Comm team) {
  const Partition& partition = communicator.ranks()->by_process;
  const Shape& shape = communicator.endpoint().process().shape();
  std::vector<int> processes(partition.groups());
  for (int group = 0; group < partition.groups(); ++group) {
    processes[group] =
        number(shape.process_of(communicator.world_rank(partition.members(group).front())));
  }
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group some = MPI_GROUP_NULL;
  MPI_Comm made = MPI_COMM_NULL;
  check_mpi(MPI_Comm_group(team, &all), "MPI_Comm_group");
  check_mpi(MPI_Group_incl(all, partition.groups(), processes.data(), &some), "MPI_Group_incl");
  check_mpi(MPI_Comm_create_group(team, some, 0, &made), "MPI_Comm_create_group");
  MpiComm owned(made);
  check_mpi(MPI_Group_free(&some), "MPI_Group_free");
  check_mpi(MPI_Group_free(&all), "MPI_Group_free");
  // Libraries that are handed a communicator expect MPI's default.
  check_mpi(MPI_Comm_set_errhandler(made, MPI_ERRORS_ARE_FATAL), "MPI_Comm_set_errhandler");
  return owned;
}

/// Under weft-exec, each rank is a process to its program.
void lend_to_every_rank(const ProgramMpi& mpi, const Comm& comm,
                        const std::function<void(MPI_Comm)>& f, const Call& call) {
  MPI_Comm lent = mpi.to_mpi(comm, call);
  try {
    f(lent);
  } catch (...) {
    mpi.free(lent);
    throw;
  }
  mpi.free(lent);
}

}  // namespace
}  // namespace detail

void with_mpi(const Comm& comm, const std::function<void(MPI_Comm)>& f, CallSite site) {
  using namespace detail;
  const Call call{"with_mpi", site};
  if (const ProgramMpi* mpi = program_mpi) return lend_to_every_rank(*mpi, comm, f, call);
  auto& communicator = CollectiveCommunicator::of(MessageAccess::open(comm, call));
  Endpoint& endpoint = communicator.endpoint();
  const auto* transport = dynamic_cast<const MpiTransport*>(&endpoint.process().transport());
  if (transport == nullptr) misuse(communicator, call, "the team does not run on MPI");

  const bool calls = communicator.by_process().me() == 0;
  reserve_processes(comm, endpoint, calls, site);
  std::exception_ptr failure;
  if (calls) {
    is_in_with_mpi = true;
    try {
      // The other processes may need a message that a sibling is about to send for this rank.
      endpoint.processes().await_outboxes();
      const std::scoped_lock alone(MpiLock::instance());
      f(processes_of(communicator, transport->spare_comm()).get());
    } catch (...) {
      failure = std::current_exception();
    }
    is_in_with_mpi = false;
    process_reserved.store(false, std::memory_order_release);
  }
  meet_in_process(communicator, call);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace weft
