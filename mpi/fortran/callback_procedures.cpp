// The procedures that take callbacks: operators, error handlers, attributes and generalised
// requests. C gets a function that converts the arguments, and calls the program's.

#include <fmt/format.h>

#include <cstdint>
#include <memory>

#include "mpi/fortran/subroutine.hpp"

namespace weft::detail::fortran {
namespace {

using Callback = void (*)();

/// Fortran takes the address of each argument.
template <class... Values>
void call_back(Callback callback, Values*... addresses) {
  reinterpret_cast<void (*)(Values*...)>(callback)(addresses...);
}

// C's operators and error handlers have no argument that could lead to the program's procedure.
// So there is a fixed number of C functions, and each knows its place in the rank's list.

struct OperatorProxy {
  static constexpr std::size_t count = 128;
  static constexpr const char* role = "operators";
  static std::vector<Callback>& procedures() { return fortran_rank->operators; }

  template <std::size_t place>
  static void enter(void* in, void* in_out, int* items, MPI_Datatype* type) {
    int number = Numbering<MPI_Datatype>::number(*type);
    call_back(procedures()[place], in, in_out, items, &number);
  }
};

template <class Handle>
struct HandlerProxy {
  static constexpr std::size_t count = 16;
  static constexpr const char* role = "error handlers";
  static std::vector<Callback>& procedures() { return fortran_rank->error_handlers; }

  template <std::size_t place>
  static void enter(Handle* owner, int* code, ...) {
    int number = Numbering<Handle>::number(*owner);
    call_back(procedures()[place], &number, code);
  }
};

template <class Proxy>
auto* proxy_for(Callback procedure) {
  static constexpr auto proxies = []<std::size_t... place>(std::index_sequence<place...>) {
    return std::array{&Proxy::template enter<place>...};
  }(std::make_index_sequence<Proxy::count>());

  std::vector<Callback>& known = Proxy::procedures();
  const std::size_t place = std::ranges::find(known, procedure) - known.begin();
  if (place == proxies.size()) {
    FortranCall::stop(
        fmt::format("a rank has more than {} Fortran procedures as {}", place, Proxy::role));
  }
  if (place == known.size()) known.push_back(procedure);
  return proxies.at(place);
}

int create_operator(Callback procedure, int commutes, MPI_Op* made) {
  return WEFT_C(Op_create)(proxy_for<OperatorProxy>(procedure), commutes, made);
}

template <compat::MpiName name, class Handle>
int create_handler(Callback procedure, MPI_Errhandler* made) {
  using Function = int(void (*)(Handle*, int*, ...), MPI_Errhandler*);
  return reinterpret_cast<Function*>(c_address<name>)(proxy_for<HandlerProxy<Handle>>(procedure),
                                                      made);
}

// Attributes cross between the languages as section 17.2.7 of MPI 3.1 says.

void* stored_for_c(MPI_Aint value) {
  auto stored = std::make_unique<std::ptrdiff_t>(value);
  void* const address = stored.get();
  fortran_rank->attribute_values.emplace(address, std::move(stored));
  return address;
}

/// The predefined attributes that C gets as the address of an `int`.
constexpr std::array integer_keys{MPI_TAG_UB,          MPI_HOST,          MPI_IO,
                                  MPI_WTIME_IS_GLOBAL, MPI_APPNUM,        MPI_LASTUSEDCODE,
                                  MPI_UNIVERSE_SIZE,   MPI_WIN_DISP_UNIT, MPI_WIN_CREATE_FLAVOR,
                                  MPI_WIN_MODEL};

int key_for_c(int key) {
#ifdef MPICH
  // Each of its predefined keys is greater by one in Fortran.
  const int in_c = key - 1;
  if (std::ranges::count(integer_keys, in_c) > 0 || in_c == MPI_WIN_BASE || in_c == MPI_WIN_SIZE)
    return in_c;
#endif
  return key;
}

MPI_Aint value_for_fortran(int key, void* attribute) {
  if (std::ranges::count(integer_keys, key) > 0) return *static_cast<const int*>(attribute);
  if (key == MPI_WIN_SIZE || fortran_rank->attribute_values.contains(attribute))
    return *static_cast<const MPI_Aint*>(attribute);
  return reinterpret_cast<MPI_Aint>(attribute);
}

/// `Value` is `int` in the forms of MPI-1.
template <class Handle, class Value>
struct FortranAttributes {
  static int copy(Handle owner, int key, void* state, void* attribute, void* copied, int* keeps) {
    const auto& callbacks = *static_cast<const FortranRank::KeyCallbacks*>(state);
    int number = Numbering<Handle>::number(owner);
    auto extra = static_cast<Value>(callbacks.state);
    auto value = static_cast<Value>(value_for_fortran(key, attribute));
    Value result = 0;
    int code = MPI_SUCCESS;
    call_back(callbacks.copy, &number, &key, &extra, &value, &result, keeps, &code);
    if (code == MPI_SUCCESS && *keeps != 0) *static_cast<void**>(copied) = stored_for_c(result);
    return code;
  }

