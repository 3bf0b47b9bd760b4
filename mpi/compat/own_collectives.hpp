// The collectives that MPI's functions use for their own data. Reports name the program's call. On
// an inter-communicator, they span both groups.

#pragma once

#include <vector>

#include "lib/coll/run/start.hpp"
#include "mpi/compat/mpi_call.hpp"

namespace weft::detail::compat {

inline void perform_own(const MpiCall& call, const CommObject& comm, const CollectiveCall& what) {
  perform_collective(*comm.communicator, what, call.origin, nullptr);
}

inline void own_barrier(const MpiCall& call, const CommObject& comm) {
  perform_own(call, comm, {});
}

template <class Values>
void own_broadcast(const MpiCall& call, const CommObject& comm, Values& values, int root) {
  const Buffer buffer = detail::erase(values, true);
  perform_own(call, comm, {CollectiveKind::broadcast, root, buffer, buffer});
}

template <class Value>
std::vector<Value> own_allgather(const MpiCall& call, const CommObject& comm, const Value& mine) {
  std::vector<Value> all(comm.comm.size());
  perform_own(call, comm, {CollectiveKind::allgather, 0, detail::erase(mine, true), erase(all)});
  return all;
}

template <class Value, class Op>
Value own_reduction(const MpiCall& call, const CommObject& comm, CollectiveKind kind, Value mine,
                    const Op& op) {
  Value result{};
  perform_own(call, comm,
              {kind, 0, erase(mine, true), erase(result, true), make_reduction<Value>(op)});
  return result;
}

template <class Value>
Value own_maximum(const MpiCall& call, const CommObject& comm, Value mine) {
  return own_reduction(call, comm, CollectiveKind::allreduce, mine, max);
}

}  // namespace weft::detail::compat
