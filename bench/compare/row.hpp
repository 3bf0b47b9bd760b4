#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/common/links.hpp"
#include "bench/compare/bench_options.hpp"
#include "bench/compare/participant.hpp"

namespace bench {

inline constexpr std::int64_t kib = 1 << 10;
inline constexpr std::int64_t mib = 1 << 20;

/// Where Weft's ranks live: all in process 0, one in each process, or several in process 0 and
/// their peers in process 1.
enum class Shape : std::uint8_t { threads, processes, hybrid };

/// Weft may take the baseline's time divided by `speed_up`, and `spare_seconds` more.
struct Target {
  double speed_up;
  double spare_seconds = 0;

  [[nodiscard]] double least_speed_up(double baseline_seconds) const {
    return speed_up / (1 + speed_up * spare_seconds / baseline_seconds);
  }
};

inline std::optional<Target> target_if(bool applies, Target target) {
  return applies ? std::optional(target) : std::nullopt;
}

/// One way of doing a row's work.
struct Contender {
  std::string name;
  Players players;
  /// Called once by each player, together. The loop throws if the wrong data arrives.
  std::function<TimedLoop(Participant&)> prepare;
};

struct Row {
  std::string group;
  std::string benchmark;
  std::int64_t bytes = 0;  ///< Zero if the row has no size.
  Shape shape = Shape::threads;
  std::optional<Target> target{};
  /// What is measured, then its baseline if it has one, then MPICH's threadcomm.
  std::vector<Contender> contenders{};
  /// Times are reported for one operation, such as one way of a round trip.
  int operations_per_iteration = 1;
  /// The collectives between processes also have a target for their median.
  bool counts_in_median = false;

  /// Such as "threads/ping-pong/64KiB".
  [[nodiscard]] std::string name() const;
};

struct Measured {
  std::vector<std::vector<double>> seconds;  ///< Per operation, of each contender in each round.
  std::string remark{};
  bool is_fair = true;  ///< If not, the row is held to no target.
};

/// The contender's loop, with errors that name the row.
TimedLoop prepare_loop(const Row& row, const Contender& contender, Participant& participant);
/// Runs a loop for each of the row's contenders in alternating rounds.
std::vector<std::vector<double>> time_operations(const Row& row, std::span<const TimedLoop> loops,
                                                 Schedule schedule);

/// Collects the rows for `ranks` ranks; in the hybrid rows, that many on the near side.
struct Catalogue {
  const Options& options;
  int ranks;
  std::vector<Row> rows{};

  /// The user's sizes, or else `standard`.
  [[nodiscard]] std::vector<std::int64_t> sizes(const std::vector<std::int64_t>& standard) const {
    return options.sizes.empty() ? standard : options.sizes;
  }
  /// Adds a row of the shape's own group. Its target holds for two ranks only.
  Row& add(Shape shape, std::string benchmark, std::int64_t bytes, std::optional<Target> target,
           std::vector<Contender> contenders);
};

void add_floor_rows(Catalogue& catalogue);
void add_message_rows(Catalogue& catalogue, Shape shape);
void add_collective_rows(Catalogue& catalogue, Shape shape);
void add_halo_rows(Catalogue& catalogue, Shape shape);
void add_solver_rows(Catalogue& catalogue, Shape shape);
void add_hybrid_rows(Catalogue& catalogue);
void add_runtime_rows(Catalogue& catalogue);
void add_shared_rows(Catalogue& catalogue);
void add_device_rows(Catalogue& catalogue);

/// Makes a loop of an object that need not be copyable.
template <class Loop, class... Arguments>
TimedLoop make_loop(Arguments&&... arguments) {
  return [loop = std::make_shared<Loop>(std::forward<Arguments>(arguments)...)](
             std::int64_t iterations) { return (*loop)(iterations); };
}

Contender on_threadcomm(const std::function<TimedLoop(MpiLink, Participant&)>& prepare);

/// Runs `Loop<Link>(link, participant, arguments...)` on Weft, on plain MPI, and on threadcomm.
template <template <class> class Loop, class... Arguments>
std::vector<Contender> on_every_link(Shape shape, Arguments... arguments) {
  std::vector<Contender> contenders;
  contenders.push_back({"Weft", Players::ranks, [=](Participant& participant) {
                          return make_loop<Loop<WeftLink>>(WeftLink(*participant.world),
                                                           participant, arguments...);
                        }});
  contenders.push_back({"MPI", Players::processes, [=](Participant& participant) {
                          return make_loop<Loop<MpiLink>>(MpiLink(MPI_COMM_WORLD), participant,
                                                          arguments...);
                        }});
  if (shape == Shape::threads && have_threadcomm()) {
    contenders.push_back(on_threadcomm([=](MpiLink link, Participant& participant) {
      return make_loop<Loop<MpiLink>>(link, participant, arguments...);
    }));
  }
  return contenders;
}

}  // namespace bench
