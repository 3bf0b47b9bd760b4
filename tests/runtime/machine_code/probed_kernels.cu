// The kernels whose machine code machine_code_test.py reads. It finds each by its type's name.

#include <cstdint>

#include <weft/runtime.hpp>

#include "runtime/backends/common/fold_kernels.hpp"

using Index = std::int64_t;

/// The seven-point stencil as a CUDA programmer writes it, for a box that may pass 2^31 elements.
extern "C" __global__ void HandStencil(const double* from, double* to, int nz, int ny, int nx) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int j = blockIdx.y * blockDim.y + threadIdx.y;
  const int k = blockIdx.z * blockDim.z + threadIdx.z;
  if (i >= nx || j >= ny || k >= nz) return;
  const Index plane = Index{ny} * nx;
  const Index at = (Index{k} * ny + j) * nx + i;
  to[at] = from[at - plane] + from[at + plane] + from[at - nx] + from[at + nx] + from[at - 1] +
           from[at + 1] - 6 * from[at];
}

struct PointerStencil {
  const double* from;
  double* to;
  Index plane, nx;
  WEFT_FUNCTION void operator()(Index k, Index j, Index i) const {
    const Index at = k * plane + j * nx + i;
    to[at] = from[at - plane] + from[at + plane] + from[at - nx] + from[at + nx] + from[at - 1] +
             from[at + 1] - 6 * from[at];
  }
};

struct ViewStencil {
  weft::MdView<const double, 3> from;
  weft::MdView<double, 3> to;
  WEFT_FUNCTION void operator()(Index k, Index j, Index i) const {
    to(k, j, i) = from(k - 1, j, i) + from(k + 1, j, i) + from(k, j - 1, i) + from(k, j + 1, i) +
                  from(k, j, i - 1) + from(k, j, i + 1) - 6 * from(k, j, i);
  }
};

template <class T>
struct Read {
  const T* values;
  WEFT_FUNCTION T operator()(Index i) const { return values[i]; }
};
struct ExactTerms : Read<double> {};
struct DoubleSum : Read<double> {};
struct FloatSum : Read<float> {};
struct IntegerSum : Read<int> {};
struct DoubleMaximum : Read<double> {};
struct IntegerMinimum : Read<Index> {};
struct CommonBits : Read<unsigned> {};
struct DoubleProduct : Read<double> {};

struct IntegerBounds {
  int* narrow;
  Index* wide;
  WEFT_FUNCTION void operator()(Index i) const {
    weft::atomic_min(*narrow, static_cast<int>(i));
    weft::atomic_max(*wide, i);
  }
};

/// Keeps far more values alive than the registers of the largest group can hold.
struct HungryGroup {
  double* values;
  WEFT_FUNCTION void operator()(const weft::Group& group) const {
    constexpr int count = 48;
    double kept[count];
    double* const own = values + *group.items().begin() * count;
    for (int i = 0; i < count; ++i) kept[i] = own[i];
    group.barrier();
    for (int i = 0; i < count; ++i) own[i] = kept[count - 1 - i];
  }
};

void instantiate(weft::RunQueue& queue) {
  weft::parallel_for(queue, {1, 1, 1}, PointerStencil{});
  weft::parallel_for(queue, {1, 1, 1}, ViewStencil{});
  weft::parallel_for(queue, 1, IntegerBounds{});
  weft::parallel_for(queue, 1, weft::detail::FoldExactSums{});
  weft::parallel_for_groups(queue, {}, HungryGroup{});
  weft::parallel_reduce(queue, 1, weft::sum, ExactTerms{}, weft::View<weft::ExactSum>());
  weft::parallel_reduce(queue, 1, weft::sum, DoubleSum{}, weft::View<double>());
  weft::parallel_reduce(queue, 1, weft::sum, FloatSum{}, weft::View<float>());
  weft::parallel_reduce(queue, 1, weft::sum, IntegerSum{}, weft::View<int>());
  weft::parallel_reduce(queue, 1, weft::max, DoubleMaximum{}, weft::View<double>());
  weft::parallel_reduce(queue, 1, weft::min, IntegerMinimum{}, weft::View<Index>());
  weft::parallel_reduce(queue, 1, weft::bit_and, CommonBits{}, weft::View<unsigned>());
  weft::parallel_reduce(queue, 1, weft::prod, DoubleProduct{}, weft::View<double>());
}
