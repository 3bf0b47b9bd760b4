#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lib/job/binding.hpp"
#include "lib/job/settings.hpp"

namespace weft::detail {

/// True only when the library is certain to take the back end's device pointers.
[[nodiscard]] bool mpi_accepts_device_memory(const std::string& backend);

/// The name of the component that carries a running Open MPI's messages, or else nothing. `library`
/// is a handle for `dlsym`.
[[nodiscard]] std::string_view selected_pml(void* library);

/// Whether that component takes the device pointers of an accelerator that Open MPI knows. `ob1`
/// stages them itself, `ucx` leaves them to the UCX in `ucx_file`, and the others cannot be asked.
[[nodiscard]] bool pml_accepts_device_memory(std::string_view pml, const std::string& ucx_file,
                                             const std::string& backend);

/// Whether a process with these bindings gives MPI device pointers.
[[nodiscard]] bool gives_mpi_device_memory(
    const Settings& settings, std::span<const Binding> bindings,
    bool (*mpi_accepts)(const std::string&) = mpi_accepts_device_memory);

}  // namespace weft::detail
