#include "lib/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <numeric>

namespace weft::detail {
namespace {

/// Ascending numbers of CPUs, cores or devices.
using NumberSet = std::vector<int>;

bool sets_meet(const NumberSet& a, const NumberSet& b) {
  return std::ranges::any_of(a, [&](int number) { return std::ranges::binary_search(b, number); });
}

int size_of_set(const NumberSet& set) { return static_cast<int>(set.size()); }

int cores_needed(const NodeProcess& process) {
  const auto cores = std::int64_t{process.threads.value_or(1)} * process.cores_per_rank;
  return static_cast<int>(std::min<std::int64_t>(cores, std::numeric_limits<int>::max()));
}

/// Divides cores among processes, each within its binding.
class CoreDivision {
 public:
  CoreDivision(const std::vector<NumberSet>& cores, std::span<const NodeProcess> node)
      : node_(node), usable_(node.size()), shares_(node.size()), claimants_(cores.size()) {
    for (std::size_t p = 0; p < node.size(); ++p) {
      for (std::size_t core = 0; core < cores.size(); ++core) {
        if (!sets_meet(cores[core], node[p].cpus)) continue;
        usable_[p].push_back(static_cast<int>(core));
        ++claimants_[core];
      }
    }
    deal([&](std::size_t p) { return !satisfied(p); });
    deal([&](std::size_t p) { return !node[p].threads; });
    deal([](std::size_t) { return true; });
    make_shares_contiguous();
  }

  [[nodiscard]] const NumberSet& usable(std::size_t p) const { return usable_[p]; }
  [[nodiscard]] const NumberSet& share(std::size_t p) const { return shares_[p]; }

  /// A process that is short of cores roams its whole binding, which crowds all who overlap it.
  [[nodiscard]] bool has_own_cores(std::size_t p) const {
    for (std::size_t other = 0; other < node_.size(); ++other) {
      if (!satisfied(other) && (other == p || sets_meet(usable_[other], usable_[p]))) return false;
    }
    return true;
  }

  /// Like processes get equal default counts, even if that leaves a few cores over.
  [[nodiscard]] int threads(std::size_t p) const {
    int cores = size_of_set(shares_[p]);
    for (std::size_t other = 0; other < node_.size(); ++other) {
      if (!node_[other].threads && node_[other].cores_per_rank == node_[p].cores_per_rank &&
          usable_[other] == usable_[p]) {
        cores = std::min(cores, size_of_set(shares_[other]));
      }
    }
    return node_[p].threads.value_or(std::clamp(cores / node_[p].cores_per_rank, 1, max_threads));
  }

 private:
  static constexpr int taken = std::numeric_limits<int>::max();

  [[nodiscard]] bool satisfied(std::size_t p) const {
    return size_of_set(shares_[p]) >= cores_needed(node_[p]);
  }

