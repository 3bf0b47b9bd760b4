#pragma once

#include "tests/cuda_stand_in/ptx/kernel.hpp"
#include "tests/cuda_stand_in/ptx/ptx_module.hpp"

namespace cuda_stand_in {

/// Throws `KernelError` for any statement that it does not understand, even one that never runs.
Kernel decode_kernel(const Module& module, Token name);

}  // namespace cuda_stand_in
