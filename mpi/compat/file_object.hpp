#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "mpi/compat/file_access.hpp"
#include "mpi/compat/mpi_call.hpp"
#include "mpi/compat/shared_file_pointer.hpp"

namespace weft::detail::compat {

/// What one read or write has come to.
struct FileOutcome {
  std::int64_t bytes = 0;
  int error = 0;  ///< An `errno`.
};

/// A type of a view, for `MPI_File_get_view`. The program may free its own handle.
class ViewType {
 public:
  ViewType() = default;
  ViewType(const ViewType&) = delete;
  ViewType& operator=(const ViewType&) = delete;
  ~ViewType();

  void set(const TypeObject& type);
  /// A handle that the program frees, unless it is predefined.
  [[nodiscard]] MPI_Datatype for_program(const MpiCall& call) const;

 private:
  MPI_Datatype site_handle_ = MPI_BYTE;
  bool is_derived_ = false;
};

/// What `MPI_File_open` makes. Each rank has a descriptor of its own.
struct FileObject : FileErrorOwner {
  static FileObject& of(MpiCall& call, MPI_File handle) {
    call.owner = &FileErrorOwner::of(call, handle);
    if (call.owner == &call.rank.null_file) refuse(MPI_ERR_FILE, "the file is MPI_FILE_NULL");
    return static_cast<FileObject&>(*call.owner);
  }

  FileObject(MpiCall& call, const CommObject& parent, const TypeObject& byte);
  FileObject(const FileObject&) = delete;
  FileObject& operator=(const FileObject&) = delete;
  ~FileObject();

  /// Refuses what the mode of the file does not allow.
  void check_access(FileDirection direction) const;
  /// Refuses a nonzero `errno`. `action` is a verb, such as "write".
  void check(int error, const char* action) const;
  /// Programs seldom look at what MPI-IO returns, so a file's first loss of data is printed too.
  void warn_of_loss(const MpiCall& call, int error);
  /// Refuses a negative offset.
  [[nodiscard]] std::int64_t position_of(MPI_Offset etypes) const;
  /// Collective.
  [[nodiscard]] std::int64_t shared_position(const MpiCall& call) const;

  CommObject* comm;      ///< A duplicate that has no handle.
  CommObject* siblings;  ///< Its ranks in this process.
  std::string name;
  int mode = 0;
  PosixFile descriptor;
  /// A client of NFS writes whole pages back unless it holds a lock, and so undoes others' writes.
  bool needs_locks = false;
  bool is_atomic = false;
  bool has_warned = false;
  std::string path_to_delete;

  FileView view;
  ViewType etype;
  ViewType filetype;
  std::int64_t own_position = 0;
  SharedFilePointer shared_pointer;
  std::optional<FileOutcome> split_outcome;  ///< Between the two halves of a split collective.
};

}  // namespace weft::detail::compat
