#include <algorithm>
#include <array>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

/// In `int`s: on each side of each change of protocol.
constexpr std::array message_lengths{0, 1, 9, 10, 1024, 1025, 3000, 8193, 70000};

void send_in_each_mode(MPI_Comm comm, int length) {
  const int to = (rank_in(comm) + 1) % size_of(comm);
  const int from = (rank_in(comm) + size_of(comm) - 1) % size_of(comm);
  const std::array blocking{USE(MPI_Send), USE(MPI_Ssend), USE(MPI_Bsend), USE(MPI_Rsend)};
  const std::array starting{USE(MPI_Isend), USE(MPI_Issend), USE(MPI_Ibsend), USE(MPI_Irsend)};
  const std::array lasting{USE(MPI_Send_init), USE(MPI_Ssend_init), USE(MPI_Bsend_init),
                           USE(MPI_Rsend_init)};
  // A ready send needs its receive to be posted.
  std::vector<Ints> received(12, blank(length + 2));
  std::vector<MPI_Request> requests(20, MPI_REQUEST_NULL);
  for (int tag = 0; tag < 12; ++tag)
    CALL(MPI_Irecv, received[tag].data(), length + 1, MPI_INT, from, tag, comm, &requests[tag]);
  CALL(MPI_Barrier, comm);

  const Ints sent = numbers(length + 12);
  for (int mode = 0; mode < 4; ++mode) {
    ENSURE(blocking[mode](&sent[mode], length, MPI_INT, to, mode, comm) == MPI_SUCCESS);
    starting[mode](&sent[4 + mode], length, MPI_INT, to, 4 + mode, comm, &requests[12 + mode]);
    lasting[mode](&sent[8 + mode], length, MPI_INT, to, 8 + mode, comm, &requests[16 + mode]);
  }
  CALL(MPI_Startall, 4, &requests[16]);
  std::vector<MPI_Status> statuses(20);
  CALL(MPI_Waitall, 20, requests.data(), statuses.data());
  for (int tag = 0; tag < 12; ++tag) note("mode", received[tag], statuses[tag]);
  for (int i = 16; i < 20; ++i) CALL(MPI_Request_free, &requests[i]);
  ENSURE(std::ranges::count(requests, MPI_REQUEST_NULL) == 20);
}

