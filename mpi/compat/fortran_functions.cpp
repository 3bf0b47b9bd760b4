// The integers for the handles that are Weft's. C programs and libraries pass these around too.

#include <vector>

#include "mpi/compat/function_table.hpp"
#include "mpi/compat/operator_object.hpp"

namespace weft::detail::compat {
namespace {

/// The rank's table at `kind`, in which the predefined handles have the site's numbers.
template <class Handle>
FortranNumbers& seeded(MpiCall& call, int kind, MPI_Fint (*site_number)(Handle),
                       const std::vector<Handle>& predefined) {
  FortranNumbers& table = call.rank.fortran_numbers.at(kind);
  if (!table.handles.empty()) return table;
  // Numbers below this are left to predefined handles.
  constexpr std::size_t first_own_number = 32;
  table.handles.resize(first_own_number);
  const std::scoped_lock alone(MpiLock::instance());
  for (Handle handle : predefined) {
    const MPI_Fint its_number = site_number(handle);
    table.handles.at(its_number) = call.for_program(handle);
    table.numbers[call.for_program(handle)] = its_number;
  }
  return table;
}

template <class Handle>
FortranNumbers& numbers_for(MpiCall& call) {
  if constexpr (std::is_same_v<Handle, MPI_Comm>) {
    return seeded(call, 0, PMPI_Comm_c2f, {MPI_COMM_WORLD, MPI_COMM_SELF, MPI_COMM_NULL});
  } else if constexpr (std::is_same_v<Handle, MPI_Group>) {
    return seeded(call, 1, PMPI_Group_c2f, std::vector{MPI_GROUP_NULL, MPI_GROUP_EMPTY});
  } else if constexpr (std::is_same_v<Handle, MPI_Request>) {
    return seeded(call, 2, PMPI_Request_c2f, {MPI_REQUEST_NULL});
  } else if constexpr (std::is_same_v<Handle, MPI_Message>) {
    return seeded(call, 3, PMPI_Message_c2f, std::vector{MPI_MESSAGE_NULL, MPI_MESSAGE_NO_PROC});
  } else if constexpr (std::is_same_v<Handle, MPI_Errhandler>) {
    return seeded(call, 4, PMPI_Errhandler_c2f,
                  {
#ifdef MPI_ERRORS_ABORT
                      MPI_ERRORS_ABORT,
#endif
                      MPI_ERRHANDLER_NULL, MPI_ERRORS_ARE_FATAL, MPI_ERRORS_RETURN});
  } else {
    std::vector<MPI_Op> all{MPI_OP_NULL};
    for (const PredefinedOperator& each : predefined_operators) all.push_back(each.handle);
    return seeded(call, 5, PMPI_Op_c2f, all);
  }
}

template <class Handle>
MPI_Fint to_fortran(MpiCall& call, Handle handle) {
  FortranNumbers& table = numbers_for<Handle>(call);
  const auto [found, is_new] = table.numbers.try_emplace(handle, table.handles.size());
  if (is_new) table.handles.push_back(handle);
  return found->second;
}

// Like Open MPI, it gives a null pointer for a number that stands for nothing.
template <class Handle>
Handle from_fortran(MpiCall& call, MPI_Fint its_number) {
  const std::vector<void*>& handles = numbers_for<Handle>(call).handles;
  if (its_number < 0 || its_number >= std::ssize(handles)) return nullptr;
  return static_cast<Handle>(handles[its_number]);
}

}  // namespace

FunctionTable fortran_functions() {
  return {
      WEFT_MPI(Comm_c2f, to_fortran<MPI_Comm>),
      WEFT_MPI(Comm_f2c, from_fortran<MPI_Comm>),
      WEFT_MPI(Group_c2f, to_fortran<MPI_Group>),
      WEFT_MPI(Group_f2c, from_fortran<MPI_Group>),
      WEFT_MPI(Request_c2f, to_fortran<MPI_Request>),
      WEFT_MPI(Request_f2c, from_fortran<MPI_Request>),
      WEFT_MPI(Message_c2f, to_fortran<MPI_Message>),
      WEFT_MPI(Message_f2c, from_fortran<MPI_Message>),
      WEFT_MPI(Errhandler_c2f, to_fortran<MPI_Errhandler>),
      WEFT_MPI(Errhandler_f2c, from_fortran<MPI_Errhandler>),
      WEFT_MPI(Op_c2f, to_fortran<MPI_Op>),
      WEFT_MPI(Op_f2c, from_fortran<MPI_Op>),
  };
}

}  // namespace weft::detail::compat
