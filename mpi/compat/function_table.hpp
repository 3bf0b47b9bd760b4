// Turns a plain C++ function into one of MPI's, with the signature that the site's mpi.h gives it.
//
// A *body* takes an `MpiCall&` and then MPI's arguments, and reports an error by throwing. Where it
// takes a `CommObject&` or another `ErrorOwner`, of which it takes at most one, the handle is
// looked up, and that object's error handler gets the call's errors. Where it takes another
// reference, the pointer must not be null.

#pragma once

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <vector>

#include "mpi/compat/mpi_call.hpp"

namespace weft::detail::compat {

struct TableEntry {
  std::string_view name;
  void* function;
};
using FunctionTable = std::vector<TableEntry>;

FunctionTable attribute_functions();
FunctionTable cartesian_functions();
FunctionTable comm_functions();
FunctionTable completion_functions();
FunctionTable environment_functions();
FunctionTable error_functions();
FunctionTable file_data_functions();
FunctionTable file_functions();
FunctionTable fortran_functions();
FunctionTable generalised_functions();
FunctionTable graph_functions();
FunctionTable group_functions();
FunctionTable intercomm_functions();
FunctionTable message_functions();
FunctionTable moving_functions();
FunctionTable neighbour_functions();
FunctionTable reducing_functions();
FunctionTable site_functions();
FunctionTable type_functions();
FunctionTable window_functions();

/// The last parameter of a body that serves both forms of a collective. It is null in the blocking
/// one.
struct RequestOut {
  MPI_Request* handle = nullptr;
};

template <std::size_t size>
struct MpiName {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr MpiName(const char (&name)[size]) { std::copy_n(name, size, text); }
  char text[size];
};

template <class Wanted>
concept OwnsErrors = std::is_base_of_v<ErrorOwner, std::remove_reference_t<Wanted>>;

template <class Wanted, class Given>
Wanted convert(MpiCall& call, Given given) {
  if constexpr (OwnsErrors<Wanted>) {
    return static_cast<Wanted>(*call.owner);
  } else if constexpr (std::is_same_v<Wanted, RequestOut> && std::is_pointer_v<Given>) {
    return {&convert<MPI_Request&>(call, given)};
  } else if constexpr (std::is_reference_v<Wanted>) {
    if (given == nullptr) refuse(MPI_ERR_ARG, "a pointer that must not be null is null");
    return *given;
  } else {
    return given;
  }
}

template <class Wanted, class Given>
void look_up_owner(MpiCall& call, Given given) {
  if constexpr (OwnsErrors<Wanted>) call.owner = &std::remove_reference_t<Wanted>::of(call, given);
}

template <class Result, class... Wanted, class... Given>
[[gnu::always_inline]] inline Result run_body(Result (*body)(MpiCall&, Wanted...), MpiCall& call,
                                              Given... given) {
  if constexpr (sizeof...(Wanted) > sizeof...(Given)) {
    return run_body(body, call, given..., RequestOut{});
  } else {
    (look_up_owner<Wanted>(call, given), ...);
    return body(call, convert<Wanted>(call, given)...);
  }
}

template <MpiName name, Admission admission, auto body, class Signature>
struct EntryPoint;

template <MpiName name, Admission admission, auto body, class Result, class... Given>
struct EntryPoint<name, admission, body, Result(Given...)> {
  static Result enter(Given... given) {
    MpiCall call(name.text, __builtin_return_address(0));
    if constexpr (std::is_void_v<decltype(run_body(body, call, given...))>) {
      int code = MPI_SUCCESS;
      try {
        const AdmissionScope scope(call, admission);
        run_body(body, call, given...);
        return MPI_SUCCESS;
      } catch (...) {
        code = call.note_failure();
      }
      // Nothing is left to destroy here, so the handler may throw or jump past this frame.
      call.call_error_handler(code);
      return code;
    } else {
      const AdmissionScope scope(call, admission);
      return run_body(body, call, given...);
    }
  }
};

}  // namespace weft::detail::compat

/// A row of a `FunctionTable`, such as `WEFT_MPI_AS(reading, Comm_rank, comm_rank)`.
#define WEFT_MPI_AS(admission, name, ...)                                                          \
  TableEntry {                                                                                     \
    "MPI_" #name, reinterpret_cast<void*>(&EntryPoint<"MPI_" #name, Admission::admission,          \
                                                      &__VA_ARGS__, decltype(PMPI_##name)>::enter) \
  }
#define WEFT_MPI(name, ...) WEFT_MPI_AS(exclusive, name, __VA_ARGS__)
