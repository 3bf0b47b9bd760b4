// The procedures whose parameters differ from C's, and those of MPI-1 that Open MPI still has.

#include "mpi/fortran/subroutine.hpp"

namespace weft::detail::fortran {
namespace {

int start_mpi() { return WEFT_C(Init)(nullptr, nullptr); }

int start_with_threads(int required, int* provided) {
  return WEFT_C(Init_thread)(nullptr, nullptr, required, provided);
}

/// Only `mpi_f08` is given the address. The others pass the buffer itself.
int detach_buffer(void* /*buffer*/, int* bytes) {
  void* address = nullptr;
  return WEFT_C(Buffer_detach)(static_cast<void*>(&address), bytes);
}

/// It has no error code.
void control_profiling(const int* level) { WEFT_C(Pcontrol)(*level); }

// Only the difference of two such addresses means anything.
int short_address(const void* location, int* address) {
  MPI_Aint whole = 0;
  const int code = WEFT_C(Get_address)(location, &whole);
  *address = static_cast<int>(whole);
  return code;
}

int short_hvector(int count, int length, int stride, MPI_Datatype type, MPI_Datatype* made) {
  return WEFT_C(Type_create_hvector)(count, length, stride, type, made);
}

int short_hindexed(int count, const int* lengths, const int* offsets, MPI_Datatype type,
                   MPI_Datatype* made) {
  const std::vector<MPI_Aint> wide(offsets, offsets + std::max(count, 0));
  return WEFT_C(Type_create_hindexed)(count, lengths, wide.data(), type, made);
}

/// The lower bound, the extent, or their sum.
template <bool with_lower_bound, bool with_extent>
int short_bound(MPI_Datatype type, int* result) {
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  const int code = WEFT_C(Type_get_extent)(type, &lower_bound, &extent);
  *result = static_cast<int>((with_lower_bound ? lower_bound : 0) + (with_extent ? extent : 0));
  return code;
}

}  // namespace

#define WEFT_RENAMED(name, c_name) \
  Procedure { #name, WEFT_PLAIN(c_name).code, c_address<"MPI_" #c_name> }

ProcedureTable special_procedures() {
  return {
      WEFT_ADAPTED(Init, start_mpi),
      WEFT_ADAPTED(Init_thread, start_with_threads),
      WEFT_ADAPTED(Buffer_detach, detach_buffer),
      WEFT_RENAMED(Buffer_detach_f08, Buffer_detach),
      {"Pcontrol", reinterpret_cast<void*>(&control_profiling), c_address<"MPI_Pcontrol">},
      {"Wtime", c_address<"MPI_Wtime">, c_address<"MPI_Wtime">},
      {"Wtick", c_address<"MPI_Wtick">, c_address<"MPI_Wtick">},

      WEFT_ADAPTED_AS(Address, Get_address, short_address),
      WEFT_ADAPTED_AS(Type_hvector, Type_create_hvector, short_hvector),
      WEFT_ADAPTED_AS(Type_hindexed, Type_create_hindexed, short_hindexed),
      WEFT_ADAPTED_AS(Type_lb, Type_get_extent, short_bound<true, false>),
      WEFT_ADAPTED_AS(Type_extent, Type_get_extent, short_bound<false, true>),
      WEFT_ADAPTED_AS(Type_ub, Type_get_extent, short_bound<true, true>),
      WEFT_RENAMED(Errhandler_get, Comm_get_errhandler),
      WEFT_RENAMED(Errhandler_set, Comm_set_errhandler),
  };
}

}  // namespace weft::detail::fortran
