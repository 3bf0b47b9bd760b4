#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/common/links.hpp"
#include "bench/compare/options.hpp"
#include "bench/compare/seat.hpp"

namespace bench {

inline constexpr std::int64_t kib = 1 << 10;
inline constexpr std::int64_t mib = 1 << 20;

/// Where Weft's ranks live: all in process 0, or one in each process.
enum class Shape : std::uint8_t { threads, processes };

/// Speed-ups over the baseline: the least that is acceptable, and the aim.
struct Targets {
  double first;
  double tuned;
};

/// One way of doing a row's work.
struct Contender {
  std::string name;
  Players players;
  /// Called once by each player, together. The loop throws if the wrong data arrives.
  std::function<TimedLoop(Seat&)> prepare;
};

struct Row {
  std::string group;
  std::string benchmark;
  std::int64_t bytes = 0;  ///< Zero if the row has no size.
  Shape shape = Shape::threads;
  std::optional<Targets> targets{};
  /// What is measured, then its baseline if it has one, then MPICH's threadcomm.
  std::vector<Contender> contenders{};
  /// Times are reported for one operation, such as one way of a round trip.
  int operations_per_iteration = 1;

  /// Such as "threads/ping-pong/64KiB".
  [[nodiscard]] std::string name() const;
};

/// Collects the rows for a job of `ranks` processes.
struct Catalogue {
  const Options& options;
  int ranks;
  std::vector<Row> rows{};

  /// The user's sizes, or else `standard`.
  [[nodiscard]] std::vector<std::int64_t> sizes(const std::vector<std::int64_t>& standard) const {
    return options.sizes.empty() ? standard : options.sizes;
  }
  /// Adds a row of the group "threads" or "processes". Its targets hold for two ranks only.
  Row& add(Shape shape, std::string benchmark, std::int64_t bytes, std::optional<Targets> targets,
           std::vector<Contender> contenders);
};

void add_floor_rows(Catalogue& catalogue);
void add_message_rows(Catalogue& catalogue, Shape shape);
void add_collective_rows(Catalogue& catalogue, Shape shape);
void add_halo_rows(Catalogue& catalogue, Shape shape);
void add_solver_rows(Catalogue& catalogue, Shape shape);
void add_runtime_rows(Catalogue& catalogue);
void add_device_rows(Catalogue& catalogue);

/// Makes a loop of an object that need not be copyable.
template <class Loop, class... Arguments>
TimedLoop make_loop(Arguments&&... arguments) {
  return [loop = std::make_shared<Loop>(std::forward<Arguments>(arguments)...)](
             std::int64_t iterations) { return (*loop)(iterations); };
}

Contender on_threadcomm(const std::function<TimedLoop(MpiLink, Seat&)>& prepare);

/// Runs `Loop<Link>(link, seat, arguments...)` on Weft, on plain MPI, and on threadcomm.
template <template <class> class Loop, class... Arguments>
std::vector<Contender> on_every_link(Shape shape, Arguments... arguments) {
  std::vector<Contender> contenders;
  contenders.push_back({"Weft", Players::ranks, [=](Seat& seat) {
                          return make_loop<Loop<WeftLink>>(WeftLink(*seat.world), seat,
                                                           arguments...);
                        }});
  contenders.push_back({"MPI", Players::processes, [=](Seat& seat) {
                          return make_loop<Loop<MpiLink>>(MpiLink(MPI_COMM_WORLD), seat,
                                                          arguments...);
                        }});
  if (shape == Shape::threads && have_threadcomm()) {
    contenders.push_back(on_threadcomm([=](MpiLink link, Seat& seat) {
      return make_loop<Loop<MpiLink>>(link, seat, arguments...);
    }));
  }
  return contenders;
}

}  // namespace bench
