// Reductions. Weft combines operands in rank order, so every operator may fail to commute.

#include <numeric>
#include <span>

#include "lib/coll/run/fastest_path.hpp"
#include "mpi/compat/between_groups.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/operator_object.hpp"
#include "mpi/compat/staging.hpp"

namespace weft::detail::compat {
namespace {

void run_reduction(Staging& staging, CommObject& comm, CollectiveCall collective,
                   const BoundOperator& op, RequestOut request) {
  collective.reduction = op.reduction;
  collective.input.element_bytes = static_cast<std::int32_t>(op.reduction.element_bytes);
  collective.output.element_bytes = collective.input.element_bytes;
  staging.run(comm, collective, request, op.state);
}

/// A reduction whose input and output have one size. `gets_result` is false where MPI ignores the
/// output.
[[gnu::noinline]] void reduce_alike(MpiCall& call, CollectiveKind kind, const void* input,
                                    void* output, int count, MPI_Datatype type, MPI_Op op, int root,
                                    bool gets_result, CommObject& comm, RequestOut request) {
  const bool may_be_in_place = gets_result || kind == CollectiveKind::exscan;
  const TypedData operand =
      call.data(input == MPI_IN_PLACE && may_be_in_place ? output : input, count, type);
  const BoundOperator bound = bind_operator(call, op, operand);
  Staging staging(call);
  CollectiveCall collective{kind, root, staging.buffer(operand)};
  if (gets_result) {
    collective.output = staging.buffer(call.data(output, count, type));
  } else if (kind == CollectiveKind::exscan) {
    collective.output = staging.scratch_for(operand);
  }
  run_reduction(staging, comm, collective, bound, request);
}

void iallreduce(MpiCall& call, const void* input, void* output, int count, MPI_Datatype type,
                MPI_Op op, CommObject& comm, RequestOut request) {
  if (comm.is_inter()) {
    return between_groups::allreduce(call, comm, call.data(input, count, type), op,
                                     call.data(output, count, type), 0, request);
  }
  reduce_alike(call, CollectiveKind::allreduce, input, output, count, type, op, 0, true, comm,
               request);
}

[[gnu::flatten]] void allreduce(MpiCall& call, const void* input, void* output, int count,
                                MPI_Datatype type, MPI_Op op, CommObject& comm) {
  const TypedData result = call.data(output, count, type);
  const BoundOperator* known = predefined_on(call, op, *result.type);
  if (known == nullptr || !result.is_contiguous() || comm.is_inter())
    return iallreduce(call, input, output, count, type, op, comm, {});
  CollectiveCall collective{CollectiveKind::allreduce, 0, result.run(), result.run(),
                            known->reduction};
  if (input != MPI_IN_PLACE) collective.input.data = call.data(input, count, type).first();
  collective.input.element_bytes = static_cast<std::int32_t>(known->reduction.element_bytes);
  collective.output.element_bytes = collective.input.element_bytes;
  perform_fastest(*comm.communicator, collective, call.origin, nullptr);
}

void reduce(MpiCall& call, const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
            int root, CommObject& comm, RequestOut request) {
  if (comm.is_inter())
    return between_groups::reduce(call, input, output, count, type, op, root, comm, request);
  reduce_alike(call, CollectiveKind::reduce, input, output, count, type, op, root,
               is_root(comm, root), comm, request);
}

template <CollectiveKind kind>
void prefix(MpiCall& call, const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
            CommObject& comm, RequestOut request) {
  check_intra(comm);
  reduce_alike(call, kind, input, output, count, type, op, 0,
               kind == CollectiveKind::scan || comm.rank() > 0, comm, request);
}

void reduce_scatter_block(MpiCall& call, const void* input, void* output, int count,
                          MPI_Datatype type, MPI_Op op, CommObject& comm, RequestOut request) {
  const TypedData result = call.data(output, count, type);
  const TypedData operand =
      call.data(input == MPI_IN_PLACE ? output : input, std::int64_t{count} * comm.size(), type);
  if (comm.is_inter()) {
    return between_groups::allreduce(call, comm, operand, op, result,
                                     std::int64_t{count} * comm.rank(), request);
  }
  const BoundOperator bound = bind_operator(call, op, result);
  Staging staging(call);
  run_reduction(
      staging, comm,
      {CollectiveKind::reduce_scatter, 0, staging.buffer(operand), staging.buffer(result)}, bound,
      request);
}

// With uneven blocks, every rank gets the whole result and keeps its own part.
void reduce_scatter(MpiCall& call, const void* input, void* output, const int& first_count,
                    MPI_Datatype type, MPI_Op op, CommObject& comm, RequestOut request) {
  const std::span counts(&first_count, comm.size());
  for (const int count : counts) check_count(count);
  if (std::ranges::count(counts, first_count) == comm.size())
    return reduce_scatter_block(call, input, output, first_count, type, op, comm, request);

  const auto own = counts.begin() + comm.rank();
  const std::int64_t before = std::accumulate(counts.begin(), own, std::int64_t{0});
  const TypedData result = call.data(output, *own, type);
  const TypedData operand = call.data(input == MPI_IN_PLACE ? output : input,
                                      std::accumulate(own, counts.end(), before), type);
  if (comm.is_inter())
    return between_groups::allreduce(call, comm, operand, op, result, before, request);
  const BoundOperator bound = bind_operator(call, op, operand);
  Staging staging(call);
  const Buffer whole = staging.scratch_for(operand);
  staging.deferred(result, result.packed_at(whole.data + before * result.type->size_bytes, true));
  run_reduction(staging, comm, {CollectiveKind::allreduce, 0, staging.buffer(operand), whole},
                bound, request);
}

void reduce_local(MpiCall& call, const void* input, void* output, int count, MPI_Datatype type,
                  MPI_Op op) {
  const TypedData left = call.data(input, count, type);
  const TypedData right = call.data(output, count, type);
  const BoundOperator* known = predefined_on(call, op, *right.type);
  if (known == nullptr) {
    MPI_User_function* const function = user_operator(call, op).function;
    if (count > 0) function(left.address, right.address, &count, &type);
    return;
  }
  Staging staging(call);
  const Buffer first = staging.copy_of(left);
  const Buffer second = staging.deferred(right, staging.copy_of(right));
  known->reduction.combine(known->reduction.state, second.data, first.data, second.data, count);
  staging.next(call);
}

void op_create(MpiCall& call, MPI_User_function& function, int commutes, MPI_Op& made) {
  made = call.rank.operators.add(*new UserOperator{&function, commutes != 0});
}

// A pending reduction has its own copy of the function's address.
void op_free(MpiCall& call, MPI_Op& op) {
  delete &user_operator(call, op);
  call.rank.operators.remove(op);
  op = call.for_program(MPI_OP_NULL);
}

void op_commutative(MpiCall& call, MPI_Op op, int& commutes) {
  MPI_Op at_site = call.rank.handles.to_site(op);
  if (std::ranges::count(predefined_operators, at_site, &PredefinedOperator::handle) > 0) {
    ask_site(PMPI_Op_commutative, at_site, &commutes);
  } else {
    commutes = user_operator(call, op).commutes ? 1 : 0;
  }
}

}  // namespace

FunctionTable reducing_functions() {
  return {
      WEFT_MPI(Allreduce, allreduce),
      WEFT_MPI(Iallreduce, iallreduce),
      WEFT_MPI(Reduce, reduce),
      WEFT_MPI(Ireduce, reduce),
      WEFT_MPI(Scan, prefix<CollectiveKind::scan>),
      WEFT_MPI(Iscan, prefix<CollectiveKind::scan>),
      WEFT_MPI(Exscan, prefix<CollectiveKind::exscan>),
      WEFT_MPI(Iexscan, prefix<CollectiveKind::exscan>),
      WEFT_MPI(Reduce_scatter_block, reduce_scatter_block),
      WEFT_MPI(Ireduce_scatter_block, reduce_scatter_block),
      WEFT_MPI(Reduce_scatter, reduce_scatter),
      WEFT_MPI(Ireduce_scatter, reduce_scatter),
      WEFT_MPI(Reduce_local, reduce_local),
      WEFT_MPI(Op_create, op_create),
      WEFT_MPI(Op_free, op_free),
      WEFT_MPI(Op_commutative, op_commutative),
  };
}

}  // namespace weft::detail::compat
