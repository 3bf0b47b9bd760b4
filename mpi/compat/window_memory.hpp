#pragma once

#include <cstddef>
#include <cstdint>

#include "mpi/compat/mpi_call.hpp"

namespace weft::detail::compat {

/// One rank's mapping of zeroed memory that the ranks of a communicator share. Each rank has its
/// own, as a process would, so none waits for another to unmap.
class WindowMemory {
 public:
  /// Collective. The caller is the first to touch the bytes from `own_begin` to `own_end`, which
  /// puts them on its NUMA node. If any rank fails, all refuse.
  WindowMemory(MpiCall& call, const CommObject& comm, std::int64_t bytes, std::int64_t own_begin,
               std::int64_t own_end);
  WindowMemory(const WindowMemory&) = delete;
  WindowMemory& operator=(const WindowMemory&) = delete;
  ~WindowMemory();

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  void* data_;
  std::int64_t bytes_;
};

}  // namespace weft::detail::compat
