// How the binary interfaces of Open MPI and MPICH differ, beyond the constants of their mpi.h.
//
// A handle is a pointer in Open MPI, and an `int` in MPICH. So code that is to serve both never
// tells two kinds of handle apart by their types.

#pragma once

#include <mpi.h>

#include <cstdint>
#include <type_traits>

namespace weft::detail::compat {

template <class Handle>
std::uintptr_t bits_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<std::uintptr_t>(handle);
  } else {
    return static_cast<std::uint32_t>(handle);
  }
}

template <class Handle>
Handle handle_with(std::uintptr_t bits) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<Handle>(bits);  // NOLINT(performance-no-int-to-ptr)
  } else {
    return static_cast<Handle>(bits);
  }
}

#ifdef OPEN_MPI

/// The longest send that the site's MPI completes before its receive, within a node.
inline constexpr std::int64_t site_eager_limit_bytes = 4 << 10;
/// Whether `MPI_Finalize` deletes the attributes of the world too, which the standard leaves open.
inline constexpr bool site_clears_world_attributes = OMPI_MAJOR_VERSION < 5;
/// Whether a file's name may begin with its kind of file system, as in "lustre:/scratch/out".
inline constexpr bool site_strips_file_system = false;

inline std::int64_t bytes_in_status(const MPI_Status& status) {
  return static_cast<std::int64_t>(status._ucount);
}
inline void set_hidden_fields(MPI_Status& status, std::int64_t bytes, bool is_cancelled) {
  status._cancelled = is_cancelled ? 1 : 0;
  status._ucount = bytes;
}

#else

inline constexpr std::int64_t site_eager_limit_bytes = 16 << 10;
inline constexpr bool site_clears_world_attributes = true;
inline constexpr bool site_strips_file_system = true;

inline std::int64_t bytes_in_status(const MPI_Status& status) {
  return std::int64_t{static_cast<std::uint32_t>(status.count_hi_and_cancelled) >> 1} << 32 |
         static_cast<std::uint32_t>(status.count_lo);
}
inline void set_hidden_fields(MPI_Status& status, std::int64_t bytes, bool is_cancelled) {
  status.count_lo = static_cast<int>(bytes);
  status.count_hi_and_cancelled = static_cast<int>(bytes >> 32 << 1) | (is_cancelled ? 1 : 0);
}

#endif

/// Whether it is `MPI_ERRORS_ARE_FATAL` or its like.
inline bool ends_job(MPI_Errhandler handler) {
#ifdef MPI_ERRORS_ABORT
  if (handler == MPI_ERRORS_ABORT) return true;
#endif
  return handler == MPI_ERRORS_ARE_FATAL;
}

}  // namespace weft::detail::compat
