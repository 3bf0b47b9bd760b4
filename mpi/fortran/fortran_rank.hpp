// All that the loader of `weft-exec` knows of MPI's Fortran interface.
//
// Open MPI's own bindings read the fields of requests, groups, communicators and operators, so they
// cannot be run on Weft's. These take their place, and call the C functions of mpi/compat.
// MPICH's call its C functions, so each rank runs a copy of them. Only the procedures that need
// more than those functions are replaced: the ones with callbacks or attributes, and those of
// MPI-1.

#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

namespace weft::detail {

/// What a program calls in place of a procedure of `mpif.h`, `mpi` or `mpi_f08`, which is named as
/// the linker knows it. It is null unless the C function is implemented.
void* find_fortran_procedure(std::string_view symbol);

/// Whether the site's procedure serves as it is, like `MPI_SIZEOF` or `MPI_COMM_DUP_FN`.
bool needs_no_rank(std::string_view symbol);

/// Whether it names a procedure whose C function is not implemented.
bool needs_missing_function(std::string_view symbol);

/// Constants such as `MPI_IN_PLACE` are common blocks, which are recognised by their addresses.
/// These are Open MPI's. MPICH's bindings find their own.
struct FortranSentinels {
  /// The address of one that the program does not have.
  static inline char absent = 0;

  void* bottom = &absent;
  void* in_place = &absent;
  void* status_ignore = &absent;
  void* statuses_ignore = &absent;
  void* unweighted = &absent;
  void* weights_empty = &absent;
};

/// What the bindings keep for one rank.
struct FortranRank {
  /// The callbacks of an attribute's key, and their last argument.
  struct KeyCallbacks {
    void (*copy)();
    void (*erase)();
    std::ptrdiff_t state;
  };

  explicit FortranRank(const FortranSentinels& found) : sentinels(found) {}

  const FortranSentinels& sentinels;
  // The program's procedures, by the number of the C function that stands for each.
  std::vector<void (*)()> operators;
  std::vector<void (*)()> error_handlers;
  std::list<KeyCallbacks> keys;
  /// C sees an attribute that Fortran has set as the address of its value.
  std::map<void*, std::unique_ptr<std::ptrdiff_t>> attribute_values;
};

/// The loader sets it on each of a rank's threads.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local FortranRank* fortran_rank =
    nullptr;

}  // namespace weft::detail
