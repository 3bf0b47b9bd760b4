// The conversions between C's handles and Fortran's. C programs and libraries use them too. MPICH's
// handles are the same in both languages, and its mpi.h converts them with macros.

#include "mpi/compat/fortran_handles.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/operator_object.hpp"

namespace weft::detail::compat {

#ifdef OPEN_MPI

namespace {

template <ObjectKind kind, class Handle>
MPI_Fint own_c2f(MpiCall& call, Handle handle) {
  return to_fortran(call.rank, kind, handle);
}

template <ObjectKind kind, class Handle>
Handle own_f2c(MpiCall& call, MPI_Fint number) {
  return from_fortran<Handle>(call.rank, kind, number);
}

template <class Handle, MPI_Fint (*convert)(Handle)>
MPI_Fint site_c2f(MpiCall& call, Handle handle) {
  const std::scoped_lock alone(MpiLock::instance());
  return convert(call.rank.handles.to_site(handle));
}

template <class Handle, Handle (*convert)(MPI_Fint)>
Handle site_f2c(MpiCall& call, MPI_Fint number) {
  const std::scoped_lock alone(MpiLock::instance());
  return call.for_program(convert(number));
}

// Every call from Fortran that moves data names a type, so the rank remembers their numbers. The
// site reuses the number of a freed type, but the rank can only learn of that from `type_c2f`.

MPI_Fint type_c2f(MpiCall& call, MPI_Datatype type) {
  const MPI_Fint number = site_c2f<MPI_Datatype, PMPI_Type_c2f>(call, type);
  if (bits_of(number) < call.rank.numbered_types.size()) call.rank.numbered_types[number] = type;
  return number;
}

MPI_Datatype type_f2c(MpiCall& call, MPI_Fint number) {
  if (bits_of(number) < call.rank.numbered_types.size()) {
    if (MPI_Datatype known = call.rank.numbered_types[number]) return known;
  }
  auto type = site_f2c<MPI_Datatype, PMPI_Type_f2c>(call, number);
  if (bits_of(number) < call.rank.numbered_types.size()) call.rank.numbered_types[number] = type;
  return type;
}

}  // namespace

void number_predefined_handles(MpiRank& rank) {
  using enum ObjectKind;
  const auto add = [&](ObjectKind kind, auto site_number, auto... handles) {
    PredefinedHandles& known = rank.predefined_handles.at(static_cast<std::size_t>(kind));
    ((known.at(site_number(handles)) = bits_of(rank.handles.to_program(handles))), ...);
  };
  const std::scoped_lock alone(MpiLock::instance());
  add(comm, PMPI_Comm_c2f, MPI_COMM_NULL, MPI_COMM_WORLD, MPI_COMM_SELF);
  add(group, PMPI_Group_c2f, MPI_GROUP_NULL, MPI_GROUP_EMPTY);
  add(request, PMPI_Request_c2f, MPI_REQUEST_NULL);
  add(message, PMPI_Message_c2f, MPI_MESSAGE_NULL, MPI_MESSAGE_NO_PROC);
  add(window, PMPI_Win_c2f, MPI_WIN_NULL);
  add(file, PMPI_File_c2f, MPI_FILE_NULL);
  add(op, PMPI_Op_c2f, MPI_OP_NULL);
  for (const PredefinedOperator& each : predefined_operators) add(op, PMPI_Op_c2f, each.handle);
  add(error_handler, PMPI_Errhandler_c2f, MPI_ERRHANDLER_NULL, MPI_ERRORS_ARE_FATAL,
      MPI_ERRORS_RETURN);
#ifdef MPI_ERRORS_ABORT
  add(error_handler, PMPI_Errhandler_c2f, MPI_ERRORS_ABORT);
#endif
}

#define WEFT_CONVERSIONS(Name, kind)                                      \
  WEFT_MPI_AS(always, Name##_c2f, own_c2f<ObjectKind::kind, MPI_##Name>), \
      WEFT_MPI_AS(always, Name##_f2c, own_f2c<ObjectKind::kind, MPI_##Name>)

FunctionTable fortran_functions() {
  return {
      WEFT_CONVERSIONS(Comm, comm),
      WEFT_CONVERSIONS(Group, group),
      WEFT_CONVERSIONS(Request, request),
      WEFT_CONVERSIONS(Message, message),
      WEFT_CONVERSIONS(Op, op),
      WEFT_CONVERSIONS(Errhandler, error_handler),
      WEFT_CONVERSIONS(Win, window),
      WEFT_MPI_AS(always, Type_c2f, type_c2f),
      WEFT_MPI_AS(always, Type_f2c, type_f2c),
      WEFT_MPI_AS(always, Info_c2f, site_c2f<MPI_Info, PMPI_Info_c2f>),
      WEFT_MPI_AS(always, Info_f2c, site_f2c<MPI_Info, PMPI_Info_f2c>),
  };
}

#else

void number_predefined_handles(MpiRank& /*rank*/) {}

FunctionTable fortran_functions() { return {}; }

#endif

}  // namespace weft::detail::compat
