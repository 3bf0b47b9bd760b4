#pragma once

#include <memory>
#include <span>
#include <vector>

#include <weft/detail/collective_call.hpp>

#include "mpi/compat/function_table.hpp"
#include "mpi/compat/request_object.hpp"

namespace weft::detail::compat {

// These copy between any kinds of memory, and have finished when they return.
void pack_data(MpiCall& call, const Buffer& packed, const TypedData& data);
void unpack_data(MpiCall& call, const TypedData& data, const Buffer& packed);

/// One block for each rank or neighbour.
using TypedBlocks = std::pmr::vector<TypedData>;

/// Block `i` begins at item `i * step`.
TypedBlocks even_blocks(MpiCall& call, int blocks, const void* address, int count,
                        MPI_Datatype type, std::int64_t step);

// These read the arguments of an uneven collective. In the first the offsets count items, and in
// the second bytes.
TypedBlocks blocks_of(MpiCall& call, int blocks, const void* address, const int* counts,
                      const int* offsets, MPI_Datatype type);
template <class Offset>
TypedBlocks blocks_of(MpiCall& call, int blocks, const void* address, const int* counts,
                      const Offset* offsets_bytes, const MPI_Datatype* types) {
  if (blocks > 0 && (counts == nullptr || offsets_bytes == nullptr || types == nullptr))
    refuse(MPI_ERR_ARG, "an array of counts, displacements or datatypes is null");
  TypedBlocks result(&call.pool());
  result.reserve(blocks);
  for (int i = 0; i < blocks; ++i) {
    result.push_back(call.data(address, counts[i], types[i]));
    result.back().address = displaced(address, offsets_bytes[i]);
  }
  return result;
}

/// Holds what the buffers of one call need until it is complete: their layouts, and packed copies
/// of those that Weft cannot take as they are. It unpacks such outputs at the end.
class Staging final : public Sequel {
 public:
  explicit Staging(MpiCall& call)
      : call_(&call), copies_(&call.pool()), outputs_(&call.pool()), types_(&call.pool()) {}
  Staging(Staging&&) = default;

  Buffer buffer(const TypedData& data) {
    Buffer result = data.is_contiguous() ? data.run() : with_layout(data);
    if (result.bytes == 0) result.type = TypeCode::bytes;  // Nothing matches nothing of any type.
    return result;
  }
  Buffer copy_of(const TypedData& data);
  /// A packed copy as plain bytes, which a message can carry.
  [[nodiscard]] TypedData as_data(const Buffer& packed) const {
    return call_->data(packed.data, packed.bytes, call_->for_program(MPI_BYTE));
  }
  std::byte* allocate(std::int64_t bytes);
  /// Room that nothing reads afterwards.
  Buffer scratch_for(const TypedData& data) { return data.packed_at(allocate(data.bytes()), true); }
  /// Has `packed` unpacked into `data` at the end, and returns it.
  Buffer deferred(const TypedData& data, const Buffer& packed);

  /// A buffer of bytes, and how it is divided. The division lasts as long as the copies do.
  struct Divided {
    Buffer buffer;
    Division division;
  };
  Divided input(const TypedBlocks& blocks, bool must_copy = false);
  Divided output(const TypedBlocks& blocks);

  /// Runs the collective, or starts it and moves into its request. `state` is its reduction's.
  void run(CommObject& comm, const CollectiveCall& collective, RequestOut request,
           const std::shared_ptr<const void>& state = {});

  Operation* next(MpiCall& call) override;

 private:
  struct Output {
    TypedData data;
    Buffer packed;
  };

  Buffer with_layout(const TypedData& data);
  /// The blocks where they are, or else packed one after another in new memory.
  Divided divide(const TypedBlocks& blocks, bool packs);

  MpiCall* call_;  ///< Valid only during that call.
  std::pmr::vector<PooledBytes> copies_;
  std::pmr::vector<Output> outputs_;
  std::pmr::vector<std::shared_ptr<const TypeObject>> types_;
};

}  // namespace weft::detail::compat
