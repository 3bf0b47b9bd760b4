#include <algorithm>
#include <array>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

/// Six receives, with a null request among them. `complete(requests, statuses)` completes some, and
/// returns their indices.
template <class Complete>
void complete_receives(const char* label, Complete complete) {
  Ints received = blank(7);
  std::vector<MPI_Request> requests(7, MPI_REQUEST_NULL);
  const Ints tags{6, 0, 5, 1, 4, 2};
  for (const int tag : tags)
    CALL(MPI_Irecv, &received[tag], 1, MPI_INT, left, tag, MPI_COMM_WORLD, &requests[tag]);
  for (const int tag : tags)
    CALL(MPI_Ssend, &numbers(7)[tag], 1, MPI_INT, right, tag, MPI_COMM_WORLD);

  Ints reported = blank(7);
  std::vector<MPI_Status> statuses(7);
  while (std::ranges::count(requests, MPI_REQUEST_NULL) < 7) {
    const Ints indices = complete(requests.data(), statuses.data());
    for (std::size_t i = 0; i < indices.size(); ++i) reported.at(indices[i]) = statuses[i].MPI_TAG;
  }
  note(label, received, reported);
}

void complete_in_each_way() {
  complete_receives("waitany", [](MPI_Request* requests, MPI_Status* statuses) {
    int index = -1;
    CALL(MPI_Waitany, 7, requests, &index, statuses);
    return Ints{index};
  });
  complete_receives("testany", [](MPI_Request* requests, MPI_Status* statuses) {
    int index = -1;
    int is_done = -1;
    CALL(MPI_Testany, 7, requests, &index, &is_done, statuses);
    return Ints(is_done, index);
  });
  for (const auto some : {USE(MPI_Waitsome), USE(MPI_Testsome)}) {
    complete_receives("some", [&](MPI_Request* requests, MPI_Status* statuses) {
      Ints indices(7);
      int count = -1;
      some(7, requests, &count, indices.data(), statuses);
      indices.resize(count);
      return indices;
    });
  }
  complete_receives("testall", [](MPI_Request* requests, MPI_Status* statuses) {
    int are_done = -1;
    CALL(MPI_Testall, 7, requests, &are_done, statuses);
    return are_done != 0 ? Ints{0, 1, 2, 3, 4, 5, 6} : Ints{};
  });
}

