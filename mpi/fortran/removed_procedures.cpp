// The procedures of MPI-1 that the standard has removed, and that Fortran programs still call.
// Their offsets are plain integers.

#include "mpi/fortran/subroutine.hpp"

namespace weft::detail::fortran {
namespace {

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

int short_struct(int count, const int* lengths, const int* offsets, const int* types,
                 MPI_Datatype* made) {
  const std::vector<MPI_Aint> wide(offsets, offsets + std::max(count, 0));
  return WEFT_C(Type_create_struct)(count, lengths, wide.data(),
                                    handles_for<MPI_Datatype>(types, count).data(), made);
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

ProcedureTable removed_procedures() {
  return {
      WEFT_ADAPTED_AS(Address, Get_address, short_address),
      WEFT_ADAPTED_AS(Type_hvector, Type_create_hvector, short_hvector),
      WEFT_ADAPTED_AS(Type_hindexed, Type_create_hindexed, short_hindexed),
      WEFT_ADAPTED_AS(Type_struct, Type_create_struct, short_struct),
      WEFT_ADAPTED_AS(Type_lb, Type_get_extent, short_bound<true, false>),
      WEFT_ADAPTED_AS(Type_extent, Type_get_extent, short_bound<false, true>),
      WEFT_ADAPTED_AS(Type_ub, Type_get_extent, short_bound<true, true>),
      WEFT_RENAMED(Errhandler_get, Comm_get_errhandler),
      WEFT_RENAMED(Errhandler_set, Comm_set_errhandler),
  };
}

}  // namespace weft::detail::fortran
