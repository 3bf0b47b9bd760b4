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

Contender on_threadcomm(const std::function<TimedLoop(MpiLink, Seat&)>& prepare) {
  // A thread's rank may differ each time that it enters, so the loops are kept by rank.
  const auto loops = std::make_shared<std::vector<TimedLoop>>(MpiLink(MPI_COMM_WORLD).size());
  return {"threadcomm", Players::ranks, [=](Seat& seat) -> TimedLoop {
            const Threadcomm& threadcomm = *seat.threadcomm;
            const MpiLink link(threadcomm.enter());
            (*loops)[link.rank()] = prepare(link, seat);
            threadcomm.leave();
            return [loops, &threadcomm](std::int64_t iterations) {
              const double seconds = (*loops)[MpiLink(threadcomm.enter()).rank()](iterations);
              threadcomm.leave();
              return seconds;
            };
          }};
}

}  // namespace bench
