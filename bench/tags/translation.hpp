#pragma once

#include "bench/tags/tagbench_options.hpp"

namespace tags {

/// Carries out `--encode` or `--decode`. Throws `std::invalid_argument` for an impossible value.
void print_translation(const Options& options, int tag_ub);

}  // namespace tags
