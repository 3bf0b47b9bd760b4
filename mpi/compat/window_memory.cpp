#include "mpi/compat/window_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "mpi/compat/own_collectives.hpp"

namespace weft::detail::compat {
namespace {

/// Maps the whole file, and returns the error number. Space is claimed now, since a store to a page
/// for which there is none would end the process with SIGBUS.
int map_shared_file(int file, std::int64_t bytes, std::int64_t own_begin, std::int64_t own_end,
                    void*& data) {
  int error = ftruncate(file, bytes) == 0 ? 0 : errno;
  if (error == 0 && own_end > own_begin) {
    do {
      error = posix_fallocate(file, own_begin, own_end - own_begin);
    } while (error == EINTR);
  }
  if (error == 0) {
    data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (data == MAP_FAILED) error = errno;
  }
  return error;
}

}  // namespace

// The file has a name only until every rank has opened it, and takes no memory until then. So a job
// that is killed for asking too much leaves none of it behind.
WindowMemory::WindowMemory(MpiCall& call, const CommObject& comm, std::int64_t bytes,
                           std::int64_t own_begin, std::int64_t own_end)
    : data_(MAP_FAILED), bytes_(bytes) {
  std::random_device entropy;
  std::uint64_t key = std::uniform_int_distribution<std::uint64_t>()(entropy);
  own_broadcast(call, comm, key, 0);
  const std::string name = fmt::format("/weft-window-{:016x}", key);
  const int file = shm_open(name.c_str(), O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
  int error = own_maximum(call, comm, file < 0 ? errno : 0);
  shm_unlink(name.c_str());
  if (error == 0)
    error = own_maximum(call, comm, map_shared_file(file, bytes, own_begin, own_end, data_));
  if (file >= 0) close(file);
  if (error == 0) return;
  if (data_ != MAP_FAILED) munmap(data_, bytes_);
  refuse(MPI_ERR_NO_MEM, "/dev/shm cannot give a window of {} bytes: {}", bytes,
         std::generic_category().message(error));
}

WindowMemory::~WindowMemory() { munmap(data_, bytes_); }

}  // namespace weft::detail::compat
