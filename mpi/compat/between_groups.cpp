#include "mpi/compat/between_groups.hpp"

#include <cstring>
#include <limits>
#include <utility>

#include "mpi/compat/operator_object.hpp"

namespace weft::detail::compat::between_groups {
namespace {

void combine_bytes(const Reduction& reduction, void* out, const void* left, const void* right,
                   std::int64_t bytes) {
  reduction.combine(reduction.state, out, left, right, bytes / reduction.element_bytes);
}

/// Folds the operands that the root has received into the first.
struct FoldAtRoot final : Sequel {
  FoldAtRoot(MpiCall& call, BoundOperator bound) : staging(call), op(std::move(bound)) {}

  Operation* next(MpiCall& call) override {
    const Buffer& first = operands.front();
    for (const Buffer& each : std::span(operands).subspan(1))
      combine_bytes(op.reduction, first.data, first.data, each.data, first.bytes);
    return staging.next(call);
  }

  Staging staging;
  BoundOperator op;
  std::vector<Buffer> operands;
};

/// Reduces the operands of both groups in one collective. Its one element has a half for each
/// group: a line whose first byte says whether the half holds an operand yet, and then the operand.
struct TwoHalves {
  static constexpr std::int64_t flag_bytes = cache_line_bytes;

  [[nodiscard]] std::int64_t half_bytes() const {
    return flag_bytes + round_up(operand_bytes, flag_bytes);
  }

  static void combine(const void* state, void* out, const void* left, const void* right,
                      std::int64_t count) {
    const auto& self = *static_cast<const TwoHalves*>(state);
    const std::int64_t size = self.half_bytes();
    for (std::int64_t offset = 0; offset < 2 * count * size; offset += size) {
      std::byte* const to = displaced(out, offset);
      const std::byte* const a = displaced(left, offset);
      const std::byte* const b = displaced(right, offset);
      if (*a == std::byte{0} || *b == std::byte{0}) {
        std::memmove(to, *a == std::byte{0} ? b : a, size);
      } else {
        *to = std::byte{1};
        combine_bytes(self.op.reduction, to + flag_bytes, a + flag_bytes, b + flag_bytes,
                      self.operand_bytes);
      }
    }
  }

  BoundOperator op;
  std::int64_t operand_bytes;
};

}  // namespace

void alltoall(MpiCall& call, CommObject& comm, const TypedBlocks& outgoing,
              const TypedBlocks& incoming, RequestOut request) {
  PeerMessages messages(call, comm);
  for (int peer = 0; peer < std::ssize(incoming); ++peer) messages.receive(peer, incoming[peer]);
  for (int peer = 0; peer < std::ssize(outgoing); ++peer) messages.send(peer, outgoing[peer]);
  messages.run(request);
}

void reduce(MpiCall& call, const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
            int root, CommObject& comm, RequestOut request) {
  PeerMessages messages(call, comm);
  if (has_remote_root(comm, root)) messages.send(root, call.data(input, count, type));
  if (root != MPI_ROOT) return messages.run(request);

  const TypedData result = call.data(output, count, type);
  auto fold = std::make_unique<FoldAtRoot>(call, bind_operator(call, op, result));
  for (int peer = 0; peer < comm.peers; ++peer) {
    fold->operands.push_back(fold->staging.scratch_for(result));
    messages.receive(peer, fold->staging.as_data(fold->operands.back()));
  }
  fold->staging.deferred(result, fold->operands.front());
  messages.run(request, std::move(fold));
}

void allreduce(MpiCall& call, CommObject& comm, const TypedData& operand, MPI_Op op,
               const TypedData& result, std::int64_t first_item, RequestOut request) {
  const auto halves = std::make_shared<const TwoHalves>(
      TwoHalves{bind_operator(call, op, operand), operand.bytes()});
  const std::int64_t bytes = 2 * halves->half_bytes();
  if (bytes > std::numeric_limits<std::int32_t>::max())
    throw Error("a reduction between two groups has 1 GiB or more");

  Staging staging(call);
  const Buffer both{staging.allocate(bytes), bytes, static_cast<std::int32_t>(bytes)};
  std::memset(both.data, 0, bytes);
  std::byte* own = both.data;
  std::byte* other = both.data + halves->half_bytes();
  if (comm.first_local > 0) std::swap(own, other);
  *own = std::byte{1};
  pack_data(call, operand.packed_at(own + TwoHalves::flag_bytes, true), operand);
  std::byte* const wanted = other + TwoHalves::flag_bytes + first_item * result.type->size_bytes;
  staging.deferred(result, result.packed_at(wanted, true));
  staging.run(
      comm,
      {CollectiveKind::allreduce,
       0,
       both,
       both,
       {bytes, ScalarType::none, BuiltinOp::none, TwoHalves::combine, nullptr, halves.get()}},
      request, halves);
}

}  // namespace weft::detail::compat::between_groups
