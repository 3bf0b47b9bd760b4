#pragma once

#include <cstdint>
#include <string>
#include <system_error>

#include "lib/util/bytes.hpp"

namespace weft::detail::compat {

/// One rank's descriptor of a file. A call that fails throws `std::system_error`.
class PosixFile {
 public:
  PosixFile() = default;
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile();

  /// A new file gets `permissions`, less the rank's umask.
  void open(const std::string& path, int flags, unsigned permissions = 0666);
  /// A network's file system may report a failed write only here.
  void close();
  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] bool is_on_nfs() const;
  /// Whether it is known to stay usable on every node once it is unlinked. On NFS it does not.
  [[nodiscard]] bool outlives_its_name() const;

  /// Returns the bytes that were read, which are fewer only at the end of the file.
  [[nodiscard]] std::int64_t read(std::int64_t offset, Bytes to) const;
  void write(std::int64_t offset, Bytes from) const;
  [[nodiscard]] std::int64_t size() const;
  void resize(std::int64_t bytes) const;
  void allocate(std::int64_t bytes) const;
  void flush() const;

  /// Keeps other ranks from a range of the file, in this process too. Zero bytes stand for all that
  /// follow. If the file system has no locks, it throws `Error`, which ends the job.
  class Lock {
   public:
    Lock(const PosixFile& file, bool is_exclusive, std::int64_t offset, std::int64_t bytes);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    int descriptor_;
  };

 private:
  int descriptor_ = -1;
};

/// Returns the result of a system call, and throws `std::system_error` if that is negative.
std::int64_t checked_system_call(std::int64_t result);

/// The `errno` with which `step` has failed, or zero.
template <class Step>
[[nodiscard]] int errno_of(Step step) {
  try {
    step();
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  }
}

/// MPI's error class for an `errno`.
[[nodiscard]] int error_class_of(int error);

}  // namespace weft::detail::compat
