#include "bench/compare/row.hpp"

#include <utility>

#include <fmt/format.h>

namespace bench {

std::string Row::name() const {
  if (bytes == 0) return fmt::format("{}/{}", group, benchmark);
  if (bytes % mib == 0) return fmt::format("{}/{}/{}MiB", group, benchmark, bytes / mib);
  if (bytes % kib == 0) return fmt::format("{}/{}/{}KiB", group, benchmark, bytes / kib);
  return fmt::format("{}/{}/{}B", group, benchmark, bytes);
}

Row& Catalogue::add(Shape shape, std::string benchmark, std::int64_t bytes,
                    std::optional<Targets> targets, std::vector<Contender> contenders) {
  rows.push_back({.group = shape == Shape::threads ? "threads" : "processes",
                  .benchmark = std::move(benchmark),
                  .bytes = bytes,
                  .shape = shape,
                  .targets = ranks == 2 ? targets : std::nullopt,
                  .contenders = std::move(contenders)});
  return rows.back();
}

}  // namespace bench
