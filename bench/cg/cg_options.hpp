#pragma once

#include <cstdint>
#include <string>

namespace cg {

/// A path that was not given is empty, and a number is zero.
struct Options {
  std::string matrix;
  int poisson = 0;
  std::string rhs;
  std::string output;
  double tolerance = 1e-8;
  std::int64_t max_iterations = 0;
  bool reproducible = false;
  bool json = false;
};

/// Exits, after printing the help or the mistake, if there is nothing to run.
Options parse_options(int argc, char** argv);

}  // namespace cg
