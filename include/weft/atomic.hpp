#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/detail/compiler.hpp>
#include <weft/operators.hpp>

#if defined(WEFT_COMPILER_SYCL)
#include <sycl/sycl.hpp>
#endif

// Atomic operations for kernels, on integers and floating-point numbers of 4 or 8 bytes, in device
// or local memory. They are atomic across the device, order nothing else, and return the old value.

namespace weft {
namespace detail {

template <class T>
concept AtomicScalar =
    std::is_arithmetic_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <class T>
concept AtomicInteger = AtomicScalar<T> && std::is_integral_v<T>;

/// The unsigned type of that size that CUDA's and HIP's atomics take.
template <class T>
using AtomicBits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class To, class From>
WEFT_FUNCTION To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

#if defined(__CUDA_ARCH__)
/// CUDA 12 compiles for sm_52 unless it is told otherwise.
inline constexpr bool gpu_adds_doubles = __CUDA_ARCH__ >= 600;
#elif defined(WEFT_GPU_PASS)
inline constexpr bool gpu_adds_doubles = true;
#endif

#if defined(__SYCL_DEVICE_ONLY__)
template <class T>
using SyclAtomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;
#endif

}  // namespace detail

template <detail::AtomicScalar T>
[[nodiscard]] WEFT_FUNCTION T atomic_load(T& target) {
#if defined(WEFT_GPU_PASS)
  return *static_cast<volatile T*>(&target);
#elif defined(__SYCL_DEVICE_ONLY__)
  return detail::SyclAtomic<T>(target).load();
#else
  T value{};
  __atomic_load(&target, &value, __ATOMIC_RELAXED);
  return value;
#endif
}

template <detail::AtomicScalar T>
WEFT_FUNCTION T atomic_exchange(T& target, std::type_identity_t<T> value) {
#if defined(WEFT_GPU_PASS)
  using Bits = detail::AtomicBits<T>;
  return detail::bits_as<T>(
      atomicExch(reinterpret_cast<Bits*>(&target), detail::bits_as<Bits>(value)));
#elif defined(__SYCL_DEVICE_ONLY__)
  return detail::SyclAtomic<T>(target).exchange(value);
#else
  T old{};
  __atomic_exchange(&target, &value, &old, __ATOMIC_RELAXED);
  return old;
#endif
}

/// Stores `desired` if the target has the bits of `expected`.
template <detail::AtomicScalar T>
WEFT_FUNCTION T atomic_compare_exchange(T& target, std::type_identity_t<T> expected,
                                        std::type_identity_t<T> desired) {
#if defined(WEFT_GPU_PASS)
  using Bits = detail::AtomicBits<T>;
  return detail::bits_as<T>(atomicCAS(reinterpret_cast<Bits*>(&target),
                                      detail::bits_as<Bits>(expected),
                                      detail::bits_as<Bits>(desired)));
#elif defined(__SYCL_DEVICE_ONLY__)
  detail::SyclAtomic<T>(target).compare_exchange_strong(expected, desired);
  return expected;
#else
  __atomic_compare_exchange(&target, &expected, &desired, false, __ATOMIC_RELAXED,
                            __ATOMIC_RELAXED);
  return expected;
#endif
}

/// `target = op(target, value)`, for any operator.
template <detail::AtomicScalar T, class Op>
WEFT_FUNCTION T atomic_apply(T& target, std::type_identity_t<T> value, Op op) {
  using Bits = detail::AtomicBits<T>;
  T expected = atomic_load(target);
  while (true) {
    const T desired = op(expected, value);
    if (detail::bits_as<Bits>(desired) == detail::bits_as<Bits>(expected)) return expected;
    const T found = atomic_compare_exchange(target, expected, desired);
    if (detail::bits_as<Bits>(found) == detail::bits_as<Bits>(expected)) return found;
    expected = found;
  }
}

template <detail::AtomicScalar T>
WEFT_FUNCTION T atomic_add(T& target, std::type_identity_t<T> value) {
#if defined(WEFT_GPU_PASS)
  if constexpr (std::is_same_v<T, double> && !detail::gpu_adds_doubles) {
    return atomic_apply(target, value, detail::Sum{});
  } else {
    using Native = std::conditional_t<std::is_integral_v<T>, detail::AtomicBits<T>, T>;
    return static_cast<T>(
        atomicAdd(reinterpret_cast<Native*>(&target), static_cast<Native>(value)));
  }
#elif defined(__SYCL_DEVICE_ONLY__)
  return detail::SyclAtomic<T>(target).fetch_add(value);
#else
  if constexpr (std::is_integral_v<T>) {
    return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);
  } else {
    return atomic_apply(target, value, detail::Sum{});
  }
#endif
}

