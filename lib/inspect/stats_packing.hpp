#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weft/stats.hpp>

// Stats as bytes, for another process of the job.
namespace weft::detail {

[[nodiscard]] std::string pack_stats(const Stats& stats);
/// Takes any number of packed stats, one after another.
[[nodiscard]] std::vector<Stats> unpack_stats(std::string_view bytes);

}  // namespace weft::detail
