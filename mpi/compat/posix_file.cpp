#include "mpi/compat/posix_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <mpi.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include <weft/error.hpp>

namespace weft::detail::compat {
namespace {

// A lock of the classic kind belongs to the process, so it would not keep a sibling out.
int set_file_lock(int descriptor, short type, std::int64_t offset, std::int64_t bytes) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = offset;
  range.l_len = bytes;
  return TEMP_FAILURE_RETRY(fcntl(descriptor, F_OFD_SETLKW, &range));
}

/// Zero if it cannot be told.
std::int64_t file_system_of(int descriptor) {
  struct statfs system{};
  return fstatfs(descriptor, &system) == 0 ? system.f_type : 0;
}

}  // namespace

std::int64_t checked_system_call(std::int64_t result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

PosixFile::~PosixFile() {
  if (is_open()) ::close(descriptor_);
}

void PosixFile::open(const std::string& path, int flags, unsigned permissions) {
  assert(!is_open());
  descriptor_ =
      checked_system_call(TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, permissions)));
}

void PosixFile::close() { checked_system_call(::close(std::exchange(descriptor_, -1))); }

bool PosixFile::is_on_nfs() const { return file_system_of(descriptor_) == NFS_SUPER_MAGIC; }

bool PosixFile::outlives_its_name() const {
  constexpr std::int64_t lustre = 0x0bd00bd0;
  constexpr std::int64_t gpfs = 0x47504653;
  constexpr auto safe =
      std::to_array<std::int64_t>({TMPFS_MAGIC, EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,
                                   BTRFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, lustre, gpfs});
  return std::ranges::count(safe, file_system_of(descriptor_)) > 0;
}

std::int64_t PosixFile::read(std::int64_t offset, Bytes to) const {
  std::int64_t done = 0;
  for (std::int64_t last = 1; last > 0 && done < length(to); done += last) {
    last = checked_system_call(
        TEMP_FAILURE_RETRY(pread(descriptor_, to.data() + done, length(to) - done, offset + done)));
  }
  return done;
}

// A disk that fills up takes a part, and refuses the next.
void PosixFile::write(std::int64_t offset, Bytes from) const {
  for (std::int64_t done = 0; done < length(from);) {
    const std::int64_t last = checked_system_call(TEMP_FAILURE_RETRY(
        pwrite(descriptor_, from.data() + done, length(from) - done, offset + done)));
    if (last == 0) throw std::system_error(EIO, std::generic_category());
    done += last;
  }
}

std::int64_t PosixFile::size() const {
  return checked_system_call(lseek(descriptor_, 0, SEEK_END));
}

void PosixFile::resize(std::int64_t bytes) const {
  checked_system_call(TEMP_FAILURE_RETRY(ftruncate(descriptor_, bytes)));
}

void PosixFile::allocate(std::int64_t bytes) const {
  int error = bytes > 0 ? EINTR : 0;
  while (error == EINTR) error = posix_fallocate(descriptor_, 0, bytes);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

// A device such as /dev/null has nothing to flush, and says so with EINVAL.
void PosixFile::flush() const {
  if (TEMP_FAILURE_RETRY(fsync(descriptor_)) != 0 && errno != EINVAL) checked_system_call(-1);
}

PosixFile::Lock::Lock(const PosixFile& file, bool is_exclusive, std::int64_t offset,
                      std::int64_t bytes)
    : descriptor_(file.descriptor_) {
  if (set_file_lock(descriptor_, is_exclusive ? F_WRLCK : F_RDLCK, offset, bytes) == 0) return;
  throw Error(
      fmt::format("cannot lock a file, as MPI-IO must in atomic mode, for a shared pointer and on "
                  "NFS: {}. Mount the file system with locks",
                  std::generic_category().message(errno)));
}

PosixFile::Lock::~Lock() { set_file_lock(descriptor_, F_UNLCK, 0, 0); }

int error_class_of(int error) {
  switch (error) {
    case 0:
      return MPI_SUCCESS;
    case EACCES:
    case EPERM:
      return MPI_ERR_ACCESS;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
      return MPI_ERR_BAD_FILE;
    case EEXIST:
      return MPI_ERR_FILE_EXISTS;
    case EBUSY:
    case ETXTBSY:
      return MPI_ERR_FILE_IN_USE;
    case ENOSPC:
      return MPI_ERR_NO_SPACE;
    case ENOENT:
      return MPI_ERR_NO_SUCH_FILE;
    case EDQUOT:
      return MPI_ERR_QUOTA;
    case EROFS:
      return MPI_ERR_READ_ONLY;
    default:
      return MPI_ERR_IO;
  }
}

}  // namespace weft::detail::compat
