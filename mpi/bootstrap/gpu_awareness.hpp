#pragma once

#include <span>
#include <string>

#include "lib/job/binding.hpp"
#include "lib/job/settings.hpp"

namespace weft::detail {

/// True only when the library is certain to take the back end's device pointers.
[[nodiscard]] bool mpi_accepts_device_memory(const std::string& backend);

/// Whether a process with these bindings gives MPI device pointers.
[[nodiscard]] bool gives_mpi_device_memory(
    const Settings& settings, std::span<const Binding> bindings,
    bool (*mpi_accepts)(const std::string&) = mpi_accepts_device_memory);

}  // namespace weft::detail
