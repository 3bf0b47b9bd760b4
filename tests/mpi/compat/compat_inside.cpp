// Calls MPI's functions as the loader finds them, from a program that has Weft's arrays. With an
// argument, it only lists their names.

#include <fmt/format.h>
#include <mpi.h>

#include <numeric>
#include <stdexcept>
#include <vector>

#include <weft/weft.hpp>

#include "mpi/compat/entry_points.hpp"

#define WEFTS(function) \
  reinterpret_cast<decltype(&(function))>(weft::detail::find_mpi_function(#function))

namespace compat_inside {
namespace {

constexpr int room = 48000;

/// Runs `steps(in, out)` on host memory and on device memory, which must end up the same.
template <class Steps>
void on_both(weft::Comm& world, const char* name, Steps steps) {
  std::vector<int> in(room);
  std::vector<int> out(room, -1);
  std::iota(in.begin(), in.end(), room * world.rank());
  weft::RunQueue queue = world.runner().make_queue();
  weft::Array<int> device_in(queue, room, weft::Memory::device);
  weft::Array<int> device_out(queue, room, weft::Memory::device);
  device_in.copy_from(in);
  device_out.copy_from(out);

  steps(in.data(), out.data());
  steps(device_in.data(), device_out.data());
  if (out == std::vector(room, -1) || device_out.to_vector() != out)
    throw std::runtime_error(fmt::format("{} gives other data on a device", name));
}

void add_spaced(void* first, void* second, int* count, MPI_Datatype* type) {
  const int step = *type == MPI_INT ? 1 : 2;
  for (int i = 0; i < *count * step; i += step)
    static_cast<int*>(second)[i] += static_cast<int*>(first)[i];
}

void move_items(weft::Comm& world, MPI_Datatype type, int count) {
  const int right = (world.rank() + 1) % world.size();
  const int left = (world.rank() + world.size() - 1) % world.size();
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Op op = MPI_OP_NULL;
  WEFTS(MPI_Op_create)(add_spaced, 1, &op);
  const std::vector<int> counts(world.size(), count);
  std::vector<int> offsets;
  for (int rank = world.size() - 1; rank >= 0; --rank) offsets.push_back(rank * count);

  on_both(world, "MPI_Sendrecv", [&](int* in, int* out) {
    WEFTS(MPI_Sendrecv)(in, count, type, right, 0, out, count, type, left, 0, comm,
                        MPI_STATUS_IGNORE);
    WEFTS(MPI_Sendrecv_replace)(out, count, type, right, 0, left, 0, comm, MPI_STATUS_IGNORE);
  });
  on_both(world, "MPI_Bsend", [&](int* in, int* out) {
    WEFTS(MPI_Bsend)(in, count, type, right, 0, comm);
    WEFTS(MPI_Recv)(out, count, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
  });
  on_both(world, "MPI_Allreduce", [&](int* in, int* out) {
    WEFTS(MPI_Allreduce)(in, out, count, MPI_INT, MPI_SUM, comm);
    WEFTS(MPI_Allreduce)(MPI_IN_PLACE, out, count, type, op, comm);
    WEFTS(MPI_Reduce_local)(in, out, count, MPI_INT, MPI_SUM);
  });
  on_both(world, "MPI_Alltoallv", [&](int* in, int* out) {
    WEFTS(MPI_Alltoallv)(in, counts.data(), offsets.data(), MPI_INT, out, counts.data(),
                         offsets.data(), type, comm);
    WEFTS(MPI_Alltoall)(MPI_IN_PLACE, 0, type, out, count, type, comm);
  });
  on_both(world, "MPI_Pack", [&](int* in, int* out) {
    int position = 0;
    WEFTS(MPI_Pack)(in, count, type, out, room * sizeof(int), &position, comm);
  });
  WEFTS(MPI_Op_free)(&op);
}

void use_device_pointers(weft::Comm& world) {
  weft::detail::MpiRank& rank = weft::detail::begin_mpi_rank(world, {});
  WEFTS(MPI_Init)(nullptr, nullptr);
  std::vector<int> attached(room);
  WEFTS(MPI_Buffer_attach)(attached.data(), room * sizeof(int));
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  WEFTS(MPI_Type_create_resized)(MPI_INT, 0, 2 * sizeof(int), &spaced);
  WEFTS(MPI_Type_commit)(&spaced);
  for (MPI_Datatype type : {MPI_INT, spaced}) {
    for (const int count : {3, room / 2 / world.size()}) move_items(world, type, count);
  }
  // The emulated back end is not CUDA.
  if (reinterpret_cast<int (*)()>(weft::detail::find_mpi_function("MPIX_Query_cuda_support"))() !=
      0)
    throw std::runtime_error("CUDA is said to be supported");
  WEFTS(MPI_Finalize)();
  weft::detail::end_mpi_rank(rank);
}

}  // namespace
}  // namespace compat_inside

int main(int count, char** /*words*/) {
  if (count == 1) return weft::run(compat_inside::use_device_pointers);
  for (const std::string_view name : weft::detail::mpi_function_names()) fmt::print("{}\n", name);
  return 0;
}
