// Between Weft's communicators and those of the program's MPI.

#include "mpi/compat/conversions.hpp"

#include "lib/coll/run/splitting.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/team/guest_team.hpp"
#include "mpi/bootstrap/mixing.hpp"
#include "mpi/compat/mpi_call.hpp"

namespace weft::detail::compat {
namespace {

template <class Function>
Function* as_program_sees(const char* name) {
  return reinterpret_cast<Function*>(find_mpi_function(name));
}

/// Runs `convert` as a call of Weft's API, whose errors are exceptions.
template <class Convert>
auto convert_comm(const Call& origin, Convert convert) try {
  MpiCall call(origin);
  if (call.rank.phase == MpiPhase::finalized)
    refuse(MPI_ERR_OTHER, "the program has already called MPI_Finalize");
  if (call.rank.phase == MpiPhase::before_init) {
    int provided = 0;
    as_program_sees<decltype(PMPI_Init_thread)>("MPI_Init_thread")(
        nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    call.rank.is_started_by_weft = true;
  }
  return convert(call);
} catch (const MpiFailure& failure) {
  throw UsageError(fmt::format("{}{}: {}", origin.name, place_of(origin), failure.cause));
}

// `Team()` names the world by the site's handle.
Comm comm_from_program(MPI_Comm handle, const Call& origin) {
  return convert_comm(origin, [&](MpiCall& call) {
    const CommObject& comm = call.comm_of(call.for_program(handle));
    check_intra(comm);
    return duplicate(*comm.communicator, origin);
  });
}

MPI_Comm comm_for_program(const Comm& comm, const Call& origin) {
  return convert_comm(origin, [&](MpiCall& call) {
    MPI_Comm made =
        publish_comm(call, *call.rank.world, duplicate(MessageAccess::open(comm, origin), origin));
    // Libraries that are handed a communicator expect MPI's default.
    call.comm_of(made).error_handler = MPI_ERRORS_ARE_FATAL;
    return made;
  });
}

void free_for_program(MPI_Comm comm) {
  as_program_sees<decltype(PMPI_Comm_free)>("MPI_Comm_free")(&comm);
}

}  // namespace

void open_api_to_programs() {
  static constexpr ProgramMpi functions{comm_from_program, comm_for_program, free_for_program};
  program_mpi = &functions;
  ranks_are_programs = true;
}

}  // namespace weft::detail::compat
