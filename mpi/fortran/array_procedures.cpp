// The procedures that take an array of handles. Fortran counts their elements from 1.

#include <span>

#include "mpi/fortran/subroutine.hpp"

namespace weft::detail::fortran {
namespace {

/// Gives Fortran the requests as the call has left them, also after an error.
class RequestArray {
 public:
  RequestArray(int* numbers, int count)
      : numbers_(numbers), handles_(handles_for<MPI_Request>(numbers, count)) {}
  RequestArray(const RequestArray&) = delete;
  RequestArray& operator=(const RequestArray&) = delete;
  ~RequestArray() {
    for (std::size_t index = 0; index < handles_.size(); ++index) {
      if (handles_[index] != nullptr)
        numbers_[index] = Numbering<MPI_Request>::number(handles_[index]);
    }
  }

  MPI_Request* data() { return handles_.data(); }

 private:
  int* numbers_;
  std::vector<MPI_Request> handles_;
};

int start_each(int count, int* requests) {
  return WEFT_C(Startall)(count, RequestArray(requests, count).data());
}

int wait_for_all(int count, int* requests, MPI_Status* statuses) {
  return WEFT_C(Waitall)(count, RequestArray(requests, count).data(), statuses);
}

int test_for_all(int count, int* requests, int* flag, MPI_Status* statuses) {
  return WEFT_C(Testall)(count, RequestArray(requests, count).data(), flag, statuses);
}

int wait_for_any(int count, int* requests, int* index, MPI_Status* status) {
  *index = MPI_UNDEFINED;
  const int code = WEFT_C(Waitany)(count, RequestArray(requests, count).data(), index, status);
  if (*index != MPI_UNDEFINED) ++*index;
  return code;
}

int test_for_any(int count, int* requests, int* index, int* flag, MPI_Status* status) {
  *index = MPI_UNDEFINED;
  const int code =
      WEFT_C(Testany)(count, RequestArray(requests, count).data(), index, flag, status);
  if (*index != MPI_UNDEFINED) ++*index;
  return code;
}

template <compat::MpiName name>
int complete_some(int count, int* requests, int* completed, int* indices, MPI_Status* statuses) {
  *completed = MPI_UNDEFINED;
  const int code = reinterpret_cast<decltype(&PMPI_Waitsome)>(c_address<name>)(
      count, RequestArray(requests, count).data(), completed, indices, statuses);
  for (int& index : std::span(indices, std::max(*completed, 0))) ++index;
  return code;
}

int create_struct(int count, const int* lengths, const MPI_Aint* offsets, const int* types,
                  MPI_Datatype* made) {
  return WEFT_C(Type_create_struct)(count, lengths, offsets,
                                    handles_for<MPI_Datatype>(types, count).data(), made);
}

int get_contents(MPI_Datatype type, int most_integers, int most_addresses, int most_types,
                 int* integers, MPI_Aint* addresses, int* types) {
  std::vector<MPI_Datatype> parts(std::max(most_types, 0));
  const int code = WEFT_C(Type_get_contents)(type, most_integers, most_addresses, most_types,
                                             integers, addresses, parts.data());
  std::transform(parts.begin(), std::ranges::find(parts, nullptr), types,
                 Numbering<MPI_Datatype>::number);
  return code;
}

struct PeerCounts {
  int sources = 0;
  int destinations = 0;
};

PeerCounts all_peers(MPI_Comm comm) {
  int is_inter = 0;
  int size = 0;
  WEFT_C(Comm_test_inter)(comm, &is_inter);
  (is_inter != 0 ? WEFT_C(Comm_remote_size) : WEFT_C(Comm_size))(comm, &size);
  return {size, size};
}

PeerCounts neighbours(MPI_Comm comm) {
  int kind = MPI_UNDEFINED;
  int count = 0;
  WEFT_C(Topo_test)(comm, &kind);
  if (kind == MPI_CART) {
    WEFT_C(Cartdim_get)(comm, &count);
    return {2 * count, 2 * count};
  }
  if (kind == MPI_GRAPH) {
    int rank = 0;
    WEFT_C(Comm_rank)(comm, &rank);
    WEFT_C(Graph_neighbors_count)(comm, rank, &count);
    return {count, count};
  }
  PeerCounts counts;
  int is_weighted = 0;
  if (kind == MPI_DIST_GRAPH)
    WEFT_C(Dist_graph_neighbors_count)(comm, &counts.sources, &counts.destinations, &is_weighted);
  return counts;
}

/// `Request` is nothing for the blocking form.
template <compat::MpiName name, PeerCounts peers_in(MPI_Comm), class Offset, class... Request>
struct TypedExchange {
  static int run(const void* sent, const int* sent_counts, const Offset* sent_offsets,
                 const int* sent_types, void* received, const int* received_counts,
                 const Offset* received_offsets, const int* received_types, MPI_Comm comm,
                 Request... request) {
    using Function = int(const void*, const int*, const Offset*, const MPI_Datatype*, void*,
                         const int*, const Offset*, const MPI_Datatype*, MPI_Comm, Request...);
    const PeerCounts peers = peers_in(comm);
    const int sends = sent == MPI_IN_PLACE ? 0 : peers.destinations;
    return reinterpret_cast<Function*>(c_address<name>)(
        sent, sent_counts, sent_offsets, handles_for<MPI_Datatype>(sent_types, sends).data(),
        received, received_counts, received_offsets,
        handles_for<MPI_Datatype>(received_types, peers.sources).data(), comm, request...);
  }
};

}  // namespace

#define WEFT_EXCHANGE(name, ...) WEFT_ADAPTED(name, TypedExchange<"MPI_" #name, __VA_ARGS__>::run)

ProcedureTable array_procedures() {
  return {
      WEFT_ADAPTED(Startall, start_each),
      WEFT_ADAPTED(Waitall, wait_for_all),
      WEFT_ADAPTED(Testall, test_for_all),
      WEFT_ADAPTED(Waitany, wait_for_any),
      WEFT_ADAPTED(Testany, test_for_any),
      WEFT_ADAPTED(Waitsome, complete_some<"MPI_Waitsome">),
      WEFT_ADAPTED(Testsome, complete_some<"MPI_Testsome">),
      WEFT_ADAPTED(Type_create_struct, create_struct),
      WEFT_ADAPTED(Type_get_contents, get_contents),
      WEFT_EXCHANGE(Alltoallw, all_peers, int),
      WEFT_EXCHANGE(Ialltoallw, all_peers, int, MPI_Request*),
      WEFT_EXCHANGE(Neighbor_alltoallw, neighbours, MPI_Aint),
      WEFT_EXCHANGE(Ineighbor_alltoallw, neighbours, MPI_Aint, MPI_Request*),
  };
}

}  // namespace weft::detail::fortran
