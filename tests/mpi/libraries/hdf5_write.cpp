// The ranks write the columns of two datasets in turns, with collective calls. One is contiguous,
// and the other has chunks. Each cell holds its own index.

#include <hdf5.h>
#include <mpi.h>

#include <cstdlib>
#include <vector>

namespace {

hid_t checked_hdf5(hid_t result) {
  if (result < 0) std::abort();
  return result;
}

}  // namespace

int main(int count, char** words) {
  constexpr hsize_t rows = 30;
  constexpr hsize_t columns = 48;
  MPI_Init(&count, &words);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
  checked_hdf5(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
  checked_hdf5(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
  const hid_t file = checked_hdf5(H5Fcreate("cells.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));

  const hsize_t sizes[] = {rows, columns};
  const hsize_t start[] = {0, static_cast<hsize_t>(rank)};
  const hsize_t stride[] = {1, static_cast<hsize_t>(ranks)};
  const hsize_t own_sizes[] = {rows, columns / ranks};
  const hid_t in_file = H5Screate_simple(2, sizes, nullptr);
  const hid_t in_memory = H5Screate_simple(2, own_sizes, nullptr);
  checked_hdf5(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, stride, own_sizes, nullptr));
  std::vector<int> cells;
  for (int cell = rank; cell < static_cast<int>(rows * columns); cell += ranks)
    cells.push_back(cell);

  for (const bool has_chunks : {false, true}) {
    const hsize_t chunk[] = {7, 10};
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    checked_hdf5(H5Pset_obj_track_times(creation, false));
    if (has_chunks) checked_hdf5(H5Pset_chunk(creation, 2, chunk));
    const hid_t set =
        checked_hdf5(H5Dcreate2(file, has_chunks ? "chunked" : "contiguous", H5T_NATIVE_INT,
                                in_file, H5P_DEFAULT, creation, H5P_DEFAULT));
    checked_hdf5(H5Dwrite(set, H5T_NATIVE_INT, in_memory, in_file, transfer, cells.data()));
    H5D_mpio_actual_io_mode_t mode = H5D_MPIO_NO_COLLECTIVE;
    checked_hdf5(H5Pget_mpio_actual_io_mode(transfer, &mode));
    checked_hdf5(H5Fflush(file, H5F_SCOPE_GLOBAL));
    std::vector<int> found(cells.size());
    checked_hdf5(H5Dread(set, H5T_NATIVE_INT, in_memory, in_file, transfer, found.data()));
    if (mode == H5D_MPIO_NO_COLLECTIVE || found != cells) return 1;
    checked_hdf5(H5Dclose(set));
  }
  checked_hdf5(H5Fclose(file));
  return MPI_Finalize();
}
