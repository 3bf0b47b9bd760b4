// Stands between Weft and MPI, by the standard's profiling interface.

#include <mpi.h>

#include <atomic>
#include <string>

#include "tests/jobs/faults/fault_scenarios.hpp"

namespace weft::test {
namespace {

std::string failing_name;
std::atomic<int> calls_left{-1};

bool fails_now(const char* name) {
  if (calls_left < 0 || name != failing_name || calls_left.fetch_sub(1) != 0) return false;
  announce_fault();
  return true;
}

}  // namespace

void fail_mpi_call(const std::string& name, int after_calls) {
  failing_name = name;
  calls_left = after_calls;
}

}  // namespace weft::test

#define FAIL_OR_CALL(name, ...) \
  (weft::test::fails_now(#name) ? MPI_ERR_OTHER : P##name(__VA_ARGS__))

extern "C" {

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return FAIL_OR_CALL(MPI_Isend, data, count, type, to, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return FAIL_OR_CALL(MPI_Irecv, data, count, type, from, tag, comm, request);
}

int MPI_Issend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request* request) {
  // One of a single byte is a process's goodbye.
  if (count == 1 && weft::test::fails_now("goodbye")) return MPI_ERR_OTHER;
  return FAIL_OR_CALL(MPI_Issend, data, count, type, to, tag, comm, request);
}

int MPI_Start(MPI_Request* request) { return FAIL_OR_CALL(MPI_Start, request); }

int MPI_Test(MPI_Request* request, int* done, MPI_Status* status) {
  return FAIL_OR_CALL(MPI_Test, request, done, status);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* copy) { return FAIL_OR_CALL(MPI_Comm_dup, comm, copy); }

}  // extern "C"

#undef FAIL_OR_CALL
