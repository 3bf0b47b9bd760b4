// Error handlers, classes and codes. What the program adds is numbered in each rank, as it would
// be in a process of its own.

#include <algorithm>

#include "mpi/compat/function_table.hpp"

namespace weft::detail::compat {
namespace {

/// What a `CommObject` holds for a handler that the program names.
MPI_Errhandler handler_of(MpiCall& call, MPI_Errhandler handle) {
  handle = call.rank.handles.to_site(handle);
  const bool is_own = std::ranges::any_of(call.rank.error_handlers, [&](const auto& each) {
    return static_cast<const void*>(&each.second) == handle;
  });
  if (!is_own && handle != MPI_ERRORS_RETURN && !ends_job(handle))
    refuse(MPI_ERR_ARG, "the handle is not that of an error handler for communicators");
  return handle;
}

void comm_create_errhandler(MpiCall& call, MPI_Comm_errhandler_function& function,
                            MPI_Errhandler& made) {
  ErrorHandler& handler = call.rank.error_handlers[&function];
  handler.function = &function;
  made = reinterpret_cast<MPI_Errhandler>(&handler);
}

void comm_set_errhandler(MpiCall& call, CommObject& comm, MPI_Errhandler handler) {
  comm.error_handler = handler_of(call, handler);
}

void comm_get_errhandler(MpiCall& call, CommObject& comm, MPI_Errhandler& handler) {
  handler = call.for_program(comm.error_handler);
}

void errhandler_free(MpiCall& call, MPI_Errhandler& handler) {
  handler_of(call, handler);
  handler = call.for_program(MPI_ERRHANDLER_NULL);
}

// It returns a value, so nothing catches what the handler throws.
int comm_call_errhandler(MpiCall& call, MPI_Comm comm, int code) {
  int result = MPI_SUCCESS;
  try {
    const AdmissionScope scope(call, Admission::reading);
    result = MPI_ERR_COMM;
    call.comm = &call.comm_of(comm);
    result = MPI_SUCCESS;
    refuse(code, "the program has raised an error");
  } catch (...) {
    code = call.note_failure();
  }
  call.call_error_handler(code);
  return result;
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
  return rank.predefined_attributes[MPI_LASTUSEDCODE] = code;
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
      WEFT_MPI(Comm_create_errhandler, comm_create_errhandler),
      WEFT_MPI(Comm_set_errhandler, comm_set_errhandler),
      WEFT_MPI(Comm_get_errhandler, comm_get_errhandler),
      WEFT_MPI_AS(always, Comm_call_errhandler, comm_call_errhandler),
      WEFT_MPI(Errhandler_free, errhandler_free),
      WEFT_MPI_AS(always, Error_class, error_class),
      WEFT_MPI_AS(always, Error_string, error_string),
      WEFT_MPI(Add_error_class, add_error_class),
      WEFT_MPI(Add_error_code, add_error_code),
      WEFT_MPI(Add_error_string, add_error_string),
  };
}

}  // namespace weft::detail::compat
