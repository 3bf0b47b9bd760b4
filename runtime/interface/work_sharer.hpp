#pragma once

#include <cstdint>

#include <weft/detail/export.hpp>
#include <weft/detail/launch.hpp>

namespace weft::detail {

/// Runs the kernels that one thread launches on the `shared` back end. The runtime has no threads
/// to offer, so the message layer implements this with the ranks that wait.
class WorkSharer {
 public:
  /// Runs [0, count) of the kernel, and returns or throws only once all of its calls have ended.
  virtual void run(const CpuKernel& kernel, const void* task, std::int64_t count) = 0;

 protected:
  ~WorkSharer() = default;
};

/// For the calling thread. Without one, the thread runs its kernels alone.
WEFT_API void set_work_sharer(WorkSharer* sharer) noexcept;

}  // namespace weft::detail
