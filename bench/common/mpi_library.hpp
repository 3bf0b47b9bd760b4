#pragma once

#include <string>

namespace bench {

/// The MPI library's name and version, in its own words.
std::string mpi_library();

}  // namespace bench
