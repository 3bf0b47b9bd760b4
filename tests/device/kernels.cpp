#include "tests/device/kernels.hpp"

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
        volatile std::uint32_t state = 1;
        for (int i = 0; i < 200'000; ++i) state = state * 1'664'525 + 1;
      });
}

void hold_until(RunQueue& queue, int* flag) {
  parallel_for(
      queue, 1, WEFT_LAMBDA(std::int64_t) {
        while (read_host_flag(flag) == 0) {
        }
      });
}

void launch_rare_kernel(RunQueue& queue, View<std::uint64_t> words) {
  parallel_for(queue, words.size(), WEFT_LAMBDA(std::int64_t i) { words[i] = 0; });
}

}  // namespace weft::test::kernels
