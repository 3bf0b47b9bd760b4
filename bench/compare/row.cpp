#include "bench/compare/row.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

namespace bench {

std::string Row::name() const {
  if (bytes == 0) return fmt::format("{}/{}", group, benchmark);
  if (bytes % mib == 0) return fmt::format("{}/{}/{}MiB", group, benchmark, bytes / mib);
  if (bytes % kib == 0) return fmt::format("{}/{}/{}KiB", group, benchmark, bytes / kib);
  return fmt::format("{}/{}/{}B", group, benchmark, bytes);
}

TimedLoop prepare_loop(const Row& row, const Contender& contender, Participant& participant) {
  return [&row, &contender, loop = contender.prepare(participant)](std::int64_t iterations) {
    try {
      return loop(iterations);
    } catch (const std::exception& error) {
      throw std::runtime_error(
          fmt::format("{} on {}: {}", row.name(), contender.name, error.what()));
    }
  };
}

std::vector<std::vector<double>> time_operations(const Row& row, std::span<const TimedLoop> loops,
                                                 Schedule schedule) {
  std::vector<std::vector<double>> seconds = alternate(loops, schedule);
  for (std::vector<double>& rounds : seconds) {
    for (double& time : rounds) time /= row.operations_per_iteration;
  }
  return seconds;
}

Row& Catalogue::add(Shape shape, std::string benchmark, std::int64_t bytes,
                    std::optional<Target> target, std::vector<Contender> contenders) {
  constexpr std::array group_of_shape{"threads", "processes", "hybrid"};
  rows.push_back({.group = group_of_shape.at(static_cast<std::size_t>(shape)),
                  .benchmark = std::move(benchmark),
                  .bytes = bytes,
                  .shape = shape,
                  .target = ranks == 2 ? target : std::nullopt,
                  .contenders = std::move(contenders)});
  return rows.back();
}

Contender on_threadcomm(const std::function<TimedLoop(MpiLink, Participant&)>& prepare) {
  // A thread's rank may differ each time that it enters, so the loops are kept by rank.
  const auto loops = std::make_shared<std::vector<TimedLoop>>(MpiLink(MPI_COMM_WORLD).size());
  return {"threadcomm", Players::ranks, [=](Participant& participant) -> TimedLoop {
            const Threadcomm& threadcomm = *participant.threadcomm;
            const MpiLink link(threadcomm.enter());
            (*loops)[link.rank()] = prepare(link, participant);
            threadcomm.leave();
            return [loops, &threadcomm](std::int64_t iterations) {
              const double seconds = (*loops)[MpiLink(threadcomm.enter()).rank()](iterations);
              threadcomm.leave();
              return seconds;
            };
          }};
}

}  // namespace bench