void exchange_in_ring(int length) {
  Ints sent = numbers(length + 1);
  Ints received = blank(length + 1);
  MPI_Status status;
  CALL(MPI_Sendrecv, sent.data(), length, MPI_INT, right, length, received.data(), length + 1,
       MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  note("sendrecv", received, status);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  CALL(MPI_Sendrecv_replace, sent.data(), length, MPI_INT, left, 7, right, 7, MPI_COMM_WORLD,
       &status);
  note("replace", sent, status);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
}

/// Every rank sends before any receives, and far more than Weft's credits allow.
void flood_with_short_sends() {
  constexpr int messages = 4000;
  constexpr int length = 50;
  // The site's MPI would block at some point, so it is given requests.
  Ints data = numbers(length);
  std::vector<Ints> kept(messages, data);
  std::vector<MPI_Request> requests(messages, MPI_REQUEST_NULL);
  for (int i = 0; i < messages; ++i) {
    kept[i][0] = data[0] = i;
    if (under_weft_exec) {
      CALL(MPI_Send, data.data(), length, MPI_INT, right, i % 3, MPI_COMM_WORLD);
    } else {
      CALL(MPI_Isend, kept[i].data(), length, MPI_INT, right, i % 3, MPI_COMM_WORLD, &requests[i]);
    }
  }
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  int in_order = 0;
  for (int i = 0; i < messages; ++i) {
    CALL(MPI_Recv, data.data(), length, MPI_INT, left, MPI_ANY_TAG, MPI_COMM_WORLD,
         MPI_STATUS_IGNORE);
    if (data[0] == i) ++in_order;
  }
  CALL(MPI_Waitall, messages, requests.data(), MPI_STATUSES_IGNORE);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  note("flood", in_order, data);
}

/// A buffered send returns before its receive, and does not read the buffer after that.
void send_buffered_first() {
  Ints data = numbers(20000);
  CALL(MPI_Bsend, data.data(), 20000, MPI_INT, right, 1, MPI_COMM_WORLD);
  std::ranges::fill(data, 0);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  CALL(MPI_Recv, data.data(), 20000, MPI_INT, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  note("buffered", data);
}

void probe_in_each_way(int length) {
  const Ints sent = numbers(length + 4);
  std::array<MPI_Request, 4> sends{};
  for (int tag = 0; tag < 4; ++tag)
    CALL(MPI_Isend, &sent[tag], length, MPI_INT, right, tag, MPI_COMM_WORLD, &sends[tag]);

  Ints received = blank(length + 1);
  MPI_Status status;
  MPI_Message first = MPI_MESSAGE_NULL;
  MPI_Message second = MPI_MESSAGE_NULL;
  int is_there = -1;
  CALL(MPI_Iprobe, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &is_there, &status);
  ENSURE(is_there == 0);
  CALL(MPI_Mprobe, left, MPI_ANY_TAG, MPI_COMM_WORLD, &first, &status);
  note("mprobe", status);
  while (is_there == 0)
    CALL(MPI_Improbe, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &is_there, &second, &status);
  note("improbe", status);
  CALL(MPI_Probe, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  note("probe", status);
  for (is_there = 0; is_there == 0;) CALL(MPI_Iprobe, left, 3, MPI_COMM_WORLD, &is_there, &status);
  note("iprobe", status);

  for (const int tag : {3, 2}) {
    CALL(MPI_Recv, received.data(), length, MPI_INT, left, tag, MPI_COMM_WORLD, &status);
    note("recv", received, status);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  CALL(MPI_Imrecv, received.data(), length, MPI_INT, &second, &request);
  CALL(MPI_Wait, &request, &status);
  note("imrecv", received, status);
  first = MPI_Message_f2c(MPI_Message_c2f(first));
  cover("MPI_Message_c2f");
  cover("MPI_Message_f2c");
  CALL(MPI_Mrecv, received.data(), length, MPI_INT, &first, &status);
  note("mrecv", received, status, first == MPI_MESSAGE_NULL, second == MPI_MESSAGE_NULL);
  CALL(MPI_Waitall, 4, sends.data(), MPI_STATUSES_IGNORE);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
}

void talk_to_nobody() {
  int value = 5;
  MPI_Status status;
  MPI_Message message = MPI_MESSAGE_NULL;
  CALL(MPI_Send, &value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  CALL(MPI_Recv, &value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
  note("nobody", value, status);
  CALL(MPI_Probe, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
  note("nobody", status);
  CALL(MPI_Mprobe, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, &status);
  note("nobody", status, message == MPI_MESSAGE_NO_PROC);
  CALL(MPI_Mrecv, &value, 1, MPI_INT, &message, &status);
  note("nobody", value, status, message == MPI_MESSAGE_NULL);
}

}  // namespace

void check_messages() {
  Octets room(16 << 20);
  CALL(MPI_Buffer_attach, room.data(), static_cast<int>(room.size()));
  MPI_Comm reversed = MPI_COMM_NULL;
  CALL(MPI_Comm_split, MPI_COMM_WORLD, 0, -me, &reversed);
  for (const int length : message_lengths) {
    send_in_each_mode(length % 2 == 0 ? MPI_COMM_WORLD : reversed, length);
    send_in_each_mode(MPI_COMM_SELF, length);
    CALL(MPI_Barrier, MPI_COMM_WORLD);
    exchange_in_ring(length);
    probe_in_each_way(length);
  }
  CALL(MPI_Comm_free, &reversed);
  flood_with_short_sends();
  send_buffered_first();
  talk_to_nobody();
  void* address = nullptr;
  int size = 0;
  CALL(MPI_Buffer_detach, static_cast<void*>(&address), &size);
  note("detached", address == room.data(), size);
}

}  // namespace plain_mpi
