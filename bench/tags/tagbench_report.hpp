#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/tags/measurement.hpp"
#include "bench/tags/schemes.hpp"
#include "bench/tags/tagbench_options.hpp"

namespace tags {

struct Findings {
  std::string mpi;  ///< Empty if no MPI was asked.
  int tag_ub;
  int threads;
  std::vector<SchemeReport> schemes;  ///< Weft's is the last.
  std::optional<Traffic> traffic;
};

void print_findings(const Findings& findings, const Options& options);

}  // namespace tags
