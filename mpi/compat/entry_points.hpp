// All that the loader of `weft-exec` knows of MPI's functions.
//
// A rank's program has its own copies of the C and C++ libraries. So no exception, `FILE` or
// `errno` crosses between it and these functions, and its callbacks must run on its own threads.

#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace weft {
class Comm;
}

namespace weft::detail {

/// What a program calls in place of the site's function of this name, such as "MPI_Send" or
/// "MPIX_Query_cuda_support". The loader asks for "MPI_Send" when a program wants "PMPI_Send". It
/// is null if the function is not implemented, and it is the site's own where that needs no rank
/// and takes no handle. This works before MPI has started, and on any thread.
void* find_mpi_function(std::string_view name);

/// The names that it knows, in no order.
std::vector<std::string_view> mpi_function_names();

/// Open MPI's predefined handles, null ones too, are the addresses of objects such as
/// `ompi_mpi_double`. An executable may have room of its own for those that it names (a copy
/// relocation), with the address fixed in its code. The whole rank, libraries included, then knows
/// the handle by that address. So every handle that comes from the program goes through `to_site`,
/// and every one that goes to it, as a result or in a callback, through `to_program`. Both leave
/// all other values as they are.
struct HandleCopies {
  struct Copy {
    void* in_program;  ///< The loader has stored `at_site` in its first word.
    void* at_site;
  };

  template <class Object>
  [[nodiscard]] Object* to_site(Object* handle) const {
    if (reinterpret_cast<std::uintptr_t>(handle) - first_address >= span_bytes) return handle;
    void* at_site = nullptr;
    std::memcpy(&at_site, static_cast<const void*>(handle), sizeof(at_site));
    return static_cast<Object*>(at_site);
  }

  /// MPICH's handles are integers, of which there are no copies.
  [[nodiscard]] static int to_site(int handle) { return handle; }
  [[nodiscard]] static int to_program(int handle) { return handle; }

  /// It searches, so a hot path keeps the answer, which never changes.
  template <class Object>
  [[nodiscard]] Object* to_program(Object* handle) const {
    for (const Copy& copy : copies) {
      if (copy.at_site == handle) return static_cast<Object*>(copy.in_program);
    }
    return handle;
  }

  std::vector<Copy> copies;
  /// The addresses that hold all the copies, and no other handle.
  std::uintptr_t first_address = 0;
  std::uintptr_t span_bytes = 0;
};

/// One rank's communicators, requests and so on.
class MpiRank;

/// Called inside `weft::run` on every rank's own thread, before the program's constructors. It may
/// be collective. MPI's functions on this thread belong to the result from then on.
MpiRank& begin_mpi_rank(Comm& world, HandleCopies handles);

/// Called first on each thread that the rank starts, directly or not, so that MPI's functions there
/// belong to it. On a thread of no rank, those that need one end the job with their name.
void join_mpi_rank(MpiRank& rank);

enum class MpiPhase { before_init, initialized, finalized };

/// How far the program has come by its own calls. Any thread of the rank may ask.
MpiPhase mpi_phase(const MpiRank& rank);

/// Called on the rank's own thread after the program's exit handlers and destructors, unless the
/// phase is `initialized`, for which the loader ends the job. It is not collective, and calls none
/// of the program's code.
void end_mpi_rank(MpiRank& rank);

}  // namespace weft::detail
