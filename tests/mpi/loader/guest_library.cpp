#include "tests/mpi/loader/guest_library.hpp"

int library_number = 7;
const char* library_pointer = "relocated";
std::string library_text = "library";
thread_local int library_tls = 11;

const char* LibraryError::what() const noexcept { return "thrown in the library"; }

int library_sum() { return library_number + inline_counter() + library_tls; }

int library_static_tls(int increase) {
  [[gnu::tls_model("initial-exec")]] thread_local int value = 13;
  return value += increase;
}

MPI_Datatype library_double() { return MPI_DOUBLE; }

void library_throw() { throw LibraryError(""); }

extern "C" {
int (*choose_library_indirect())() {
  return [] { return library_number * 2; };
}
[[gnu::ifunc("choose_library_indirect")]] int library_indirect();
}
