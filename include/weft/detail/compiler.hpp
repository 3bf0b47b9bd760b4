#pragma once

// The one place that asks which compiler is reading the file.
//
// WEFT_COMPILER names an inline namespace. It keeps the launchers of a file built by a vendor's
// compiler apart from those of a plain C++ file in the same program.

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define WEFT_COMPILER_HIP 1
#define WEFT_COMPILER for_hip
#elif defined(__CUDACC__)
#define WEFT_COMPILER_CUDA 1
#define WEFT_COMPILER for_cuda
#elif defined(SYCL_LANGUAGE_VERSION)
#define WEFT_COMPILER_SYCL 1
#define WEFT_COMPILER for_sycl
#else
#define WEFT_COMPILER for_cpu
#endif

#if defined(WEFT_COMPILER_CUDA) || defined(WEFT_COMPILER_HIP)
/// Marks a function that kernels call.
#define WEFT_FUNCTION __host__ __device__
#else
#define WEFT_FUNCTION
#endif

/// Opens a kernel: `WEFT_LAMBDA(std::int64_t i) { ... }`. It captures by value.
#define WEFT_LAMBDA [=] WEFT_FUNCTION

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
/// Set while nvcc or hipcc generates device code.
#define WEFT_GPU_PASS 1
#endif

#if defined(WEFT_GPU_PASS) || defined(__SYCL_DEVICE_ONLY__)
/// Set while any compiler generates device code, which cannot throw.
#define WEFT_DEVICE_PASS 1
#endif

#if defined(WEFT_GPU_PASS)
/// Goes before a loop that would take too many registers if it were unrolled.
#define WEFT_NO_UNROLL _Pragma("unroll 1")
#else
#define WEFT_NO_UNROLL
#endif

#if defined(__CUDA_ARCH__)
// nvcc's device code cannot refer to a host constant, even an empty one.
#define WEFT_CONSTANT __device__ constexpr
#else
#define WEFT_CONSTANT inline constexpr
#endif
