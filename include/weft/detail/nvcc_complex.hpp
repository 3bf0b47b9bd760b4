#pragma once

// Makes libstdc++'s `std::complex` right in nvcc's device code, or else an error.
//
// That class computes with GCC's `__complex__` types. nvcc's front end turns their operators into
// calls of the functions below, which CUDA does not define, and the optimiser then silently drops
// all the code around each call. Only the device pass sees this file.

#if defined(__CUDA_ARCH__) && defined(__NVCC__)

#include <complex>

#include <weft/detail/ordering.hpp>

namespace weft::detail {

/// Smith's method, whose intermediate results stay near the size of the operands.
template <class Z, class T>
__device__ Z complex_quotient(T a, T b, T c, T d) {
  if (d == 0) return Z{a / c, b / c};
  if (fabs(c) >= fabs(d)) {
    const T ratio = d / c;
    const T scale = c + d * ratio;
    return Z{(a + b * ratio) / scale, (b - a * ratio) / scale};
  }
  const T ratio = c / d;
  const T scale = c * ratio + d;
  return Z{(a * ratio + b) / scale, (b * ratio - a) / scale};
}

}  // namespace weft::detail

// The calls appear only after unused functions have been removed, hence `used`.
#define WEFT_COMPLEX_ROUTINE extern "C" __device__ inline __attribute__((used))

#define WEFT_COMPLEX_ROUTINES(T, Z, Other)                                                    \
  WEFT_COMPLEX_ROUTINE Z __c99_complex_##T##_add(Z x, Z y) {                                  \
    return {__real__ x + __real__ y, __imag__ x + __imag__ y};                                \
  }                                                                                           \
  WEFT_COMPLEX_ROUTINE Z __c99_complex_##T##_subtract(Z x, Z y) {                             \
    return {__real__ x - __real__ y, __imag__ x - __imag__ y};                                \
  }                                                                                           \
  WEFT_COMPLEX_ROUTINE Z __c99_complex_##T##_multiply(Z x, Z y) {                             \
    const T a = __real__ x, b = __imag__ x, c = __real__ y, d = __imag__ y;                   \
    return {a * c - b * d, a * d + b * c};                                                    \
  }                                                                                           \
  WEFT_COMPLEX_ROUTINE Z __c99_complex_##T##_divide(Z x, Z y) {                               \
    return weft::detail::complex_quotient<Z>(__real__ x, __imag__ x, __real__ y, __imag__ y); \
  }                                                                                           \
  WEFT_COMPLEX_ROUTINE Z __c99_##T##_to_c##T(T x) { return {x, T{0}}; }                       \
  WEFT_COMPLEX_ROUTINE Z __c99_c##Other##_to_c##T(__complex__ Other x) {                      \
    return {static_cast<T>(__real__ x), static_cast<T>(__imag__ x)};                          \
  }

WEFT_COMPLEX_ROUTINES(float, __complex__ float, double)
WEFT_COMPLEX_ROUTINES(double, __complex__ double, float)

#undef WEFT_COMPLEX_ROUTINES
#undef WEFT_COMPLEX_ROUTINE

/// Never defined, so a kernel that reaches it does not compile, and the error shows this name.
extern "C" __device__ void kernels_need_cuda_std_complex_for_this_function_of_std_complex();

// The library's other functions are host code, and a kernel that called one would get a warning and
// lose the call. These overloads are more constrained, so they are chosen instead.
namespace std {

template <weft::detail::FloatOrDouble T>
__host__ __device__ T abs(const complex<T>& z) {
  return hypot(z.real(), z.imag());
}

template <weft::detail::FloatOrDouble T>
__host__ __device__ T arg(const complex<T>& z) {
  return atan2(z.imag(), z.real());
}

#define WEFT_HOST_ONLY(Result, name, ...)                             \
  __host__ __device__ complex<Result> name(__VA_ARGS__) {             \
    kernels_need_cuda_std_complex_for_this_function_of_std_complex(); \
    return {};                                                        \
  }
#define WEFT_HOST_ONLY_UNARY(name)         \
  template <weft::detail::FloatOrDouble T> \
  WEFT_HOST_ONLY(T, name, const complex<T>&)
#define WEFT_HOST_ONLY_POWER(Base, Exponent) \
  template <weft::detail::FloatOrDouble T>   \
  WEFT_HOST_ONLY(T, pow, Base, Exponent)
#define WEFT_HOST_ONLY_MIXED_POWER(Base, Exponent)             \
  template <class T, class U>                                  \
    requires(weft::detail::FloatOrDouble<decltype(T{} * U{})>) \
  WEFT_HOST_ONLY(decltype(pow(T{}, U{})), pow, Base, Exponent)

// clang-format off
WEFT_HOST_ONLY_UNARY(exp) WEFT_HOST_ONLY_UNARY(log) WEFT_HOST_ONLY_UNARY(log10)
WEFT_HOST_ONLY_UNARY(sqrt) WEFT_HOST_ONLY_UNARY(proj)
WEFT_HOST_ONLY_UNARY(sin) WEFT_HOST_ONLY_UNARY(cos) WEFT_HOST_ONLY_UNARY(tan)
WEFT_HOST_ONLY_UNARY(sinh) WEFT_HOST_ONLY_UNARY(cosh) WEFT_HOST_ONLY_UNARY(tanh)
WEFT_HOST_ONLY_UNARY(asin) WEFT_HOST_ONLY_UNARY(acos) WEFT_HOST_ONLY_UNARY(atan)
WEFT_HOST_ONLY_UNARY(asinh) WEFT_HOST_ONLY_UNARY(acosh) WEFT_HOST_ONLY_UNARY(atanh)
WEFT_HOST_ONLY_POWER(const complex<T>&, int)
WEFT_HOST_ONLY_POWER(const complex<T>&, const T&)
WEFT_HOST_ONLY_POWER(const T&, const complex<T>&)
WEFT_HOST_ONLY_POWER(const complex<T>&, const complex<T>&)
WEFT_HOST_ONLY_MIXED_POWER(const complex<T>&, const U&)
WEFT_HOST_ONLY_MIXED_POWER(const T&, const complex<U>&)
WEFT_HOST_ONLY_MIXED_POWER(const complex<T>&, const complex<U>&)
template <weft::detail::FloatOrDouble T> WEFT_HOST_ONLY(T, polar, const T&, const T& = 0)
// clang-format on

#undef WEFT_HOST_ONLY_MIXED_POWER
#undef WEFT_HOST_ONLY_POWER
#undef WEFT_HOST_ONLY_UNARY
#undef WEFT_HOST_ONLY

}  // namespace std

#endif