void complete_nothing() {
  int value = 0;
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  CALL(MPI_Recv_init, &value, 1, MPI_INT, left, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Status status;
  Ints answers = blank(7);
  CALL(MPI_Wait, &requests[1], &status);
  note("inactive", status, requests[1] != MPI_REQUEST_NULL);
  CALL(MPI_Test, requests.data(), answers.data(), &status);
  note("null", status);
  CALL(MPI_Waitany, 2, requests.data(), &answers[1], MPI_STATUS_IGNORE);
  CALL(MPI_Testany, 2, requests.data(), &answers[2], &answers[3], MPI_STATUS_IGNORE);
  CALL(MPI_Waitsome, 2, requests.data(), &answers[4], &value, MPI_STATUSES_IGNORE);
  CALL(MPI_Testsome, 2, requests.data(), &answers[5], &value, MPI_STATUSES_IGNORE);
  CALL(MPI_Testall, 2, requests.data(), &answers[6], MPI_STATUSES_IGNORE);
  note("nothing", answers);
  CALL(MPI_Request_free, &requests[1]);
}

/// The requests outlive their datatype and their communicator.
void restart_requests() {
  MPI_Comm comm = MPI_COMM_NULL;
  CALL(MPI_Comm_dup, MPI_COMM_WORLD, &comm);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CALL(MPI_Type_indexed, 3, Ints{2, 1, 1}.data(), Ints{5, 0, 3}.data(), MPI_INT, &type);
  CALL(MPI_Type_commit, &type);
  Ints sent = numbers(8);
  Ints received = blank(7);
  std::array<MPI_Request, 2> requests{};
  CALL(MPI_Recv_init, received.data(), 1, type, MPI_ANY_SOURCE, 3, comm, requests.data());
  CALL(MPI_Send_init, sent.data(), 4, MPI_INT, right, 3, comm, &requests[1]);
  CALL(MPI_Type_free, &type);
  CALL(MPI_Comm_free, &comm);
  for (int round = 0; round < 3; ++round) {
    std::ranges::rotate(sent, sent.begin() + 1);
    for (MPI_Request& request : requests) CALL(MPI_Start, &request);
    MPI_Status status;
    for (int is_done = 0; is_done == 0;)
      CALL(MPI_Request_get_status, requests[0], &is_done, &status);
    note("restarted", received, status);
    CALL(MPI_Waitall, 2, requests.data(), MPI_STATUSES_IGNORE);
  }
  for (MPI_Request& request : requests) CALL(MPI_Request_free, &request);
}

void cancel_and_free() {
  Ints received = blank(30000);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  Ints flags = blank(2);
  CALL(MPI_Irecv, received.data(), 1, MPI_INT, MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, &request);
  request = MPI_Request_f2c(MPI_Request_c2f(request));
  cover("MPI_Request_c2f");
  cover("MPI_Request_f2c");
  CALL(MPI_Test, &request, flags.data(), &status);
  CALL(MPI_Cancel, &request);
  CALL(MPI_Wait, &request, &status);
  CALL(MPI_Test_cancelled, &status, &flags[1]);
  note("cancelled", flags);
  CALL(MPI_Barrier, MPI_COMM_WORLD);

  const Ints sent = numbers(30000);
  CALL(MPI_Isend, sent.data(), 30000, MPI_INT, right, 8, MPI_COMM_WORLD, &request);
  CALL(MPI_Request_free, &request);
  CALL(MPI_Recv, received.data(), 30000, MPI_INT, left, 8, MPI_COMM_WORLD, &status);
  CALL(MPI_Test_cancelled, &status, &flags[1]);
  note("freed", received, flags);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
}

/// Its callbacks count their calls.
MPI_Request start_generalised(Ints& calls) {
  const auto query = [](void* state, MPI_Status* status) {
    ++static_cast<int*>(state)[0];
    status->MPI_SOURCE = 3;
    status->MPI_TAG = 4;
    status->MPI_ERROR = MPI_SUCCESS;
    CALL(MPI_Status_set_cancelled, status, 0);
    CALL(MPI_Status_set_elements, status, MPI_INT, 5);
    return MPI_SUCCESS;
  };
  const auto release = [](void* state) {
    ++static_cast<int*>(state)[1];
    return MPI_SUCCESS;
  };
  const auto cancel = [](void* state, int is_complete) {
    static_cast<int*>(state)[2] += is_complete != 0 ? 10 : 1;
    return MPI_SUCCESS;
  };
  MPI_Request request = MPI_REQUEST_NULL;
  CALL(MPI_Grequest_start, query, release, cancel, calls.data(), &request);
  return request;
}

void complete_generalised() {
  Ints calls(3);
  MPI_Request request = start_generalised(calls);
  MPI_Status status;
  int is_done = -1;
  CALL(MPI_Test, &request, &is_done, &status);
  CALL(MPI_Cancel, &request);
  note("generalised", is_done, calls);
  CALL(MPI_Grequest_complete, request);
  CALL(MPI_Cancel, &request);
  CALL(MPI_Request_get_status, request, &is_done, &status);
  note("generalised", is_done, calls, status);
  CALL(MPI_Wait, &request, &status);
  note("generalised", calls, status, request == MPI_REQUEST_NULL);

  request = start_generalised(calls);
  CALL(MPI_Grequest_complete, request);
  CALL(MPI_Request_free, &request);
  note("generalised", calls);
}

}  // namespace

void check_requests() {
  complete_in_each_way();
  complete_nothing();
  restart_requests();
  cancel_and_free();
  complete_generalised();
}

}  // namespace plain_mpi
