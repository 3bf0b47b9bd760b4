// What must end a job under weft-exec, with a message that names the cause.

#include <map>
#include <thread>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

void wait_for_left() {
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, left, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void use_freed_communicator() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm stale = comm;
  MPI_Comm_free(&comm);
  MPI_Barrier(stale);
}

void receive_another_type() {
  float real = 0;
  MPI_Sendrecv(&me, 1, MPI_INT, right, 0, &real, 1, MPI_FLOAT, left, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

void call_from_two_threads() {
  std::thread other(wait_for_left);
  wait_for_left();
  other.join();
}

void make_window(MPI_Aint bytes, MPI_Win& window) {
  void* base = nullptr;
  MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base),
                          &window);
}

void keep_lock() {
  MPI_Win window = MPI_WIN_NULL;
  make_window(8, window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
}

void put_into_window() {
  MPI_Win window = MPI_WIN_NULL;
  make_window(8, window);
  MPI_Put(&me, 1, MPI_INT, right, 0, 1, MPI_INT, window);
}

void spawn_process() {
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                 MPI_ERRCODES_IGNORE);
}

void start_tool_interface() {
  int provided = -1;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
}

void leave_requests() {
  static Ints data(20000);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(data.data(), 20000, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &request);
  MPI_Send_init(&me, 1, MPI_INT, right, 9, MPI_COMM_WORLD, &request);
}

}  // namespace

void make_mistake(const std::string& name) {
  const std::map<std::string, void (*)()> mistakes{
      {"deadlock", wait_for_left},
      {"stale", use_freed_communicator},
      {"other-type", receive_another_type},
      {"two-threads", call_from_two_threads},
      {"kept-lock", keep_lock},
      {"one-sided", put_into_window},
      {"spawn", spawn_process},
      {"tools", start_tool_interface},
      {"left-pending", leave_requests},
      {"bad-rank", [] { MPI_Send(&me, 1, MPI_INT, ranks, 0, MPI_COMM_WORLD); }},
      {"other-root", [] { MPI_Bcast(Ints(1).data(), 1, MPI_INT, me % 2, MPI_COMM_WORLD); }},
      {"abort", [] { MPI_Abort(MPI_COMM_WORLD, 17); }},
      {"huge-window",
       [] {
         MPI_Win window = MPI_WIN_NULL;
         make_window(MPI_Aint{1} << 55, window);
       }},
  };
  mistakes.at(name)();
}

}  // namespace plain_mpi
