#pragma once

#include <mpi.h>

#include <string>

// What belongs to the MPI library as a whole, and not to one team.
namespace weft::detail {

[[noreturn, gnu::noinline]] void throw_mpi_error(int code, const char* call);

/// Throws `TransportError` with the call's name and MPI's own words.
inline void check_mpi(int code, const char* call) {
  if (code != MPI_SUCCESS) throw_mpi_error(code, call);
}

[[nodiscard]] bool mpi_is_finalised();

[[nodiscard]] const char* thread_level_name(int level);

[[nodiscard]] std::string library_version();

/// `MPI_TAG_UB`.
[[nodiscard]] int largest_tag();

/// Owns a communicator.
class MpiComm {
 public:
  /// A duplicate whose errors are returned, not fatal.
  static MpiComm duplicate(MPI_Comm original);

  explicit MpiComm(MPI_Comm owned) : handle_(owned) {}
  MpiComm(MpiComm&& other) noexcept;
  MpiComm& operator=(MpiComm&&) = delete;
  ~MpiComm() { free(); }

  /// Leaves it null.
  void free() noexcept;

  [[nodiscard]] MPI_Comm get() const { return handle_; }
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

 private:
  MPI_Comm handle_;
};

}  // namespace weft::detail
