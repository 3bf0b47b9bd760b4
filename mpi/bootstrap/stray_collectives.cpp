#include "mpi/bootstrap/stray_collectives.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <mutex>
#include <tuple>

#include "lib/p2p/call.hpp"
#include "lib/p2p/endpoint.hpp"
#include "mpi/bootstrap/imports.hpp"
#include "mpi/transport/library.hpp"

namespace weft::detail {
namespace {

std::mutex first_caller_mutex;
/// Of the attribute that holds the first rank to call. Each team starts afresh, with a new key.
int first_caller_key = MPI_KEYVAL_INVALID;

void check_only_caller(MPI_Comm comm, const Call& call) {
  const Endpoint* const endpoint = Endpoint::current();
  if (endpoint == nullptr || is_in_with_mpi || comm == MPI_COMM_SELF || comm == MPI_COMM_NULL)
    return;
  const std::intptr_t rank = number(endpoint->world_rank());
  std::intptr_t first = rank;
  int is_set = 0;
  const std::scoped_lock lock(first_caller_mutex);
  PMPI_Comm_get_attr(comm, first_caller_key, &first, &is_set);
  if (is_set == 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    PMPI_Comm_set_attr(comm, first_caller_key, reinterpret_cast<void*>(rank));
  } else if (first != rank) {
    endpoint->fail(fmt::format(
        "{}{}: ranks {} and {} both call MPI's collectives on one communicator, but to MPI their "
        "process is a single rank. Start the program with weft-exec, or use Weft's collective or "
        "with_mpi",
        call.name, place_of(call), first, rank));
  }
}

template <auto function, std::size_t comm_index, class = decltype(function)>
struct Watched;

template <auto function, std::size_t comm_index, class... Arguments>
struct Watched<function, comm_index, int (*)(Arguments...)> {
  static int call(Arguments... arguments) {
    check_only_caller(std::get<comm_index>(std::tie(arguments...)),
                      {name, site_of_code(__builtin_return_address(0))});
    return function(arguments...);
  }

  static Redirection as(const char* its_name) {
    name = its_name;
    return {name, reinterpret_cast<void*>(function), reinterpret_cast<void*>(call)};
  }

  static inline const char* name = nullptr;
};

}  // namespace

#define WEFT_WATCH(name, comm_index) Watched<PMPI_##name, comm_index>::as("MPI_" #name)
#define WEFT_WATCH_BOTH(blocking, nonblocking, comm_index) \
  WEFT_WATCH(blocking, comm_index), WEFT_WATCH(nonblocking, comm_index)

void watch_for_stray_collectives() {
  static const Redirection collectives[] = {
      WEFT_WATCH_BOTH(Allgather, Iallgather, 6),
      WEFT_WATCH_BOTH(Allgatherv, Iallgatherv, 7),
      WEFT_WATCH_BOTH(Allreduce, Iallreduce, 5),
      WEFT_WATCH_BOTH(Alltoall, Ialltoall, 6),
      WEFT_WATCH_BOTH(Alltoallv, Ialltoallv, 8),
      WEFT_WATCH_BOTH(Alltoallw, Ialltoallw, 8),
      WEFT_WATCH_BOTH(Barrier, Ibarrier, 0),
      WEFT_WATCH_BOTH(Bcast, Ibcast, 4),
      WEFT_WATCH_BOTH(Comm_dup, Comm_idup, 0),
      WEFT_WATCH_BOTH(Exscan, Iexscan, 5),
      WEFT_WATCH_BOTH(Gather, Igather, 7),
      WEFT_WATCH_BOTH(Gatherv, Igatherv, 8),
      WEFT_WATCH_BOTH(Reduce, Ireduce, 6),
      WEFT_WATCH_BOTH(Reduce_scatter, Ireduce_scatter, 5),
      WEFT_WATCH_BOTH(Reduce_scatter_block, Ireduce_scatter_block, 5),
      WEFT_WATCH_BOTH(Scan, Iscan, 5),
      WEFT_WATCH_BOTH(Scatter, Iscatter, 7),
      WEFT_WATCH_BOTH(Scatterv, Iscatterv, 8),
      WEFT_WATCH(Cart_create, 0),
      WEFT_WATCH(Comm_create, 0),
      WEFT_WATCH(Comm_split, 0),
      WEFT_WATCH(Comm_split_type, 0),
      WEFT_WATCH(File_open, 0),
  };
  const std::scoped_lock lock(first_caller_mutex);
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN,
                                   &first_caller_key, nullptr),
            "MPI_Comm_create_keyval");
  redirect_imports(collectives);
}

}  // namespace weft::detail
