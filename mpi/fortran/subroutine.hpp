// Makes a Fortran subroutine of a function with a signature in the style of MPI's C functions.
//
// Fortran passes the address of each argument, then that of the error code, and then the length of
// each string. `mpi_f08` does the same, since its handles are types that hold one integer, but its
// error code is optional. A status and a logical have the bytes that they have in C.

#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "mpi/compat/function_table.hpp"
#include "mpi/fortran/fortran_rank.hpp"

namespace weft::detail::fortran {

/// Null if the function is not implemented.
template <compat::MpiName name>
inline void* const c_address = find_mpi_function(name.text);

/// One of Weft's C functions, as in `WEFT_C(Comm_size)(comm, &size)`.
#define WEFT_C(name) reinterpret_cast<decltype(&PMPI_##name)>(c_address<"MPI_" #name>)

template <class Handle>
struct Numbering;

#define WEFT_NUMBERING(Handle, kind)                                      \
  template <>                                                             \
  struct Numbering<Handle> {                                              \
    static Handle handle(int given) { return WEFT_C(kind##_f2c)(given); } \
    static int number(Handle given) { return WEFT_C(kind##_c2f)(given); } \
  }
WEFT_NUMBERING(MPI_File, File);
#ifdef OPEN_MPI
WEFT_NUMBERING(MPI_Comm, Comm);
WEFT_NUMBERING(MPI_Datatype, Type);
WEFT_NUMBERING(MPI_Errhandler, Errhandler);
WEFT_NUMBERING(MPI_Group, Group);
WEFT_NUMBERING(MPI_Info, Info);
WEFT_NUMBERING(MPI_Message, Message);
WEFT_NUMBERING(MPI_Op, Op);
WEFT_NUMBERING(MPI_Request, Request);
WEFT_NUMBERING(MPI_Win, Win);
#else
/// MPICH's other handles are the same integers in both languages.
template <>
struct Numbering<int> {
  static int handle(int given) { return given; }
  static int number(int given) { return given; }
};
#endif
#undef WEFT_NUMBERING

/// A handle that has to be converted.
template <class T>
concept AnyHandle = std::is_pointer_v<T> && requires { Numbering<T>::handle(0); };

template <class Handle>
std::vector<Handle> handles_for(const int* numbers, int count) {
  std::vector<Handle> handles(std::max(count, 0));
  std::transform(numbers, numbers + handles.size(), handles.begin(), Numbering<Handle>::handle);
  return handles;
}

/// Lasts for one call from Fortran.
class FortranCall {
 public:
  explicit FortranCall(const void* return_address)
      : outer_caller_(std::exchange(compat::fortran_caller, return_address)) {
    if (fortran_rank == nullptr) [[unlikely]]
      stop("MPI was called from Fortran on a thread that no rank has started");
  }
  FortranCall(const FortranCall&) = delete;
  FortranCall& operator=(const FortranCall&) = delete;
  ~FortranCall() { compat::fortran_caller = outer_caller_; }

  [[noreturn]] static void stop(std::string_view cause);

  int code = MPI_ERR_UNKNOWN;  ///< It is set before the arguments are destroyed.

 private:
  const void* outer_caller_;
};

/// An argument as Fortran has passed it.
struct Passed {
  void* address;
  int characters;  ///< Only of a string.
  const FortranCall& call;
};

/// Holds what C gets for a parameter of type `T`. Its destructor gives Fortran the result.
template <class T>
struct Argument;

template <class T>
  requires std::is_integral_v<T>
struct Argument<T> {
  explicit Argument(Passed passed) : value(*static_cast<const T*>(passed.address)) {}
  T value;
};

template <AnyHandle Handle>
struct Argument<Handle> {
  explicit Argument(Passed passed)
      : value(Numbering<Handle>::handle(*static_cast<const int*>(passed.address))) {}
  Handle value;
};

/// The variable may hold anything if the function only writes it. Such a handle is never used.
template <AnyHandle Handle>
struct Argument<Handle*> {
  explicit Argument(Passed passed)
      : number(*static_cast<int*>(passed.address)), call(passed.call) {}
  Argument(const Argument&) = delete;
  Argument& operator=(const Argument&) = delete;
  ~Argument() {
    if (handle == nullptr || (handle == before && call.code != MPI_SUCCESS)) return;
    // A constant may have been passed to a function that leaves it alone.
    if (const int after = Numbering<Handle>::number(handle); after != number) number = after;
  }

  int& number;
  const FortranCall& call;
  Handle before = Numbering<Handle>::handle(number);
  Handle handle = before;
  Handle* value = &handle;
};

template <class T>
  requires std::is_void_v<T>
struct Argument<T*> {
  explicit Argument(Passed passed) : value(passed.address) {
    if (value == fortran_rank->sentinels.bottom) value = MPI_BOTTOM;
    if (value == fortran_rank->sentinels.in_place) value = MPI_IN_PLACE;
  }
  T* value;
};

template <class T>
  requires std::is_same_v<const T, const MPI_Status>
struct Argument<T*> {
  explicit Argument(Passed passed) : value(static_cast<T*>(passed.address)) {
    const FortranSentinels& sentinels = fortran_rank->sentinels;
    if (value == sentinels.status_ignore || value == sentinels.statuses_ignore)
      value = MPI_STATUS_IGNORE;
  }
  T* value;
};

/// Integers, logicals, arrays of them, and procedures.
template <class T>
  requires((std::is_integral_v<std::remove_all_extents_t<T>> && sizeof(T) > 1) ||
           std::is_function_v<T>)
struct Argument<T*> {
  explicit Argument(Passed passed) : value(reinterpret_cast<T*>(passed.address)) {
    if constexpr (std::is_same_v<const T, const int>) {
      if (value == fortran_rank->sentinels.unweighted) value = MPI_UNWEIGHTED;
      if (value == fortran_rank->sentinels.weights_empty) value = MPI_WEIGHTS_EMPTY;
    }
  }
  T* value;
};

/// Blanks at both ends are dropped, as Open MPI does.
template <>
struct Argument<const char*> {
  explicit Argument(Passed passed);
  std::string text;
  const char* value;
};

/// The result is cut to fit, or padded with blanks.
template <>
struct Argument<char*> {
  explicit Argument(Passed passed) : passed(passed) { std::strcpy(value, unwritten); }
  Argument(const Argument&) = delete;
  Argument& operator=(const Argument&) = delete;
  ~Argument();

  static constexpr const char* unwritten = "\xff";
  Passed passed;
  /// No other string of MPI's is longer.
  std::array<char, MPI_MAX_PORT_NAME + 1> text{};
  char* value = text.data();
};

template <class Signature>
struct Subroutine;

template <class... Parameters>
struct Subroutine<int(Parameters...)> {
  template <class>
  using Address = void*;
  using Lengths = std::array<int, 3>;

  /// `function` holds the address to call. A length that was not passed is never used.
  template <auto& function>
  static void enter(Address<Parameters>... addresses, int* error, int first_length,
                    int second_length) {
    FortranCall call(__builtin_return_address(0));
    convert(call, reinterpret_cast<int (*)(Parameters...)>(function), {first_length, second_length},
            std::index_sequence_for<Parameters...>(), addresses...);
    if (error != nullptr) *error = call.code;
  }

 private:
  static consteval std::size_t strings_before(std::size_t index) {
    constexpr std::array<bool, sizeof...(Parameters)> is_string{
        std::is_convertible_v<Parameters, const char*>...};
    return std::count(is_string.begin(), is_string.begin() + index, true);
  }

  template <std::size_t... index>
  static void convert(FortranCall& call, int (*function)(Parameters...),
                      [[maybe_unused]] Lengths lengths, std::index_sequence<index...> /*all*/,
                      Address<Parameters>... addresses) {
    call.code = function(
        Argument<Parameters>({addresses, std::get<strings_before(index)>(lengths), call}).value...);
  }
};

template <auto function>
inline constexpr auto address_constant = function;

struct Procedure {
  std::string_view name;  ///< Without "MPI_".
  void* code;
  void* c_function;  ///< What it needs.
};
using ProcedureTable = std::vector<Procedure>;

template <auto function>
void* subroutine_for() {
  using Signature = std::remove_pointer_t<decltype(function)>;
  return reinterpret_cast<void*>(
      &Subroutine<Signature>::template enter<address_constant<function>>);
}

ProcedureTable array_procedures();
ProcedureTable callback_procedures();
ProcedureTable plain_procedures();
ProcedureTable removed_procedures();
ProcedureTable special_procedures();

}  // namespace weft::detail::fortran

/// A row of a `ProcedureTable`, for a procedure that has the parameters of its C function. None of
/// them may be an array of handles.
#define WEFT_PLAIN(name)                                                                  \
  Procedure {                                                                             \
    #name,                                                                                \
        reinterpret_cast<void*>(                                                          \
            &Subroutine<decltype(PMPI_##name)>::template enter<c_address<"MPI_" #name>>), \
        c_address<"MPI_" #name>                                                           \
  }
/// A row for a procedure that is carried out by the last argument, with the C function `needs`.
#define WEFT_ADAPTED_AS(name, needs, ...) \
  Procedure { #name, subroutine_for<&__VA_ARGS__>(), c_address<"MPI_" #needs> }
#define WEFT_ADAPTED(name, ...) WEFT_ADAPTED_AS(name, name, __VA_ARGS__)
/// A row for a procedure that has the parameters of a C function of another name.
#define WEFT_RENAMED(name, c_name) \
  Procedure { #name, WEFT_PLAIN(c_name).code, c_address<"MPI_" #c_name> }
