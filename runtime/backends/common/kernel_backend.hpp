#pragma once

#include "runtime/interface/backend.hpp"

namespace weft::detail {

/// What cuda, hip and sycl have in common: the built-in kernels. Each plug-in compiles the one
/// source with its own compiler, so SYCL on a CPU runs the very code that a GPU will.
class KernelBackend : public Backend {
 public:
  void copy_strided(const Stream& stream, const StridedCopy& copy) final;
  void fill(const Stream& stream, const Fill& fill) final;
  void fold(const Stream& stream, const Fold& fold) final;
  void move(const Stream& stream, const MoveList& list) final;
};

}  // namespace weft::detail
