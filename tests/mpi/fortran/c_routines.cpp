// What calls.F90 has done in C, as a library with a Fortran interface would.

#include <mpi.h>

extern "C" void swap_attribute_in_c_(const MPI_Fint* comm, const int* key, MPI_Aint* old_value) {
  MPI_Aint* address = nullptr;
  int is_set = 0;
  MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, static_cast<void*>(&address), &is_set);
  *old_value = *address;
  // Fortran is to see the pointer itself.
  MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *key, reinterpret_cast<void*>(0x4242));
}

extern "C" void wait_in_c_(MPI_Fint* request, MPI_Fint* status, int* is_ignored) {
  MPI_Request handle = MPI_Request_f2c(*request);
  MPI_Status result;
  MPI_Wait(&handle, &result);
  *request = MPI_Request_c2f(handle);
  *is_ignored = status == MPI_F_STATUS_IGNORE ? 1 : 0;
#ifdef MPICH
  if (static_cast<void*>(status) == MPI_F08_STATUS_IGNORE) *is_ignored = 1;
#endif
  if (*is_ignored == 0) MPI_Status_c2f(&result, status);
}
