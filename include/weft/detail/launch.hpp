#pragma once

#include <cstdint>
#include <new>
#include <type_traits>

#include <weft/detail/alignment.hpp>
#include <weft/detail/box.hpp>
#include <weft/detail/compiler.hpp>
#include <weft/detail/export.hpp>
#include <weft/event.hpp>
#include <weft/group.hpp>
#include <weft/run_queue.hpp>

namespace weft::detail {

struct Block;

/// Who compiles the kernels of a back end. All but the vendors' are `cpu`.
enum class Target : std::uint8_t { cpu, cuda, hip, sycl };

/// A kernel for the CPU back ends, without its type: `task(begin, end)` runs a range of it.
struct CpuKernel {
  static constexpr std::int64_t alignment = base_alignment;

  std::int64_t bytes;
  void (*run)(const void* task, std::int64_t begin, std::int64_t end);
  /// Both null if the task is trivially copyable.
  void (*copy)(void* to, const void* task);
  void (*destroy)(void* task);
};

template <class Task>
constexpr CpuKernel describe_task() {
  static_assert(alignof(Task) <= CpuKernel::alignment,
                "what a kernel or its operator holds by value must be aligned to at most 64 bytes");
  CpuKernel kernel{sizeof(Task), nullptr, nullptr, nullptr};
  kernel.run = [](const void* task, std::int64_t begin, std::int64_t end) {
    // A local copy tells the compiler that the kernel's stores leave its captures alone.
    constexpr bool cheap = std::is_trivially_copyable_v<Task> && sizeof(Task) <= 512;
    const std::conditional_t<cheap, Task, const Task&> local = *static_cast<const Task*>(task);
    local(begin, end);
  };
  if constexpr (!std::is_trivially_copyable_v<Task>) {
    kernel.copy = [](void* to, const void* task) {
      new (to) Task(*static_cast<const Task*>(task));
    };
    kernel.destroy = [](void* task) { static_cast<Task*>(task)->~Task(); };
  }
  return kernel;
}

template <class Task>
inline constexpr CpuKernel cpu_kernel = describe_task<Task>();

/// Device memory for one reduction. A kernel finds the header zeroed, and leaves it so.
struct ReductionScratch {
  struct Header {
    unsigned long long accumulator;
    unsigned arrivals;
  };
  Header* header;
  void* partials;
};

/// The submission of one or more kernels. While it lives, the queue's device is current and a
/// concurrent queue is locked.
class WEFT_API Launch {
 public:
  /// `name` may be null. A negative `count` throws.
  Launch(RunQueue& queue, const char* name, std::int64_t count);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  [[nodiscard]] Target target() const { return target_; }
  [[nodiscard]] void* stream() const { return stream_; }
  [[nodiscard]] int device() const;
  [[nodiscard]] ReductionPolicy policy() const;

  /// Shows the kernel to a queue that prefetches what kernels capture.
  template <class Body>
  void uses(const Body& body) {
    if (prefetches_) prefetch_captured(&body, sizeof(Body));
  }

  template <class Task>
  void run_on_cpu(const Task& task, std::int64_t count) {
    run_on_cpu(cpu_kernel<Task>, &task, count);
  }
  void run_on_cpu(const CpuKernel& kernel, const void* task, std::int64_t count);

  /// Into how many parts, or groups of `group_size` items, to split `count` elements so that the
  /// device is busy. It is at least 1, and the same every time. `resident` is how many of the
  /// groups a compute unit runs at once, or zero if that is unknown.
  [[nodiscard]] int parts(std::int64_t count, int group_size = 1, int resident = 0) const;
  /// The parts of a reduction on a CPU. They never depend on which threads will run them.
  [[nodiscard]] int cpu_reduction_parts(std::int64_t count) const;
  /// The largest power of two, up to 256, for which a group has that much local memory an item.
  [[nodiscard]] int group_size_for(std::int64_t item_bytes, std::int64_t alignment) const;
  /// Throws unless the device can run such groups.
  void check(const Groups& groups) const;

  /// The queue's scratch memory, valid until the next call. Kernels of one queue share it in turn.
  [[nodiscard]] ReductionScratch scratch(std::int64_t bytes, std::int64_t alignment = 1);

  /// Ends a submission that succeeded. A blocking queue waits here.
  void finish();
  /// Throws because the calling file was not compiled for the queue's back end.
  [[noreturn]] void refuse() const;
  /// Throws `DeviceError` for a vendor's error.
  [[noreturn]] void fail(const char* reason) const;

 private:
  void prefetch_captured(const void* body, std::int64_t bytes);
  void leave() noexcept;

  Queue* queue_;
  const char* name_;
  void* stream_;
  Event start_;
  std::intptr_t previous_device_ = 0;
  Target target_;
  bool prefetches_;
  bool entered_ = false;
};

/// Where a kernel leaves a result for the host: pooled pinned memory, or on a back end that is not
/// asynchronous, the result itself.
class WEFT_API ResultSlot {
 public:
  ResultSlot(RunQueue& queue, void* result, std::int64_t bytes, std::int64_t alignment = 1);
  ResultSlot(const ResultSlot&) = delete;
  ResultSlot& operator=(const ResultSlot&) = delete;
  ~ResultSlot();

  [[nodiscard]] void* data() const { return data_; }
  /// Waits for the queue, and fills in the result.
  void collect();

 private:
  Queue* queue_;
  void* result_;
  std::int64_t bytes_;
  void* data_;
  Block* block_ = nullptr;
};

/// Local memory for the groups that the calling thread runs, of `DeviceInfo::max_local_bytes`. A
/// kernel that is launched inside another gets its own.
class WEFT_API CpuLocalMemory {
 public:
  CpuLocalMemory();
  CpuLocalMemory(const CpuLocalMemory&) = delete;
  CpuLocalMemory& operator=(const CpuLocalMemory&) = delete;
  ~CpuLocalMemory();

  [[nodiscard]] void* data() const { return data_; }

 private:
  void* data_;
};

[[noreturn]] WEFT_API void refuse_size(const char* call, const char* what, std::int64_t size,
                                       std::int64_t expected);

/// The product of the extents. Throws if one is negative, or the product overflows.
[[nodiscard]] WEFT_API std::int64_t volume(const char* call, const BoxPoint& extents);

}  // namespace weft::detail
