#pragma once

#include <cstdint>

#include <weft/array.hpp>
#include <weft/detail/alignment.hpp>
#include <weft/detail/compiler.hpp>
#include <weft/detail/launch.hpp>
#include <weft/operators.hpp>
#include <weft/parallel_for.hpp>

#if defined(WEFT_COMPILER_CUDA)
#include <cub/device/device_scan.cuh>
#include <cub/version.cuh>
#elif defined(WEFT_COMPILER_HIP)
#include <iostream>  // rocPRIM 5 uses it without including it.
#include <rocprim/device/device_scan.hpp>
#endif

namespace weft::detail {

/// A scan in runs of consecutive elements: total each run, scan the totals, then scan each run from
/// its total. It keeps the operands in order, and gives the same bits every time.
template <class T, class Op>
struct RunScan {
  enum class Step : std::uint8_t { total_runs, scan_totals, scan_runs };

  const T* input;
  T* output;
  std::int64_t count;
  std::int64_t runs;
  T* totals;
  Op op;
  bool inclusive;
  Step step;

  WEFT_FUNCTION void operator()(std::int64_t run) const {
    T total = op.template identity<T>();
    if (step == Step::scan_totals) {
      scan(totals, totals, 0, runs, total, false);
      return;
    }
    const std::int64_t share = divide_up(count, runs);
    const std::int64_t end = (run + 1) * share < count ? (run + 1) * share : count;
    if (step == Step::scan_runs) {
      scan(input, output, run * share, end, runs > 1 ? totals[run] : total, inclusive);
      return;
    }
    for (std::int64_t i = run * share; i < end; ++i) total = op(total, input[i]);
    totals[run] = total;
  }

  WEFT_FUNCTION void scan(const T* from, T* to, std::int64_t begin, std::int64_t end, T total,
                          bool with_own) const {
    for (std::int64_t i = begin; i < end; ++i) {
      const T next = op(total, from[i]);
      to[i] = with_own ? next : total;
      total = next;
    }
  }
};

inline namespace WEFT_COMPILER {

#if defined(WEFT_COMPILER_CUDA) || defined(WEFT_COMPILER_HIP)
#if defined(WEFT_COMPILER_CUDA) && CUB_VERSION < 200800
/// The CUB of most CUDA 12 releases takes the count as an `int`.
inline constexpr std::int64_t max_vendor_scan_count = INT32_MAX;
#else
inline constexpr std::int64_t max_vendor_scan_count = INT64_MAX;
#endif

/// With a null workspace, it only says how much it needs.
template <bool inclusive, class T, class Op>
auto vendor_scan(void* workspace, std::size_t& bytes, const T* input, T* output, std::int64_t count,
                 const Op& op, void* native) {
  const auto stream = static_cast<WEFT_GPU(Stream_t)>(native);
#if defined(WEFT_COMPILER_CUDA)
  if constexpr (inclusive) {
    return cub::DeviceScan::InclusiveScan(workspace, bytes, input, output, op, count, stream);
  } else {
    return cub::DeviceScan::ExclusiveScan(workspace, bytes, input, output, op,
                                          op.template identity<T>(), count, stream);
  }
#else
  if constexpr (inclusive) {
    return rocprim::inclusive_scan(workspace, bytes, input, output, count, op, stream);
  } else {
    return rocprim::exclusive_scan(workspace, bytes, input, output, op.template identity<T>(),
                                   count, op, stream);
  }
#endif
}
#endif

template <bool inclusive, class T, class Op>
void scan(RunQueue& queue, const char* name, View<const T> input, View<T> output, const Op& op) {
  static_assert(HasIdentity<Op, T>, "pass weft::with_identity(callable, identity) as the operator");
  if (output.size() != input.size()) refuse_size(name, "output", output.size(), input.size());
  if (input.empty()) return;
  Launch launch(queue, name, input.size());
#if defined(WEFT_COMPILER_CUDA) || defined(WEFT_COMPILER_HIP)
  if (launch.target() == device_target && input.size() <= max_vendor_scan_count) {
    std::size_t bytes = 0;
    const auto call = [&](void* workspace) {
      const auto status = vendor_scan<inclusive>(workspace, bytes, input.data(), output.data(),
                                                 input.size(), op, launch.stream());
      if (const char* reason = failure_of(status)) launch.fail(reason);
    };
    call(nullptr);
    call(launch.scratch(static_cast<std::int64_t>(bytes)).partials);
    launch.finish();
    return;
  }
#endif
  using Scan = RunScan<T, Op>;
  // A run is one thread's work on a CPU, and one item's on a device.
  const std::int64_t runs = launch.target() == Target::cpu
                                ? launch.parts(input.size())
                                : std::int64_t{32} * launch.parts(input.size(), 256);
  Scan kernel{input.data(), output.data(), input.size(), runs, nullptr, op, inclusive, {}};
  if (runs > 1) {
    kernel.totals =
        static_cast<T*>(launch.scratch(runs * std::int64_t{sizeof(T)}, alignof(T)).partials);
    kernel.step = Scan::Step::total_runs;
    run_range(launch, runs, kernel);
    kernel.step = Scan::Step::scan_totals;
    run_range(launch, 1, kernel);
  }
  kernel.step = Scan::Step::scan_runs;
  run_range(launch, runs, kernel);
  launch.finish();
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
