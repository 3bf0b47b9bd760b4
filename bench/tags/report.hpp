#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/tags/options.hpp"
#include "bench/tags/schemes.hpp"
#include "bench/tags/traffic.hpp"

namespace tags {

struct Findings {
  std::string mpi;  ///< Empty if no MPI was asked.
  int tag_ub;
  int threads;
  std::vector<SchemeReport> schemes;
  std::optional<Traffic> traffic;
};

void print_findings(const Findings& findings, const Options& options);

/// Carries out `--encode` or `--decode`. Throws `std::invalid_argument` for an impossible value.
void print_translation(const Options& options, int tag_ub);

}  // namespace tags
