#pragma once

#include <stdexcept>

namespace cuda_stand_in {

/// PTX that cannot be interpreted, or a kernel that broke a rule. It ends the program.
struct KernelError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace cuda_stand_in
