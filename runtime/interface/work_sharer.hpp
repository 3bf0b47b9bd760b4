#pragma once

#include <cstdint>

#include <weft/detail/export.hpp>
#include <weft/detail/launch.hpp>

namespace weft::detail {

struct Stream;

/// While it lives, the calling thread is inside a kernel that was launched on this stream of the
/// `shared` back end, as its owner or as a helper.
class WEFT_API KernelScope {
 public:
  explicit KernelScope(const Stream& stream) noexcept;
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;
  ~KernelScope();

  [[nodiscard]] bool is_nested() const { return outer_ != nullptr; }

  /// These two ask about the calling thread.
  [[nodiscard]] static bool is_any_open();
  [[nodiscard]] static bool is_open(const Stream& stream);

 private:
  const Stream& stream_;
  const KernelScope* outer_;
};

/// Runs the kernels that one thread launches on the `shared` back end. The runtime has no threads
/// to offer, so the message layer implements this with the ranks that wait.
class WorkSharer {
 public:
  /// Runs [0, count) of the kernel, and returns or throws only once all of its calls have ended.
  virtual void run(const Stream& stream, const CpuKernel& kernel, const void* task,
                   std::int64_t count) = 0;

 protected:
  ~WorkSharer() = default;
};

/// For the calling thread. Without one, the thread runs its kernels alone.
WEFT_API void set_work_sharer(WorkSharer* sharer) noexcept;

}  // namespace weft::detail
