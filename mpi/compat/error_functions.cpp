// Error handlers, classes and codes. What the program adds is numbered in each rank, as it would
// be in a process of its own.

#include <algorithm>

#include "mpi/compat/function_table.hpp"
#include "mpi/compat/window_object.hpp"

namespace weft::detail::compat {
namespace {

/// What an `ErrorOwner` holds for a handler that the program names.
MPI_Errhandler handler_of(MpiCall& call, MPI_Errhandler handle) {
  if (call.rank.error_handlers.find(handle) != nullptr) return handle;
  handle = call.rank.handles.to_site(handle);
  if (handle != MPI_ERRORS_RETURN && !ends_job(handle))
    refuse(MPI_ERR_ARG, "the handle is not that of an error handler");
  return handle;
}

template <ObjectKind kind, class Function>
void create_errhandler(MpiCall& call, Function& given, MPI_Errhandler& made) {
  auto* const function = reinterpret_cast<ErrorHandler::Function*>(&given);
  std::list<ErrorHandler>& all = call.rank.all_error_handlers;
  auto found = std::ranges::find_if(all, [&](const ErrorHandler& each) {
    return each.kind == kind && each.function == function;
  });
  if (found == all.end()) {
    found = all.insert(found, {kind, function});
    found->handle = call.rank.error_handlers.add(*found);
  }
  made = found->handle;
}

template <class Object>
void set_errhandler(MpiCall& call, Object& object, MPI_Errhandler handler) {
  const ErrorHandler* const own = call.rank.error_handlers.find(handler);
  if (own != nullptr && own->kind != Object::kind)
    refuse(MPI_ERR_ARG, "the error handler was made for another kind of object");
  object.error_handler = handler_of(call, handler);
}

template <class Object>
void get_errhandler(MpiCall& call, Object& object, MPI_Errhandler& handler) {
  handler = call.for_program(object.error_handler);
}

void errhandler_free(MpiCall& call, MPI_Errhandler& handler) {
  handler_of(call, handler);
  handler = call.for_program(MPI_ERRHANDLER_NULL);
}

// It returns a value, so nothing catches what the handler throws.
template <class Object, class Handle>
int call_errhandler(MpiCall& call, Handle handle, int code) {
  try {
    const AdmissionScope scope(call, Admission::reading);
    call.owner = &Object::of(call, handle);
    refuse(code, "the program has raised an error");
  } catch (...) {
    code = call.note_failure();
  }
  call.call_error_handler(code);
  return call.owner != nullptr ? MPI_SUCCESS : code;
}

AddedError* added_error(MpiCall& call, int code) {
  const std::int64_t index = std::int64_t{code} - MPI_ERR_LASTCODE - 1;
  std::vector<AddedError>& added = call.rank.added_errors;
  return index >= 0 && index < std::ssize(added) ? &added[index] : nullptr;
}

void error_class(MpiCall& call, int code, int& its_class) {
  if (const AddedError* added = added_error(call, code)) {
    its_class = added->error_class;
  } else {
    ask_site(PMPI_Error_class, code, &its_class);
  }
}

void error_string(MpiCall& call, int code, char& text, int& characters) {
  if (const AddedError* added = added_error(call, code)) {
    characters = write_string(added->text, &text, MPI_MAX_ERROR_STRING);
  } else {
    ask_site(PMPI_Error_string, code, &text, &characters);
  }
}

int add_error(MpiRank& rank, int its_class) {
  rank.added_errors.push_back({its_class, {}});
  const int code = MPI_ERR_LASTCODE + static_cast<int>(rank.added_errors.size());
  rank.predefined_attributes[MPI_LASTUSEDCODE] = code;
  return code;
}

void add_error_class(MpiCall& call, int& made) {
  made = add_error(call.rank, 0);
  call.rank.added_errors.back().error_class = made;
}

void add_error_code(MpiCall& call, int its_class, int& made) {
  int checked = 0;
  error_class(call, its_class, checked);
  if (checked != its_class) refuse(MPI_ERR_ARG, "{} is not an error class", its_class);
  made = add_error(call.rank, its_class);
}

void add_error_string(MpiCall& call, int code, const char& text) {
  AddedError* added = added_error(call, code);
  if (added == nullptr) refuse(MPI_ERR_ARG, "{} is not a code that the program has added", code);
  added->text = &text;
}

}  // namespace

std::string error_text(MpiCall& call, int code) try {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int characters = 0;
  error_string(call, code, text.front(), characters);
  return characters > 0 ? text.data() : fmt::format("error {}", code);
} catch (const MpiFailure&) {
  return fmt::format("error {}", code);
}

FunctionTable error_functions() {
  return {
      WEFT_MPI(Comm_create_errhandler,
               create_errhandler<ObjectKind::comm, MPI_Comm_errhandler_function>),
      WEFT_MPI(Comm_set_errhandler, set_errhandler<CommObject>),
      WEFT_MPI(Comm_get_errhandler, get_errhandler<CommObject>),
      WEFT_MPI_AS(always, Comm_call_errhandler, call_errhandler<CommObject, MPI_Comm>),
      WEFT_MPI(Win_create_errhandler,
               create_errhandler<ObjectKind::window, MPI_Win_errhandler_function>),
      WEFT_MPI(Win_set_errhandler, set_errhandler<WindowObject>),
      WEFT_MPI(Win_get_errhandler, get_errhandler<WindowObject>),
      WEFT_MPI_AS(always, Win_call_errhandler, call_errhandler<WindowObject, MPI_Win>),
      WEFT_MPI(File_create_errhandler,
               create_errhandler<ObjectKind::file, MPI_File_errhandler_function>),
      WEFT_MPI(File_set_errhandler, set_errhandler<FileErrorOwner>),
      WEFT_MPI(File_get_errhandler, get_errhandler<FileErrorOwner>),
      WEFT_MPI_AS(always, File_call_errhandler, call_errhandler<FileErrorOwner, MPI_File>),
      WEFT_MPI(Errhandler_free, errhandler_free),
      WEFT_MPI_AS(always, Error_class, error_class),
      WEFT_MPI_AS(always, Error_string, error_string),
      WEFT_MPI(Add_error_class, add_error_class),
      WEFT_MPI(Add_error_code, add_error_code),
      WEFT_MPI(Add_error_string, add_error_string),
  };
}

}  // namespace weft::detail::compat
