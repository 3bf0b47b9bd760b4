#pragma once

#include <weft/detail/collective_call.hpp>

#include "lib/coll/core/collective.hpp"
#include "lib/p2p/scratch.hpp"

namespace weft::detail {

/// Contiguous copies of a collective's buffers that have gaps, each in its buffer's kind of memory.
/// The algorithms see only the copies, so ranks need not agree about layouts.
class PackedOperands {
 public:
  /// Throws `UsageError` if the output's elements overlap each other.
  PackedOperands(Communicator& communicator, const CollectiveCall& described, const Call& call);
  PackedOperands(const PackedOperands&) = delete;
  PackedOperands& operator=(const PackedOperands&) = delete;

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }
  /// The call on the copies. The `Collective` that the other members take is made from it.
  [[nodiscard]] const CollectiveCall& call() const { return call_; }

  /// Throws `UsageError` if the program's buffers overlap as contiguous ones may not.
  void check_overlap(const Collective& c) const;
  /// Comes before the algorithm, and moves the collective's `ready` event past the packing.
  Task pack(Collective& c);
  /// Comes after it, and does the same for `finished`.
  Task unpack(Collective& c);

 private:
  struct Operand {
    Buffer buffer;  ///< The program's. It is empty if this rank does not use it.
    Layout layout;
    Scratch copy;
    bool on_device = false;  ///< It has a copy, in device memory.
  };

  void replace(Buffer& given, Operand& operand, bool is_used, const Buffer* twin);
  void copy(const Operand& operand, const LayoutPosition& to, const LayoutPosition& from,
            std::int64_t bytes) const;

  Endpoint& endpoint_;
  CollectiveCall call_;
  Operand input_;
  Operand output_;
};

}  // namespace weft::detail
