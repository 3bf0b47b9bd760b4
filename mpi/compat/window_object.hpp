#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "mpi/compat/window_memory.hpp"

namespace weft::detail::compat {

/// What one rank has asked for in a window.
struct WindowPart {
  MPI_Aint offset_bytes;
  MPI_Aint bytes;
  int unit_bytes;
  int unused = 0;  ///< In place of padding, so that every byte that is sent is set.
};

enum class HeldLock : std::uint8_t { none, unchecked, shared, exclusive };

/// What `MPI_Win_allocate_shared` makes. Its memory begins with a line for each rank's lock, and
/// the parts follow on the next page, back to back.
struct WindowObject : ErrorOwner {
  static constexpr ObjectKind kind = ObjectKind::window;

  static WindowObject& of(const MpiCall& call, MPI_Win handle) {
    WindowObject* const window = call.rank.windows.find(handle);
    if (window == nullptr) refuse(MPI_ERR_WIN, "the handle is not that of a live window");
    return *window;
  }
  [[nodiscard]] MPI_Win handle() const { return handle_with<MPI_Win>(handle_bits); }
  [[nodiscard]] std::byte* base_of(const WindowPart& part) const {
    return memory->data() + part.offset_bytes;
  }

  CommObject* comm = nullptr;  ///< A duplicate that has no handle.
  std::unique_ptr<WindowMemory> memory;
  std::vector<WindowPart> parts;
  std::vector<HeldLock> held;  ///< By this rank, on each.
  std::string name;
  AttributeSet<MPI_Win> attributes;
};

}  // namespace weft::detail::compat
