#include "tests/jobs/device/suite_kernels.hpp"

#include <chrono>

#include <weft/atomic.hpp>
#include <weft/parallel_for.hpp>
#include <weft/parallel_reduce.hpp>

namespace weft::test::kernels {
namespace {

WEFT_FUNCTION int read_host_flag(int* flag) {
#if defined(WEFT_GPU_PASS) || defined(__SYCL_DEVICE_ONLY__)
  return *static_cast<volatile int*>(flag);
#else
  return __atomic_load_n(flag, __ATOMIC_ACQUIRE);
#endif
}

/// Counts ticks of about a nanosecond, in a way that no compiler may drop.
class Ticker {
 public:
  WEFT_FUNCTION Ticker() : start_(now()) {}
  WEFT_FUNCTION std::int64_t elapsed() { return now() - start_; }

 private:
#if defined(WEFT_GPU_PASS)
  WEFT_FUNCTION static std::int64_t now() { return clock64(); }
#elif defined(__SYCL_DEVICE_ONLY__)
  // SYCL has no clock, so each reading stands for the few cycles that it takes.
  std::int64_t now() {
    readings_ = readings_ + 1;
    return 2 * readings_;
  }
#else
  static std::int64_t now() {
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  }
#endif

  [[maybe_unused]] volatile std::int64_t readings_ = 0;
  std::int64_t start_;
};

}  // namespace

void fill(RunQueue& queue, View<std::uint64_t> words, std::uint64_t id) {
  parallel_for(queue, words.size(), WEFT_LAMBDA(std::int64_t i) { words[i] = filled_word(id, i); });
}

void count_wrong(RunQueue& queue, View<const std::uint64_t> words, std::uint64_t id,
                 View<std::int64_t> wrong) {
  parallel_for(
      queue, words.size(), WEFT_LAMBDA(std::int64_t i) {
        if (words[i] != filled_word(id, i)) atomic_add(wrong[0], std::int64_t{1});
      });
}

void add_up(RunQueue& queue, View<const std::uint64_t> words, View<std::uint64_t> total) {
  parallel_reduce(
      queue, words.size(), sum, WEFT_LAMBDA(std::int64_t i) { return words[i]; }, total);
}

void stall(RunQueue& queue) {
  parallel_for(
      queue, 1, WEFT_LAMBDA(std::int64_t) {
        for (Ticker ticker; ticker.elapsed() < stall_ticks;) {
        }
      });
}

void hold_until(RunQueue& queue, int* flag, std::int64_t limit_ticks) {
  parallel_for(
      queue, 1, WEFT_LAMBDA(std::int64_t) {
        for (Ticker ticker; read_host_flag(flag) == 0;) {
          if (ticker.elapsed() > limit_ticks) *static_cast<volatile int*>(flag) = gave_up;
        }
      });
}

void launch_rare_kernel(RunQueue& queue, View<std::uint64_t> words) {
  parallel_for(queue, words.size(), WEFT_LAMBDA(std::int64_t i) { words[i] = 0; });
}

}  // namespace weft::test::kernels