  static int erase(Handle owner, int key, void* attribute, void* state) {
    const auto& callbacks = *static_cast<const FortranRank::KeyCallbacks*>(state);
    int number = Numbering<Handle>::number(owner);
    auto extra = static_cast<Value>(callbacks.state);
    auto value = static_cast<Value>(value_for_fortran(key, attribute));
    int code = MPI_SUCCESS;
    call_back(callbacks.erase, &number, &key, &value, &extra, &code);
    if (code == MPI_SUCCESS) fortran_rank->attribute_values.erase(attribute);
    return code;
  }

  template <compat::MpiName name>
  static int create_key(Callback on_copy, Callback on_erase, int* key, Value state) {
    fortran_rank->keys.push_back({on_copy, on_erase, state});
    using Function = int(decltype(&copy), decltype(&erase), int*, void*);
    return reinterpret_cast<Function*>(c_address<name>)(copy, erase, key,
                                                        &fortran_rank->keys.back());
  }

  template <compat::MpiName name>
  static int set(Handle owner, int key, Value value) {
    return reinterpret_cast<int (*)(Handle, int, void*)>(c_address<name>)(owner, key,
                                                                          stored_for_c(value));
  }

  template <compat::MpiName name>
  static int get(Handle owner, int key, Value* value, int* is_set) {
    key = key_for_c(key);
    void* attribute = nullptr;
    const int code = reinterpret_cast<int (*)(Handle, int, void**, int*)>(c_address<name>)(
        owner, key, &attribute, is_set);
    if (code == MPI_SUCCESS && *is_set != 0)
      *value = static_cast<Value>(value_for_fortran(key, attribute));
    return code;
  }
};

struct RequestCallbacks {
  static int query(void* state, MPI_Status* status) {
    auto& self = *static_cast<RequestCallbacks*>(state);
    int code = MPI_SUCCESS;
    call_back(self.on_query, self.extra, status, &code);
    return code;
  }

  static int release(void* state) {
    const std::unique_ptr<RequestCallbacks> self(static_cast<RequestCallbacks*>(state));
    int code = MPI_SUCCESS;
    call_back(self->on_release, self->extra, &code);
    return code;
  }

  static int cancel(void* state, int is_complete) {
    auto& self = *static_cast<RequestCallbacks*>(state);
    int code = MPI_SUCCESS;
    call_back(self.on_cancel, self.extra, &is_complete, &code);
    return code;
  }

  static int start(Callback on_query, Callback on_release, Callback on_cancel, MPI_Aint* extra,
                   MPI_Request* request) {
    return WEFT_C(Grequest_start)(query, release, cancel,
                                  new RequestCallbacks{on_query, on_release, on_cancel, extra},
                                  request);
  }

  Callback on_query;
  Callback on_release;
  Callback on_cancel;
  MPI_Aint* extra;  ///< The program's own variable, which the callbacks may change.
};

}  // namespace

#define WEFT_ATTRIBUTES(Handle, Value, create_name, set_name, get_name)                         \
  WEFT_ADAPTED(create_name, FortranAttributes<Handle, Value>::create_key<"MPI_" #create_name>), \
      WEFT_ADAPTED(set_name, FortranAttributes<Handle, Value>::set<"MPI_" #set_name>),          \
      WEFT_ADAPTED(get_name, FortranAttributes<Handle, Value>::get<"MPI_" #get_name>)

ProcedureTable callback_procedures() {
  return {
      WEFT_ADAPTED(Op_create, create_operator),
      WEFT_ADAPTED(Comm_create_errhandler, create_handler<"MPI_Comm_create_errhandler", MPI_Comm>),
      WEFT_ADAPTED(File_create_errhandler, create_handler<"MPI_File_create_errhandler", MPI_File>),
      WEFT_ADAPTED(Win_create_errhandler, create_handler<"MPI_Win_create_errhandler", MPI_Win>),
      WEFT_ADAPTED_AS(Errhandler_create, Comm_create_errhandler,
                      create_handler<"MPI_Comm_create_errhandler", MPI_Comm>),
      WEFT_ATTRIBUTES(MPI_Comm, int, Keyval_create, Attr_put, Attr_get),
      WEFT_ATTRIBUTES(MPI_Comm, MPI_Aint, Comm_create_keyval, Comm_set_attr, Comm_get_attr),
      WEFT_ATTRIBUTES(MPI_Datatype, MPI_Aint, Type_create_keyval, Type_set_attr, Type_get_attr),
      WEFT_ATTRIBUTES(MPI_Win, MPI_Aint, Win_create_keyval, Win_set_attr, Win_get_attr),
      WEFT_ADAPTED(Grequest_start, RequestCallbacks::start),
  };
}

}  // namespace weft::detail::fortran
