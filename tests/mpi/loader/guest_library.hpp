#pragma once

#include <mpi.h>

#include <stdexcept>
#include <string>

/// A unique symbol with g++, as are the statics of all inline functions.
inline int& inline_counter() {
  static int counter = 100;
  return counter;
}

struct LibraryError : std::runtime_error {
  using std::runtime_error::runtime_error;
  [[nodiscard]] const char* what() const noexcept override;
};

extern int library_number;
extern const char* library_pointer;
extern std::string library_text;  ///< Each constructor that runs adds a word.
extern thread_local int library_tls;

int library_sum();
int library_static_tls(int increase);
MPI_Datatype library_double();
[[noreturn]] void library_throw();
extern "C" int library_indirect();