namespace detail {

/// No hardware orders NaNs and zeros as `min` and `max` do.
template <Extreme extreme, AtomicScalar T>
WEFT_FUNCTION T atomic_extreme(T& target, T value) {
  return atomic_apply(target, value, Extremum<extreme>{});
}

#if defined(WEFT_DEVICE_PASS)
template <Extreme extreme, AtomicInteger T>
WEFT_FUNCTION T atomic_extreme(T& target, T value) {
  constexpr bool least = extreme == Extreme::least;
#if defined(WEFT_COMPILER_CUDA)
  using Native =
      std::conditional_t<std::is_signed_v<T>, std::make_signed_t<AtomicBits<T>>, AtomicBits<T>>;
  auto* const native = reinterpret_cast<Native*>(&target);
  return least ? atomicMin(native, Native{value}) : atomicMax(native, Native{value});
#elif defined(WEFT_COMPILER_HIP)
  // HIP 5's `atomicMin` takes no signed numbers of 8 bytes.
  return least ? __hip_atomic_fetch_min(&target, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
               : __hip_atomic_fetch_max(&target, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
  return least ? SyclAtomic<T>(target).fetch_min(value) : SyclAtomic<T>(target).fetch_max(value);
#endif
}
#endif

}  // namespace detail

template <detail::AtomicScalar T>
WEFT_FUNCTION T atomic_min(T& target, std::type_identity_t<T> value) {
  return detail::atomic_extreme<detail::Extreme::least>(target, value);
}

template <detail::AtomicScalar T>
WEFT_FUNCTION T atomic_max(T& target, std::type_identity_t<T> value) {
  return detail::atomic_extreme<detail::Extreme::greatest>(target, value);
}

template <detail::AtomicInteger T>
WEFT_FUNCTION T atomic_and(T& target, std::type_identity_t<T> value) {
#if defined(WEFT_GPU_PASS)
  using Bits = detail::AtomicBits<T>;
  return static_cast<T>(atomicAnd(reinterpret_cast<Bits*>(&target), static_cast<Bits>(value)));
#elif defined(__SYCL_DEVICE_ONLY__)
  return detail::SyclAtomic<T>(target).fetch_and(value);
#else
  return __atomic_fetch_and(&target, value, __ATOMIC_RELAXED);
#endif
}

template <detail::AtomicInteger T>
WEFT_FUNCTION T atomic_or(T& target, std::type_identity_t<T> value) {
#if defined(WEFT_GPU_PASS)
  using Bits = detail::AtomicBits<T>;
  return static_cast<T>(atomicOr(reinterpret_cast<Bits*>(&target), static_cast<Bits>(value)));
#elif defined(__SYCL_DEVICE_ONLY__)
  return detail::SyclAtomic<T>(target).fetch_or(value);
#else
  return __atomic_fetch_or(&target, value, __ATOMIC_RELAXED);
#endif
}

template <detail::AtomicInteger T>
WEFT_FUNCTION T atomic_xor(T& target, std::type_identity_t<T> value) {
#if defined(WEFT_GPU_PASS)
  using Bits = detail::AtomicBits<T>;
  return static_cast<T>(atomicXor(reinterpret_cast<Bits*>(&target), static_cast<Bits>(value)));
#elif defined(__SYCL_DEVICE_ONLY__)
  return detail::SyclAtomic<T>(target).fetch_xor(value);
#else
  return __atomic_fetch_xor(&target, value, __ATOMIC_RELAXED);
#endif
}

}  // namespace weft
