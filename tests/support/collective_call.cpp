// Turns a `CollectiveCase` into a call of the public API.

#include "tests/support/collective_case.hpp"

// Calls `name` or `iname`, and returns the request.
#define RETURN_CALL(name, ...)                             \
  if (call_.nonblocking) return comm.i##name(__VA_ARGS__); \
  comm.name(__VA_ARGS__);                                  \
  return {}

namespace weft::test {

template <class Op>
Request CollectivePart::start_reduction(const detail::UnevenCollectives& comm,
                                        std::span<const Word> in, std::span<Word> out,
                                        const Op& op) const {
  switch (call_.kind) {
    case Kind::allreduce:
      RETURN_CALL(allreduce, in, out, op);
    case Kind::reduce:
      RETURN_CALL(reduce, in, out, op, call_.root);
    case Kind::reduce_scatter:
      RETURN_CALL(reduce_scatter, in, out, op);
    case Kind::scan:
      RETURN_CALL(scan, in, out, op);
    default:
      RETURN_CALL(exscan, in, out, op);
  }
}

Request CollectivePart::start_uneven(const detail::UnevenCollectives& comm,
                                     std::span<const Word> in, std::span<Word> out) const {
  // Copies that die here show that a nonblocking call keeps its own.
  const Blocks sent = input_blocks_;
  const Blocks received = output_blocks_;
  const int root = call_.root;
  if (call_.with_offsets) {
    switch (call_.kind) {
      case Kind::gatherv:
        RETURN_CALL(gatherv, in, out, received.counts, received.offsets, root);
      case Kind::scatterv:
        RETURN_CALL(scatterv, in, sent.counts, sent.offsets, out, root);
      case Kind::allgatherv:
        RETURN_CALL(allgatherv, in, out, received.counts, received.offsets);
      default:
        RETURN_CALL(alltoallv, in, sent.counts, sent.offsets, out, received.counts,
                    received.offsets);
    }
  }
  switch (call_.kind) {
    case Kind::gatherv:
      RETURN_CALL(gatherv, in, out, received.counts, root);
    case Kind::scatterv:
      RETURN_CALL(scatterv, in, sent.counts, out, root);
    case Kind::allgatherv:
      RETURN_CALL(allgatherv, in, out, received.counts);
    default:
      RETURN_CALL(alltoallv, in, sent.counts, out, received.counts);
  }
}

Request CollectivePart::start(const detail::UnevenCollectives& comm, std::span<Word> memory) const {
  const std::span<const Word> in = input_.in(memory);
  const std::span<Word> out = output_.in(memory);
  if (is_reduction(call_.kind)) {
    if (call_.commutes) return start_reduction(comm, in, out, sum);
    return start_reduction(comm, in, out, with_identity(&matrix_product, identity_matrix));
  }
  switch (call_.kind) {
    case Kind::broadcast:
      RETURN_CALL(broadcast, out, call_.root);
    case Kind::gather:
      RETURN_CALL(gather, in, out, call_.root);
    case Kind::scatter:
      RETURN_CALL(scatter, in, out, call_.root);
    case Kind::allgather:
      RETURN_CALL(allgather, in, out);
    case Kind::alltoall:
      RETURN_CALL(alltoall, in, out);
    default:
      return start_uneven(comm, in, out);
  }
}

}  // namespace weft::test

#undef RETURN_CALL
