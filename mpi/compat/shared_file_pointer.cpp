#include "mpi/compat/shared_file_pointer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <span>

#include <weft/error.hpp>

namespace weft::detail::compat {

void SharedFilePointer::reset(std::int64_t position) {
  ++resets_;
  last_seen_ = position;
}

std::int64_t SharedFilePointer::advance(std::int64_t bytes) try {
  if (!store_.is_open()) store_.open(path_, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  struct {
    std::int64_t resets;
    std::int64_t position;
  } record{};
  const Bytes stored = std::as_writable_bytes(std::span(&record, 1));
  const PosixFile::Lock lock(store_, true, 0, 0);
  const bool is_current = store_.read(0, stored) == length(stored) && record.resets == resets_;
  last_seen_ = (is_current ? record.position : last_seen_) + bytes;
  record = {resets_, last_seen_};
  store_.write(0, stored);
  return last_seen_ - bytes;
} catch (const std::system_error& error) {
  throw Error(fmt::format("cannot keep a shared file pointer in {}: {}", path_, error.what()));
}

void SharedFilePointer::remove() const {
  if (store_.is_open()) unlink(path_.c_str());
}

}  // namespace weft::detail::compat
