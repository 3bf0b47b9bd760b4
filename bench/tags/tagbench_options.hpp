#pragma once

#include <optional>
#include <vector>

#include "bench/common/rounds.hpp"

namespace tags {

struct Options {
  std::vector<int> threads;  ///< Ascending. Empty means powers of two up to the cores at hand.
  std::vector<int> lanes;    ///< Ascending. Empty means powers of two up to the threads.
  std::vector<int> pending{0, 1000};
  std::optional<int> tag_ub;
  std::vector<int> encode;  ///< Empty, or the source thread, the destination thread and the tag.
  std::optional<int> decode;
  bench::Schedule schedule{.rounds = 40, .round_seconds = 1e-3};
  bool json = false;
  bool csv = false;
};

/// Exits, after printing the help or the mistake, if there is nothing to run.
Options parse_options(int argc, char** argv);

}  // namespace tags
