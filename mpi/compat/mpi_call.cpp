#include "mpi/compat/mpi_call.hpp"

#include <cstdio>

#include <weft/team.hpp>

#include "lib/job/job_end.hpp"

namespace weft::detail::compat {
namespace {

// NOLINTNEXTLINE(bugprone-exception-escape): if formatting throws, the job ends all the same.
[[noreturn]] void stop_job_in(const Call& origin, const MpiRank* rank, std::string_view cause,
                              int exit_code) noexcept {
  prepare_abort(exit_code);
  fmt::print(stderr, "weft: {}{}{}: {}\n", origin.name,
             rank != nullptr ? fmt::format(" on rank {}", rank->world->rank()) : "",
             place_of(origin), cause);
  weft::abort(exit_code);
}

}  // namespace

void MpiCall::stop(std::string_view cause, int exit_code) const noexcept {
  stop_job_in(origin, &rank, cause, exit_code);
}

void MpiCall::stop_without_rank(const Call& origin) noexcept {
  stop_job_in(origin, nullptr, "it was called on a thread that no rank has started", 1);
}

// NOLINTNEXTLINE(bugprone-exception-escape): as above.
int MpiCall::note_failure() noexcept {
  try {
    throw;
  } catch (const MpiFailure& failure) {
    if (!ends_job(owner_of_errors().error_handler)) return failure.code;
    const std::string text = error_text(*this, failure.code);
    stop(failure.cause.empty() ? text : fmt::format("{} ({})", failure.cause, text), failure.code);
  } catch (...) {
    // Weft refuses the call where MPI might not, so the program may not be looking for an error.
    endpoint().fail_with_current_exception();
  }
}

// Since MPI 4, an error that belongs to no object goes to MPI_COMM_SELF. MPICH still gives it to
// the world while the former has no handler of the program's.
const ErrorOwner& MpiCall::owner_of_errors() const {
  if (owner != nullptr) return *owner;
  return MPI_VERSION >= 4 && !ends_job(rank.self->error_handler) ? *rank.self : *rank.world;
}

void MpiCall::call_error_handler(int code) const {
  const ErrorHandler* const handler = rank.error_handlers.find(owner_of_errors().error_handler);
  if (handler == nullptr) return;
  // A narrower handle is in the first bytes, since weft-exec runs on little-endian machines.
  std::uintptr_t handle = owner_of_errors().handle_bits;
  // Open MPI passes the function's name after the standard's arguments.
  handler->function(&handle, &code, origin.name, nullptr);
}

CommObject& MpiCall::other_comm(MPI_Comm handle) const {
  if (is(handle, MPI_COMM_SELF)) return *rank.self;
  if (is(handle, MPI_COMM_NULL)) refuse(MPI_ERR_COMM, "the communicator is MPI_COMM_NULL");
  refuse(MPI_ERR_COMM, "the handle is not that of a live communicator");
}

MPI_Datatype MpiCall::check_unusual_data(const void* address, std::int64_t count,
                                         MPI_Datatype handle) const {
  check_count(count);
  // MPICH does not look at the type of nothing, and programs count on that in MPI_Alltoallw.
  if (count == 0) return is(handle, MPI_DATATYPE_NULL) ? for_program(MPI_BYTE) : handle;
  const TypeObject& type = type_of(handle);
  if (type.size_bytes == 0) return handle;
  if (address == MPI_IN_PLACE) refuse(MPI_ERR_ARG, "MPI_IN_PLACE is not allowed there");
  if (type.true_lower_bound == 0) refuse(MPI_ERR_BUFFER, "the buffer is null");
  return handle;
}

void AdmissionScope::begin(Admission admission) noexcept try {
  MpiRank& rank = call_.rank;
  if (const MpiPhase phase = rank.phase; phase != MpiPhase::initialized) {
    call_.stop(phase == MpiPhase::before_init ? "it was called before MPI_Init"
                                              : "it was called after MPI_Finalize");
  }
  if (admission != Admission::exclusive) return;
  // A program may ask for MPI_THREAD_MULTIPLE, and never look at what it was given.
  if (rank.thread_level == MPI_THREAD_SERIALIZED) {
    const std::thread::id me = std::this_thread::get_id();
    std::thread::id inside;
    is_outermost_ = rank.thread_inside.compare_exchange_strong(inside, me);
    if (!is_outermost_ && inside != me) {
      call_.stop(
          "two threads of the rank are inside MPI at once, and weft-exec provides only "
          "MPI_THREAD_SERIALIZED");
    }
  }
  is_observed_ = rank.endpoint.observed();
  if (is_observed_) rank.endpoint.begin_call(call_.origin);
} catch (const std::exception& error) {
  call_.stop(error.what());
}

void AdmissionScope::end() const noexcept {
  if (is_observed_) call_.endpoint().hooks().end_call();
  if (!is_outermost_) return;
  flush_write_combining();  // The next thread may call the transport with no lock.
  call_.rank.thread_inside.store({}, std::memory_order_release);
}

}  // namespace weft::detail::compat
