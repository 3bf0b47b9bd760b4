#include <array>

#include "tests/mpi/compat/transcript.hpp"

/// Notes the class of the error that a call returns.
#define REFUSED(...) note(#__VA_ARGS__, class_of(__VA_ARGS__))

namespace plain_mpi {
namespace {

void give_bad_arguments(MPI_Comm comm) {
  int value = 0;
  int other = 0;
  double real = 0;
  MPI_Datatype loose = MPI_DATATYPE_NULL;
  CALL(MPI_Type_contiguous, 1, MPI_INT, &loose);
  REFUSED(MPI_Send(&value, 1, MPI_INT, ranks, 0, comm));
  REFUSED(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm));
  REFUSED(MPI_Send(&value, -1, MPI_INT, 0, 0, comm));
  REFUSED(MPI_Send(&value, 1, MPI_INT, 0, -7, comm));
  REFUSED(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, comm));
  REFUSED(MPI_Send(&value, 1, loose, 0, 0, comm));
  REFUSED(MPI_Send(nullptr, 1, MPI_INT, 0, 0, comm));
  REFUSED(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL));
  REFUSED(MPI_Recv(&value, 1, MPI_INT, -9, 0, comm, MPI_STATUS_IGNORE));
  REFUSED(MPI_Bcast(&value, 1, MPI_INT, ranks, comm));
  REFUSED(MPI_Allreduce(&value, &other, 1, MPI_INT, MPI_OP_NULL, comm));
  REFUSED(MPI_Allreduce(MPI_IN_PLACE, &real, 1, MPI_DOUBLE, MPI_BOR, comm));
  REFUSED(MPI_Comm_rank(comm, nullptr));
  REFUSED(MPI_Cartdim_get(comm, &value));
  REFUSED(MPI_Group_size(MPI_GROUP_NULL, &value));
  REFUSED(MPI_Type_contiguous(-1, MPI_INT, &loose));
  MPI_Datatype predefined = MPI_INT;
  REFUSED(MPI_Type_free(&predefined));
  MPI_Comm world = MPI_COMM_WORLD;
  REFUSED(MPI_Comm_free(&world));
  MPI_Request request = MPI_REQUEST_NULL;
  REFUSED(MPI_Start(&request));
  CALL(MPI_Type_free, &loose);
}

/// The message is lost, but nothing past the buffer is written, and later ones arrive.
void truncate_messages(MPI_Comm comm) {
  const Ints sent = numbers(3);
  for (int i = 0; i < 4; ++i) CALL(MPI_Send, sent.data(), 3, MPI_INT, right, i, comm);
  Ints received = blank(8);
  std::array<MPI_Status, 2> statuses{};
  std::array<MPI_Request, 2> requests{};
  REFUSED(MPI_Recv(received.data(), 2, MPI_INT, left, 0, comm, statuses.data()));
  CALL(MPI_Irecv, received.data(), 2, MPI_INT, left, 1, comm, requests.data());
  REFUSED(MPI_Wait(requests.data(), statuses.data()));
  CALL(MPI_Irecv, &received[4], 3, MPI_INT, left, 2, comm, requests.data());
  CALL(MPI_Irecv, received.data(), 2, MPI_INT, left, 3, comm, &requests[1]);
  for (int is_done = 0; is_done == 0;)
    CALL(MPI_Request_get_status, requests[0], &is_done, MPI_STATUS_IGNORE);
  REFUSED(MPI_Waitall(2, requests.data(), statuses.data()));
  note("truncated", class_of(statuses[0].MPI_ERROR), class_of(statuses[1].MPI_ERROR),
       Ints(received.begin() + 2, received.end()));
}

MPI_Comm expected_comm = MPI_COMM_NULL;

void note_comm_error(MPI_Comm* comm, int* code, ...) {
  note("handler", *comm == expected_comm, class_of(*code));
}

void use_own_handler() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm parent = MPI_COMM_NULL;
  CALL(MPI_Comm_dup, MPI_COMM_WORLD, &parent);
  CALL(MPI_Comm_create_errhandler, note_comm_error, &handler);
  CALL(MPI_Comm_set_errhandler, parent, MPI_Errhandler_f2c(MPI_Errhandler_c2f(handler)));
  cover("MPI_Errhandler_c2f");
  cover("MPI_Errhandler_f2c");
  CALL(MPI_Comm_split, parent, 0, 0, &expected_comm);
  MPI_Errhandler inherited = MPI_ERRHANDLER_NULL;
  CALL(MPI_Comm_get_errhandler, expected_comm, &inherited);
  ENSURE(inherited == handler);
  CALL(MPI_Errhandler_free, &handler);
  CALL(MPI_Errhandler_free, &inherited);
  CALL(MPI_Comm_free, &parent);
  ensure_handled(MPI_Send(&me, 1, MPI_INT, ranks, 0, expected_comm), MPI_ERR_RANK);
  CALL(MPI_Comm_call_errhandler, expected_comm, MPI_ERR_OTHER);
  CALL(MPI_Comm_free, &expected_comm);
}

std::string text_of_error(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = -1;
  CALL(MPI_Error_string, code, text.data(), &length);
  return text.data() + text_of(length);
}

void add_errors() {
  int its_class = -1;
  int code = -1;
  CALL(MPI_Add_error_class, &its_class);
  CALL(MPI_Add_error_code, its_class, &code);
  CALL(MPI_Add_error_string, code, ("an error of rank " + text_of(me)).c_str());
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  note("added", class_of(code) == its_class, text_of_error(code), text_of_error(MPI_ERR_TAG));
}

}  // namespace

void check_errors() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  CALL(MPI_Comm_get_errhandler, MPI_COMM_WORLD, &handler);
  ENSURE(handler == MPI_ERRORS_ARE_FATAL);
  use_own_handler();
  add_errors();

  MPI_Comm comm = MPI_COMM_NULL;
  for (MPI_Comm each : {MPI_COMM_WORLD, MPI_COMM_SELF})
    CALL(MPI_Comm_set_errhandler, each, MPI_ERRORS_RETURN);
  CALL(MPI_Comm_dup, MPI_COMM_WORLD, &comm);
  give_bad_arguments(comm);
  truncate_messages(comm);
  CALL(MPI_Comm_free, &comm);
  for (MPI_Comm each : {MPI_COMM_WORLD, MPI_COMM_SELF})
    CALL(MPI_Comm_set_errhandler, each, handler);
}

}  // namespace plain_mpi
