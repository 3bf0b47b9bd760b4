#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bench/common/rounds.hpp"

namespace bench {

struct Options {
  std::vector<std::string> patterns;  ///< Empty selects every row.
  std::vector<std::int64_t> sizes;    ///< In bytes. Empty leaves each row its own.
  Schedule schedule;
  std::string matrix;
  int poisson = 100;
  std::string backend = "host";
  bool gpu_aware_mpi = false;
  bool hybrid = false;  ///< The patterns name hybrid rows, which need a job of their own.
  bool awake = false;
  bool list = false;
  bool json = false;
};

/// Exits, after printing the help or the mistake, if there is nothing to run.
Options parse_options(int argc, char** argv);

}  // namespace bench
