// The procedures whose parameters differ from C's.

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

}  // namespace

ProcedureTable special_procedures() {
  return {
      WEFT_ADAPTED(Init, start_mpi),
      WEFT_ADAPTED(Init_thread, start_with_threads),
      WEFT_ADAPTED(Buffer_detach, detach_buffer),
      WEFT_RENAMED(Buffer_detach_f08, Buffer_detach),
      {"Pcontrol", reinterpret_cast<void*>(&control_profiling), c_address<"MPI_Pcontrol">},
      {"Wtime", c_address<"MPI_Wtime">, c_address<"MPI_Wtime">},
      {"Wtick", c_address<"MPI_Wtick">, c_address<"MPI_Wtick">},
  };
}

}  // namespace weft::detail::fortran
