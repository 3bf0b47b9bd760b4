// Reduction operators. They work on packed items, as collectives carry them.

#pragma once

#include <mpi.h>

#include <array>

#include "mpi/compat/mpi_call.hpp"

namespace weft::detail::compat {

struct PredefinedOperator {
  MPI_Op handle;
  BuiltinOp builtin;  ///< `none` if Weft has no such operator.
};

/// The commonest come first.
inline const std::array predefined_operators = std::to_array<PredefinedOperator>({
    {MPI_SUM, BuiltinOp::sum},
    {MPI_MAX, BuiltinOp::max},
    {MPI_MIN, BuiltinOp::min},
    {MPI_LOR, BuiltinOp::logical_or},
    {MPI_LAND, BuiltinOp::logical_and},
    {MPI_MAXLOC, BuiltinOp::none},
    {MPI_MINLOC, BuiltinOp::none},
    {MPI_PROD, BuiltinOp::prod},
    {MPI_BOR, BuiltinOp::bit_or},
    {MPI_BAND, BuiltinOp::bit_and},
    {MPI_BXOR, BuiltinOp::bit_xor},
    {MPI_LXOR, BuiltinOp::none},
    {MPI_REPLACE, BuiltinOp::none},
    {MPI_NO_OP, BuiltinOp::none},
});

/// Refuses an operator that MPI does not define on the type.
[[gnu::noinline]] void bind_predefined(MpiCall& call, std::size_t index, const TypeObject& type);

/// Null unless `op` is predefined. After its first use on a type, it takes no lock.
inline const BoundOperator* predefined_on(MpiCall& call, MPI_Op op, const TypeObject& type) {
  op = call.rank.handles.to_site(op);
  for (std::size_t index = 0; index < predefined_operators.size(); ++index) {
    if (predefined_operators[index].handle != op) continue;
    if (index >= type.operators.size() || type.operators[index].reduction.combine == nullptr)
      bind_predefined(call, index, type);
    return &type.operators[index];
  }
  return nullptr;
}

/// Refuses a handle that `MPI_Op_create` has not made.
const UserOperator& user_operator(const MpiCall& call, MPI_Op op);

/// Any operator, for a reduction whose results each have the count and the type of `result`.
BoundOperator bind_operator(MpiCall& call, MPI_Op op, const TypedData& result);

}  // namespace weft::detail::compat
