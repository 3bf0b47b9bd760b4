#include "bench/tags/traffic.hpp"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <limits>
#include <map>
#include <set>

#include <fmt/format.h>
#include <weft/mpi.hpp>

#include "bench/common/bursts.hpp"
#include "bench/common/message_loops.hpp"
#include "bench/common/shared.hpp"
#include "bench/tags/schemes.hpp"

namespace tags {
namespace {

using bench::MpiLink;
using bench::WeftLink;

/// A way for a message to travel.
struct Path {
  std::string name;
  Way way;
  weft::Team* team;  ///< Lends its threads even to a path that calls MPI itself.
  std::optional<int> lanes{};
  /// Set where MPI matches. Gives the MPI tag between two threads with this index.
  std::function<int(int thread, int tag)> mpi_tag{};
  int max_tag = std::numeric_limits<int>::max();
  int tag = 0;
};

void withdraw(weft::Request& request) { request.cancel(); }
void withdraw(MPI_Request& request) {
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/// What all the paths of a comparison have in common.
struct Setup {
  const CoreAssignment* assignment;
  bench::Venue* venue;  ///< Null unless the far side sleeps for some thread count.
  int pending;
  Quantity quantity;
};

bench::Burst burst_of(Quantity quantity, int threads) {
  using enum bench::Direction;
  return bench::Burst::of(quantity == Quantity::send_rate ? near_sends : near_receives, 8, threads);
}

int messages_per_iteration(Quantity quantity, int threads) {
  if (quantity == Quantity::latency) return 2;
  if (quantity == Quantity::rate) return bench::window_messages * threads;
  return burst_of(quantity, threads).messages * threads;
}

struct Timing {
  double seconds = 0;
  double wakings = 0;  ///< Bursts for which this rank was meant to sleep, and had to wake.
};

template <class Link>
Timing time_bursts(const Link& link, bench::Address peer, const weft::Comm& world, const Path& path,
                   const Setup& setup, std::int64_t bursts) {
  constexpr double seconds_to_pass_a_receive = 100e-9;  // Several times what MPI needs.
  const int threads = world.size() / 2;
  bench::Player player({{0, threads}, {threads, threads}, false}, world.rank(), *setup.venue);
  bench::Burst burst = burst_of(setup.quantity, threads);
  burst.batched = path.way == Way::batched;
  burst.patience_seconds +=
      seconds_to_pass_a_receive * setup.pending * threads * burst.messages * threads;
  const double seconds = bench::BurstLoop(link, player, burst, {peer})(bursts);
  return {seconds, player.take_share_of_wakings() * static_cast<double>(bursts)};
}

template <class Link>
Timing time_messages(const Link& link, bench::Address peer, const weft::Comm& world,
                     const Path& path, const Setup& setup, std::int64_t iterations) {
  if (setup.quantity == Quantity::send_rate || setup.quantity == Quantity::receive_rate) {
    return time_bursts(link, peer, world, path, setup, iterations);
  }
  const bench::Pairing pair{peer.rank, world.process_of(world.rank()) == 0, peer.tag, peer.tag};
  double stamp = 0;
  double value = 0;
  const double seconds = time_together(WeftLink(world), [&] {
    if (setup.quantity == Quantity::latency) {
      ping_pong(link, pair, {&value, 1}, false, iterations, stamp);
    } else {
      stream_windows(link, pair, path.way == Way::batched, iterations, stamp);
    }
  });
  return {seconds};
}

template <class Link>
Timing time_behind_pending(const Link& link, int peer, const weft::Comm& world, const Path& path,
                           const Setup& setup, std::int64_t iterations) {
  const int thread = world.thread_of(world.rank());
  const auto wire_tag = [&](int tag) { return path.mpi_tag ? path.mpi_tag(thread, tag) : tag; };

  std::vector<double> unused(setup.pending);
  std::vector<typename Link::Request> pending(setup.pending);
  for (int i = 0; i < setup.pending; ++i) {
    link.irecv({&unused[i], 1}, peer, wire_tag(1 + i % path.max_tag), pending[i]);
  }
  const Timing timing =
      time_messages(link, {peer, wire_tag(path.tag)}, world, path, setup, iterations);
  for (auto& request : pending) withdraw(request);
  return timing;
}

Timing time_path(const Path& path, const Setup& setup, std::int64_t iterations) {
  Timing of_first_thread;
  path.team->run([&](weft::Comm& world) {
    const int thread = world.thread_of(world.rank());
    const int peer = (world.rank() + world.size() / 2) % world.size();
    setup.assignment->bind(thread);
    const Timing timing =
        path.way == Way::mpi
            ? time_behind_pending(MpiLink(MPI_COMM_WORLD), world.process_of(peer), world, path,
                                  setup, iterations)
            : time_behind_pending(WeftLink(world), peer, world, path, setup, iterations);
    if (thread == 0) of_first_thread = timing;
  });
  return of_first_thread;
}

template <class Scheme>
void add_mpi_path(std::vector<Path>& paths, weft::Team& team, int tag_ub) {
  const Scheme scheme(tag_ub, team.threads());
  if (scheme.max_tag() < 1) return;
  paths.push_back(
      {.name = fmt::format("MPI, {}", Scheme::name),
       .way = Way::mpi,
       .team = &team,
       .mpi_tag = [scheme](int thread, int tag) { return scheme.encode({thread, thread, tag}); },
       .max_tag = scheme.max_tag()});
}

/// `teams` has one team for each lane count.
std::vector<Path> paths_of(std::map<int, weft::Team>& teams, int tag_ub) {
  std::vector<Path> paths;
  weft::Team& first = teams.begin()->second;
  add_mpi_path<ArithmeticScheme>(paths, first, tag_ub);
  add_mpi_path<FixedFieldScheme>(paths, first, tag_ub);
  add_mpi_path<WeftScheme>(paths, first, tag_ub);
  const bool can_be_bare = WeftScheme(tag_ub, first.threads()).max_tag() >= 0;
  for (auto& [lanes, team] : teams) {
    if (can_be_bare)
      paths.push_back({.name = "Weft, bare", .way = Way::bare, .team = &team, .lanes = lanes});
    // The codec spends a bit on the kind of message, so the largest tag is never bare.
    paths.push_back({.name = "Weft, framed",
                     .way = Way::framed,
                     .team = &team,
                     .lanes = lanes,
                     .tag = std::numeric_limits<int>::max()});
    paths.push_back({.name = "Weft, batched", .way = Way::batched, .team = &team, .lanes = lanes});
  }
  return paths;
}

/// Fills in one of the two quantities of `comparison`, which has a measurement for each path.
void time_paths(const std::vector<Path>& paths, const Setup& setup, bench::Schedule schedule,
                Comparison& comparison) {
  std::vector<bench::TimedLoop> loops(paths.size());
  std::vector<double> excess_wakings(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (setup.quantity == Quantity::latency && paths[i].way == Way::batched) continue;
    loops[i] = [&, i](std::int64_t n) {
      const Timing timing = time_path(paths[i], setup, n);
      excess_wakings[i] +=
          timing.wakings - bench::notable_share_of_wakings * static_cast<double>(n);
      return timing.seconds;
    };
  }
  const std::vector<std::vector<double>> seconds = bench::alternate(loops, schedule);
  if (MpiLink(MPI_COMM_WORLD).max(std::ranges::max(excess_wakings)) > 0)
    comparison.far_side_woke = true;

  const int messages = messages_per_iteration(setup.quantity, comparison.threads);
  const std::size_t column = setup.quantity == quantities_of(comparison.method)[0] ? 0 : 1;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    for (const double time : seconds[i]) {
      comparison.measurements[i].seconds.at(column).push_back(time / messages);
    }
  }
}

/// One lane is always among them, as what the others must beat.
std::set<int> lane_counts(const Options& options, int threads) {
  std::set<int> lanes{1};
  // A lane beyond the threads would be idle.
  for (const int count : options.lanes) lanes.insert(std::min(count, threads));
  if (options.lanes.empty()) {
    for (int count = 2; count <= std::min(threads, 16); count *= 2) lanes.insert(count);
  }
  return lanes;
}

}  // namespace

Traffic measure_traffic(const Options& options, int tag_ub, const CoreAssignment& assignment) {
  std::shared_ptr<bench::Venue> venue;
  if (std::ranges::any_of(options.threads, [&](int threads) {
        return assignment.method_for(threads) == Method::far_side_asleep;
      })) {
    venue = bench::make_shared_by_processes<bench::Venue>();
    if (MpiLink(MPI_COMM_WORLD).rank() == 1) bench::claim_no_cores(assignment.most_threads());
  }

  Traffic traffic{{}, assignment.most_threads(), assignment.one_node()};
  for (const int threads : options.threads) {
    const std::optional<Method> method = assignment.method_for(threads);
    if (!method) continue;
    // All are alive at once, so that lane counts too are compared in alternating rounds.
    std::map<int, weft::Team> teams;
    for (const int lanes : lane_counts(options, threads)) {
      teams.emplace(lanes, weft::make_team(MPI_COMM_WORLD, {.threads = threads,
                                                            .backend = "host",
                                                            .cores_per_rank = 1,
                                                            .bind = false,
                                                            .lanes = lanes,
                                                            .tag_ub = tag_ub}));
    }
    const std::vector<Path> paths = paths_of(teams, tag_ub);
    for (const int pending : options.pending) {
      if (MpiLink(MPI_COMM_WORLD).rank() == 0) {
        fmt::print(stderr, "weft-tagbench: measuring {} of up to {} threads, {} pending\n", threads,
                   options.threads.back(), pending);
      }
      Comparison comparison{threads, pending, *method, {}};
      for (const Path& path : paths) {
        comparison.measurements.push_back({path.name, path.way, path.lanes, {}});
      }
      for (const Quantity quantity : quantities_of(*method)) {
        time_paths(paths, {&assignment, venue.get(), pending, quantity}, options.schedule,
                   comparison);
      }
      traffic.comparisons.push_back(std::move(comparison));
    }
    assignment.unbind();
  }
  return traffic;
}

}  // namespace tags
