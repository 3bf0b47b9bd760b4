#include "mpi/compat/shared_file_pointer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <span>
#include <utility>

#include <weft/error.hpp>

namespace weft::detail::compat {

void SharedFilePointer::keep_in(std::string path, int ranks) {
  path_ = std::move(path);
  ranks_ = ranks;
}

void SharedFilePointer::open_early() try { advance(0); } catch (const Error&) {
  return;  // Most programs never use the pointer.
}

void SharedFilePointer::reset(std::int64_t position) {
  ++resets_;
  last_seen_ = position;
}

std::int64_t SharedFilePointer::advance(std::int64_t bytes) try {
  if (ranks_ == 1) return std::exchange(last_seen_, last_seen_ + bytes);
  if (!store_.is_open()) store_.open(path_, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  struct {
    std::int64_t resets;
    std::int64_t position;
    std::int64_t openers;
  } record{};
  const Bytes stored = std::as_writable_bytes(std::span(&record, 1));
  const PosixFile::Lock lock(store_, true, 0, 0);
  const bool is_current = store_.read(0, stored) == length(stored) && record.resets == resets_;
  last_seen_ = (is_current ? record.position : last_seen_) + bytes;
  record = {resets_, last_seen_, record.openers + (is_counted_ ? 0 : 1)};
  store_.write(0, stored);
  if (!std::exchange(is_counted_, true) && record.openers == ranks_ && store_.outlives_its_name())
    remove();
  return last_seen_ - bytes;
} catch (const std::system_error& error) {
  throw Error(fmt::format("cannot keep a shared file pointer in {}: {}", path_, error.what()));
}

void SharedFilePointer::remove() const {
  if (store_.is_open()) unlink(path_.c_str());
}

}  // namespace weft::detail::compat
