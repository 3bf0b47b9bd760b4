// What the standard allows, and few programs do.

#include <chrono>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

/// A buffered send is local: it returns while its receiver is outside MPI.
void send_to_absent_rank() {
  std::vector<char> room(1 << 17);
  CALL(MPI_Buffer_attach, room.data(), static_cast<int>(room.size()));
  for (const int count : {128, 5000, 20000}) {
    const std::string sign = "sent-" + text_of(count);
    Ints data = numbers(count);
    if (me == 0) {
      CALL(MPI_Bsend, data.data(), count, MPI_INT, ranks - 1, 0, MPI_COMM_WORLD);
      data = blank(count);
      std::ofstream(sign).put('1');
    }
    while (!std::filesystem::exists(sign))
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (me + 1 == ranks)
      CALL(MPI_Recv, data.data(), count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    note("buffered", data);
    CALL(MPI_Barrier, MPI_COMM_WORLD);
  }
  void* address = nullptr;
  int bytes = 0;
  CALL(MPI_Buffer_detach, static_cast<void*>(&address), &bytes);
}

/// Types have to match only between a sender and its receiver, and only where there is data.
void mix_types() {
  const bool is_odd = me % 2 == 1;
  MPI_Datatype own = is_odd ? MPI_INT : MPI_FLOAT;
  MPI_Datatype other = is_odd ? MPI_FLOAT : MPI_INT;
  const Ints data = numbers(ranks);
  Ints counts(ranks);
  Ints offsets(ranks);
  std::iota(offsets.begin(), offsets.end(), 0);
  for (int rank = 0; rank < ranks; ++rank) counts[rank] = rank % 2;
  BOTH(MPI_Bcast, MPI_Ibcast, data, out, 0, own, 0, MPI_COMM_WORLD);
  BOTH(MPI_Gatherv, MPI_Igatherv, blank(ranks), data.data(), me % 2, own, out, counts.data(),
       offsets.data(), MPI_INT, 1, MPI_COMM_WORLD);
  for (int rank = 0; rank < ranks; ++rank) counts[rank] = (rank + me) % 2;
  BOTH(MPI_Alltoallv, MPI_Ialltoallv, blank(ranks), data.data(), counts.data(), offsets.data(), own,
       out, counts.data(), offsets.data(), other, MPI_COMM_WORLD);
}

/// Each rank's block is one column of a matrix, so the blocks interleave.
void move_columns(int rows) {
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Datatype column = MPI_DATATYPE_NULL;
  CALL(MPI_Type_vector, rows, 1, ranks, MPI_INT, &strided);
  CALL(MPI_Type_create_resized, strided, 0, sizeof(int), &column);
  CALL(MPI_Type_commit, &column);
  const Ints matrix = numbers(rows * ranks);
  BOTH(MPI_Allgather, MPI_Iallgather, matrix, MPI_IN_PLACE, 0, MPI_INT, out, 1, column,
       MPI_COMM_WORLD);
  BOTH(MPI_Scatter, MPI_Iscatter, blank(rows), matrix.data(), 1, column,
       me == 1 ? MPI_IN_PLACE : out, rows, MPI_INT, 1, MPI_COMM_WORLD);
  CALL(MPI_Type_free, &strided);
  CALL(MPI_Type_free, &column);
}

/// Open MPI 4 fails in this gather, so it is no reference.
void gather_backwards(int count) {
  MPI_Datatype backwards = MPI_DATATYPE_NULL;
  CALL(MPI_Type_create_resized, MPI_INT, 0, -MPI_Aint{sizeof(int)}, &backwards);
  CALL(MPI_Type_commit, &backwards);
  const Ints own = numbers(count);
  Ints forwards = blank(count * ranks);
  Ints reversed = forwards;
  CALL(MPI_Gather, own.data(), count, MPI_INT, forwards.data(), count, MPI_INT, 1, MPI_COMM_WORLD);
  CALL(MPI_Gather, own.data(), count, MPI_INT, &reversed.back(), count, backwards, 1,
       MPI_COMM_WORLD);
  ENSURE(forwards == Ints(reversed.rbegin(), reversed.rend()));
  CALL(MPI_Type_free, &backwards);
}

}  // namespace

void check_corners() {
  send_to_absent_rank();
  mix_types();
  for (const int count : {1, 3000}) {
    move_columns(count);
    if (under_weft_exec) gather_backwards(count);
  }
}

}  // namespace plain_mpi
