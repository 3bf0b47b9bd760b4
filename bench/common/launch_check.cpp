#include "bench/common/launch_check.hpp"

#include <cstdlib>
#include <string>
#include <string_view>

namespace bench {

std::optional<int> launched_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const char* value = std::getenv(name)) return std::stoi(value);
  }
  return std::nullopt;
}

void tune_mpi_for_sleepers() {
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
  setenv("OMPI_MCA_btl_vader_fbox_size", "65536", 0);  // Open MPI 5 knows the name too.
  setenv("MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS", "512", 0);
}

bool told_to_use_tcp() {
  const char* value = std::getenv("OMPI_MCA_btl");
  const std::string_view transports = value != nullptr ? value : "";
  return transports == "self,tcp" || transports == "tcp,self";
}

}  // namespace bench
