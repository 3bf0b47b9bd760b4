#include "bench/tags/traffic.hpp"

#include <algorithm>
#include <fstream>
#include <functional>
#include <limits>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <weft/mpi.hpp>

#include "bench/common/message_loops.hpp"
#include "bench/tags/schemes.hpp"

namespace tags {
namespace {

using bench::MpiLink;
using bench::WeftLink;

/// A way for a message to travel.
struct Path {
  std::string name;
  weft::Team* team;  ///< Lends its threads even to a path that calls MPI itself.
  std::optional<int> lanes{};
  /// Set where MPI matches. Gives the MPI tag between two threads with this index.
  std::function<int(int thread, int tag)> mpi_tag{};
  int max_tag = std::numeric_limits<int>::max();
  int tag = 0;
  bool batched = false;
};

void withdraw(weft::Request& request) { request.cancel(); }
void withdraw(MPI_Request& request) {
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

enum class Pattern : std::uint8_t { ping_pong, stream };

struct Load {
  Pattern pattern;
  int pending;
  std::int64_t iterations;
};

template <class Link>
double time_on(const Link& link, int peer, const weft::Comm& world, const Path& path, Load load) {
  const int thread = world.thread_of(world.rank());
  const auto wire_tag = [&](int tag) { return path.mpi_tag ? path.mpi_tag(thread, tag) : tag; };

  std::vector<double> unused(load.pending);
  std::vector<typename Link::Request> pending(load.pending);
  for (int i = 0; i < load.pending; ++i) {
    link.irecv({&unused[i], 1}, peer, wire_tag(1 + i % path.max_tag), pending[i]);
  }
  const bench::Pairing pair{peer, world.process_of(world.rank()) == 0, wire_tag(path.tag),
                            wire_tag(path.tag)};
  double stamp = 0;
  double value = 0;
  const double seconds = time_together(WeftLink(world), [&] {
    if (load.pattern == Pattern::ping_pong) {
      ping_pong(link, pair, {&value, 1}, false, load.iterations, stamp);
    } else {
      stream_windows(link, pair, path.batched, load.iterations, stamp);
    }
  });
  for (auto& request : pending) withdraw(request);
  return seconds;
}

double time_path(const Path& path, Load load) {
  double seconds = 0;
  path.team->run([&](weft::Comm& world) {
    const int peer = (world.rank() + world.size() / 2) % world.size();
    const double time =
        path.mpi_tag ? time_on(MpiLink(MPI_COMM_WORLD), world.process_of(peer), world, path, load)
                     : time_on(WeftLink(world), peer, world, path, load);
    if (world.thread_of(world.rank()) == 0) seconds = time;
  });
  return seconds;
}

template <class Scheme>
void add_mpi_path(std::vector<Path>& paths, weft::Team& team, int tag_ub) {
  const Scheme scheme(tag_ub, team.threads());
  if (scheme.max_tag() < 1) return;
  paths.push_back(
      {.name = fmt::format("MPI, {}", Scheme::name),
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
    if (can_be_bare) paths.push_back({.name = "Weft, bare", .team = &team, .lanes = lanes});
    // The codec spends a bit on the kind of message, so the largest tag is never bare.
    paths.push_back({.name = "Weft, framed",
                     .team = &team,
                     .lanes = lanes,
                     .tag = std::numeric_limits<int>::max()});
    paths.push_back({.name = "Weft, batched", .team = &team, .lanes = lanes, .batched = true});
  }
  return paths;
}

/// The median seconds per iteration on each path. A batch has no ping-pong, and gets zero.
std::vector<double> time_paths(const std::vector<Path>& paths, Pattern pattern, int pending,
                               bench::Schedule schedule) {
  std::vector<bench::TimedLoop> loops(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (pattern == Pattern::ping_pong && paths[i].batched) continue;
    loops[i] = [&, i](std::int64_t n) { return time_path(paths[i], {pattern, pending, n}); };
  }
  std::vector<double> medians;
  for (const std::vector<double>& rounds : bench::alternate(loops, schedule)) {
    medians.push_back(rounds.empty() ? 0 : bench::quartiles(rounds).median);
  }
  return medians;
}

/// More lanes cost more polling, so they must win by a margin. Rate and latency weigh the same.
int best_lanes(const std::vector<Measurement>& measurements, int threads, int pending) {
  constexpr double margin = 1.1;
  int best = 1;
  double best_score = 0;
  int last_lanes = 0;
  for (const Measurement& m : measurements) {
    if (m.threads != threads || m.pending != pending || !m.lanes || !m.latency_seconds) continue;
    // Each lane count is judged by its first path, which is the bare one if there is one.
    if (std::exchange(last_lanes, *m.lanes) == *m.lanes) continue;
    const double score = m.messages_per_second / *m.latency_seconds;
    if (score > margin * best_score) {
      best = *m.lanes;
      best_score = score;
    }
  }
  return best;
}

std::vector<int> lane_counts(const Options& options, int threads) {
  std::vector<int> lanes = options.lanes;
  if (lanes.empty()) {
    for (int count = 1; count <= std::min(threads, 16); count *= 2) lanes.push_back(count);
  }
  for (int& count : lanes) count = std::min(count, threads);  // A further lane would be idle.
  return lanes;
}

void show_progress(const std::string& text) {
  if (MpiLink(MPI_COMM_WORLD).rank() != 0) return;
  // A launcher stands between the standard streams and the user, so they cannot tell whether there
  // is a terminal. Without one, this writes nothing.
  std::ofstream("/dev/tty", std::ios::in) << fmt::format("{:<60}\r", text);
}

}  // namespace

int cores_per_process() {
  const int mine = weft::make_team(MPI_COMM_WORLD, {.backend = "host"}).threads();
  return static_cast<int>(-MpiLink(MPI_COMM_WORLD).max(-mine));
}

Traffic measure_traffic(const Options& options, int tag_ub, int cores) {
  Traffic traffic{.measurements = {}, .cores = cores};
  for (const int threads : options.threads) {
    // All are alive at once, so that lane counts too are compared in alternating rounds.
    std::map<int, weft::Team> teams;
    for (const int lanes : lane_counts(options, threads)) {
      if (teams.contains(lanes)) continue;
      teams.emplace(lanes,
                    weft::make_team(
                        MPI_COMM_WORLD,
                        {.threads = threads, .backend = "host", .lanes = lanes, .tag_ub = tag_ub}));
    }
    const std::vector<Path> paths = paths_of(teams, tag_ub);
    for (const int pending : options.pending) {
      show_progress(fmt::format("measuring {} of up to {} threads, {} pending", threads,
                                options.threads.back(), pending));
      const auto round_trip = time_paths(paths, Pattern::ping_pong, pending, options.schedule);
      const auto window = time_paths(paths, Pattern::stream, pending, options.schedule);
      for (std::size_t i = 0; i < paths.size(); ++i) {
        traffic.measurements.push_back(
            {paths[i].name, threads, paths[i].lanes, pending,
             paths[i].batched ? std::nullopt : std::optional(round_trip[i] / 2),
             bench::window_messages * threads / window[i]});
      }
    }
  }
  show_progress("");
  traffic.recommended_for_threads = options.threads.back();
  traffic.recommended_lanes =
      best_lanes(traffic.measurements, options.threads.back(), options.pending.front());
  return traffic;
}

}  // namespace tags