  /// Gives one core at a time to the wanting process that has fewest. It takes the core that the
  /// fewest others could use, and the narrower binding chooses first.
  template <class Wants>
  void deal(const Wants& wants) {
    std::vector<std::size_t> waiting(node_.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    while (!waiting.empty()) {
      const auto next = std::ranges::min_element(waiting, {}, [&](std::size_t p) {
        return std::pair(shares_[p].size(), usable_[p].size());
      });
      const NumberSet& usable = usable_[*next];
      const auto core = std::ranges::min_element(usable, {}, [&](int c) { return claimants_[c]; });
      if (!wants(*next) || core == usable.end() || claimants_[*core] == taken) {
        waiting.erase(next);
      } else {
        claimants_[*core] = taken;
        shares_[*next].push_back(*core);
      }
    }
  }

  void make_shares_contiguous() {
    std::map<NumberSet, std::vector<std::size_t>> alike;
    for (std::size_t p = 0; p < node_.size(); ++p) alike[usable_[p]].push_back(p);
    for (const auto& [usable, processes] : alike) {
      NumberSet pool;
      for (const std::size_t p : processes) {
        pool.insert(pool.end(), shares_[p].begin(), shares_[p].end());
      }
      std::ranges::sort(pool);
      auto next = pool.begin();
      for (const std::size_t p : processes) {
        for (int& core : shares_[p]) core = *next++;
      }
    }
  }

  std::span<const NodeProcess> node_;
  std::vector<NumberSet> usable_;
  std::vector<NumberSet> shares_;
  std::vector<int> claimants_;  ///< For each core, how many bindings hold it, or `taken`.
};

NumberSet cpus_of_slice(const Machine& machine, const NodeProcess& process, const NumberSet& share,
                        int thread, int threads) {
  NumberSet cpus;
  const int cores = size_of_set(share);
  for (int i = thread * cores / threads; i < (thread + 1) * cores / threads; ++i) {
    for (const int cpu : machine.cores[share[i]]) {
      if (std::ranges::binary_search(process.cpus, cpu)) cpus.push_back(cpu);
    }
  }
  std::ranges::sort(cpus);
  return cpus;
}

/// Ranks with the same nearest devices divide them in blocks, so that neighbours share one. An
/// overloaded device costs more than a distant one, so none gets more than its part of the ranks.
void choose_devices(const Machine& machine, std::vector<Seat>& seats) {
  const std::size_t devices = machine.devices.size();
  if (devices < 2) return;
  std::map<NumberSet, std::vector<Seat*>> by_nearest;
  for (Seat& seat : seats) {
    NumberSet nearest;
    for (std::size_t device = 0; device < devices; ++device) {
      const NumberSet& near = machine.devices[device];
      if (near.empty() || sets_meet(seat.cpus, near)) nearest.push_back(static_cast<int>(device));
    }
    by_nearest[nearest].push_back(&seat);
  }
  const std::size_t most = (seats.size() + devices - 1) / devices;
  std::vector<std::size_t> load(devices);
  std::vector<Seat*> displaced;
  for (const auto& [nearest, group] : by_nearest) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      const int device = nearest.empty() ? -1 : nearest[i * nearest.size() / group.size()];
      if (device < 0 || load[device] == most) {
        displaced.push_back(group[i]);
      } else {
        group[i]->device = device;
        ++load[device];
      }
    }
  }
  for (Seat* seat : displaced) {
    seat->device = static_cast<int>(std::ranges::min_element(load) - load.begin());
    ++load[seat->device];
  }
}

std::vector<NumberSet> single_cpus(const Machine& machine) {
  std::vector<NumberSet> cpus;
  for (const NumberSet& core : machine.cores) {
    for (const int cpu : core) cpus.push_back({cpu});
  }
  return cpus;
}

}  // namespace

Placement place(const Machine& machine, std::span<const NodeProcess> node, int me, bool bind) {
  const CoreDivision division(machine.cores, node);
  const auto mine = static_cast<std::size_t>(me);

  std::vector<NodeProcess> settled(node.begin(), node.end());
  std::vector<Seat> seats;
  std::ptrdiff_t my_first = 0;
  for (std::size_t p = 0; p < node.size(); ++p) {
    if (p == mine) my_first = std::ssize(seats);
    const int threads = division.threads(p);
    const bool pinned = bind && division.has_own_cores(p);
    settled[p].threads = threads;
    for (int thread = 0; thread < threads; ++thread) {
      seats.push_back({pinned ? cpus_of_slice(machine, node[p], division.share(p), thread, threads)
                              : node[p].cpus});
    }
  }
  choose_devices(machine, seats);

  Placement placement;
  const int threads = division.threads(mine);
  placement.seats.assign(seats.begin() + my_first, seats.begin() + my_first + threads);
  for (Seat& seat : placement.seats) {
    if (seat.cpus == node[mine].cpus) seat.cpus.clear();
  }
  // Ranks that share a core but not a hardware thread may still spin.
  placement.crowded = !division.has_own_cores(mine) &&
                      !CoreDivision(single_cpus(machine), settled).has_own_cores(mine);

  const int bound = size_of_set(division.usable(mine));
  const int needed = cores_needed(settled[mine]);
  if (bound < needed && bound < std::ssize(machine.cores)) {
    placement.warning = fmt::format(
        "a process whose ranks need {} cores is bound to {} of this node's {}; add "
        "`--bind-to none` to mpirun, or `--cpus-per-task={}` to srun",
        needed, bound, machine.cores.size(), needed);
  }
  return placement;
}

}  // namespace weft::detail
