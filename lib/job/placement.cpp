#include "lib/job/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>
#include <weft/detail/alignment.hpp>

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
      : node_(node), usable_(node.size()), shares_(node.size()), holders_(cores.size()) {
    for (std::size_t p = 0; p < node.size(); ++p) {
      for (std::size_t core = 0; core < cores.size(); ++core) {
        if (!sets_meet(cores[core], node[p].cpus)) continue;
        usable_[p].push_back(static_cast<int>(core));
        ++holders_[core];
      }
    }
    deal([&](std::size_t p) { return !satisfied(p); });
    deal([&](std::size_t p) { return !node[p].threads; });
    deal([](std::size_t) { return true; });
    make_shares_contiguous();
  }

  [[nodiscard]] const NumberSet& usable(std::size_t p) const { return usable_[p]; }
  [[nodiscard]] const NumberSet& share(std::size_t p) const { return shares_[p]; }

  /// A process that is short of cores runs anywhere in its binding. So every process whose binding
  /// overlaps that one is oversubscribed too.
  [[nodiscard]] bool has_own_cores(std::size_t p) const {
    for (std::size_t other = 0; other < node_.size(); ++other) {
      if (!satisfied(other) && (other == p || sets_meet(usable_[other], usable_[p]))) return false;
    }
    return true;
  }

  /// Processes that ask for the same get equal default thread counts, even if that leaves a few
  /// cores unused.
  [[nodiscard]] int even_share(std::size_t p) const {
    int cores = size_of_set(shares_[p]);
    for (std::size_t other = 0; other < node_.size(); ++other) {
      if (!node_[other].threads && node_[other].cores_per_rank == node_[p].cores_per_rank &&
          usable_[other] == usable_[p]) {
        cores = std::min(cores, size_of_set(shares_[other]));
      }
    }
    return cores;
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
      const auto core = std::ranges::min_element(usable, {}, [&](int c) { return holders_[c]; });
      if (!wants(*next) || core == usable.end() || holders_[*core] == taken) {
        waiting.erase(next);
      } else {
        holders_[*core] = taken;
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
  std::vector<int> holders_;  ///< For each core, how many bindings hold it, or `taken`.
};

/// The cores of a rank's part of its process's share, cut to the process's binding.
std::vector<NumberSet> cores_of_slice(const Machine& machine, const NodeProcess& process,
                                      const NumberSet& share, int thread, int threads) {
  std::vector<NumberSet> slice;
  const int cores = size_of_set(share);
  for (int i = thread * cores / threads; i < (thread + 1) * cores / threads; ++i) {
    std::ranges::set_intersection(machine.cores[share[i]], process.cpus,
                                  std::back_inserter(slice.emplace_back()));
  }
  return slice;
}

NumberSet all_cpus_of(const std::vector<NumberSet>& cores) {
  NumberSet cpus;
  for (const NumberSet& core : cores) cpus.insert(cpus.end(), core.begin(), core.end());
  std::ranges::sort(cpus);
  return cpus;
}

std::vector<NumberSet> single_cpus(const Machine& machine) {
  std::vector<NumberSet> cpus;
  for (const int cpu : all_cpus_of(machine.cores)) cpus.push_back({cpu});
  return cpus;
}

bool is_under(const NodeProcess& process, const CpuQuota& quota) {
  return std::ranges::find(process.quotas, quota.cgroup, &CpuQuota::cgroup) != process.quotas.end();
}

/// A quota is rounded down to whole CPUs, since a rank that is throttled holds up all the others.
int whole_cpus(const CpuQuota& quota) {
  return static_cast<int>(std::clamp(quota.cpus, 1.0, double{std::numeric_limits<int>::max()}));
}

/// How many cores a process can keep busy, under its quotas and beside the job's other teams.
int core_allowance(const Machine& machine, std::span<const NodeProcess> node,
                   const NodeProcess& process, int bound_cores) {
  std::int64_t allowance = bound_cores;
  // Other teams of the job cannot be asked where they run. If the launcher binds nothing, assume
  // that they share these cores.
  if (process.outsiders > 0 && process.cpus == machine.cpuset)
    allowance /= std::ssize(node) + process.outsiders;

  for (const CpuQuota& quota : process.quotas) {
    // Stated thread counts are served first, and what is left goes to the other processes.
    std::int64_t spare = whole_cpus(quota);
    int sharers = 0;
    int defaults = 0;
    for (const NodeProcess& other : node) {
      if (!is_under(other, quota)) continue;
      ++sharers;
      if (other.threads) spare -= cores_needed(other);
      if (!other.threads) ++defaults;
    }
    const std::int64_t stated = process.threads ? cores_needed(process) : 0;
    const int takers = defaults == 0 ? sharers : defaults;
    const bool takes = !process.threads || defaults == 0;
    allowance = std::min(allowance, stated + (takes ? spare / (takers + process.outsiders) : 0));
  }
  return static_cast<int>(std::max<std::int64_t>(allowance, 0));
}

/// Empty unless the ranks under one of the process's quotas need more than it gives.
std::string describe_exceeded_quota(std::span<const NodeProcess> node, const NodeProcess& process) {
  for (const CpuQuota& quota : process.quotas) {
    std::int64_t needed = 0;
    for (const NodeProcess& other : node)
      needed += is_under(other, quota) ? cores_needed(other) : 0;
    if (needed <= whole_cpus(quota)) continue;
    return fmt::format(
        "ranks that need {} cores share a cgroup's CPU quota of {:g}; raise the quota, as with "
        "`--cpus={}` for docker, or start fewer ranks",
        needed, quota.cpus, needed);
  }
  return {};
}

/// Empty unless the ranks inside the process's binding are short of cores, while the node has more.
std::string describe_narrow_binding(const Machine& machine, const CoreDivision& division,
                                    std::span<const NodeProcess> node, std::size_t me) {
  const NumberSet& cores = division.usable(me);
  std::int64_t needed = 0;
  for (std::size_t p = 0; p < node.size(); ++p) {
    if (std::ranges::includes(cores, division.usable(p))) needed += cores_needed(node[p]);
  }
  if (needed <= std::ssize(cores) || cores.size() == machine.cores.size()) return {};

  // To Slurm a CPU is a hardware thread, unless it gets this hint.
  const bool has_smt = all_cpus_of(machine.cores).size() > machine.cores.size();
  const std::string for_srun = fmt::format("`--cpus-per-task={}{}`", cores_needed(node[me]),
                                           has_smt ? " --hint=nomultithread" : "");
  const bool fills_cpuset = std::ranges::count_if(machine.cores, [&](const NumberSet& core) {
                              return sets_meet(core, machine.cpuset);
                            }) == std::ssize(cores);
  if (fills_cpuset) {
    return fmt::format(
        "ranks that need {} cores are in a cpuset with {} of this node's {}; ask Slurm for {}, "
        "give the container more cores, or start fewer ranks",
        needed, cores.size(), machine.cores.size(), for_srun);
  }
  return fmt::format(
      "ranks that need {} cores are bound to {} of this node's {}; add `--bind-to none` to mpirun, "
      "or {} to srun",
      needed, cores.size(), machine.cores.size(), for_srun);
}

/// Ranks with the same nearest devices divide them in blocks, so that neighbours share one. An
/// overloaded device costs more than a distant one, so none gets more than its part of the ranks.
/// The bindings get the node's numbers for the devices, and `load` counts the ranks of each.
void spread_over_devices(const Machine& machine, const NumberSet& devices,
                         const std::vector<Binding*>& bindings, std::vector<std::size_t>& load) {
  std::map<NumberSet, std::vector<Binding*>> by_nearest;
  for (Binding* binding : bindings) {
    NumberSet nearest;
    for (const int device : devices) {
      const NumberSet& near = machine.devices[device];
      if (near.empty() || sets_meet(binding->cpus, near)) nearest.push_back(device);
    }
    by_nearest[nearest].push_back(binding);
  }
  std::size_t ranks = bindings.size();
  for (const int device : devices) ranks += load[device];
  const auto most = divide_up<std::size_t>(ranks, devices.size());
  std::vector<Binding*> displaced;
  for (const auto& [nearest, group] : by_nearest) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      const int device = nearest.empty() ? -1 : nearest[i * nearest.size() / group.size()];
      if (device < 0 || load[device] >= most) {
        displaced.push_back(group[i]);
      } else {
        group[i]->device = device;
        ++load[device];
      }
    }
  }
  for (Binding* binding : displaced) {
    binding->device =
        *std::ranges::min_element(devices, {}, [&](int device) { return load[device]; });
    ++load[binding->device];
  }
}

/// Processes that see the same devices share them, and those with the least choice go first.
void choose_devices(const Machine& machine, std::span<const NodeProcess> node,
                    std::vector<std::vector<Binding>>& bindings) {
  std::map<std::pair<std::size_t, NumberSet>, std::vector<Binding*>> by_choice;
  for (std::size_t p = 0; p < node.size(); ++p) {
    NumberSet devices = node[p].devices;
    if (devices.empty()) continue;
    std::ranges::sort(devices);
    std::vector<Binding*>& group = by_choice[{devices.size(), devices}];
    for (Binding& binding : bindings[p]) group.push_back(&binding);
  }
  std::vector<std::size_t> load(machine.devices.size());
  for (const auto& [choice, group] : by_choice)
    spread_over_devices(machine, choice.second, group, load);
  for (std::size_t p = 0; p < node.size(); ++p) {
    const std::vector<int>& own = node[p].devices;
    for (Binding& binding : bindings[p])
      binding.device = static_cast<int>(std::ranges::find(own, binding.device) - own.begin());
  }
}

}  // namespace

Placement place(const Machine& machine, std::span<const NodeProcess> node, int me, bool bind) {
  const CoreDivision division(machine.cores, node);
  const auto mine = static_cast<std::size_t>(me);

  std::vector<NodeProcess> settled(node.begin(), node.end());
  std::vector<std::vector<Binding>> bindings(node.size());
  for (std::size_t p = 0; p < node.size(); ++p) {
    const NodeProcess& process = node[p];
    const int allowance = core_allowance(machine, node, process, size_of_set(division.usable(p)));
    const int threads = process.threads.value_or(std::clamp(
        std::min(division.even_share(p), allowance) / process.cores_per_rank, 1, max_threads));
    const bool pinned = bind && division.has_own_cores(p);
    settled[p].threads = threads;
    for (int thread = 0; thread < threads; ++thread) {
      std::vector<NumberSet> slice =
          cores_of_slice(machine, process, division.share(p), thread, threads);
      Binding& binding =
          bindings[p].emplace_back(Binding{pinned ? all_cpus_of(slice) : process.cpus});
      const int affordable = (thread + 1) * allowance / threads - thread * allowance / threads;
      binding.team_size =
          std::max(process.cores_per_rank, std::min(static_cast<int>(slice.size()), affordable));
      if (pinned) binding.cores = std::move(slice);
    }
  }
  choose_devices(machine, node, bindings);

  Placement placement;
  placement.bindings = std::move(bindings[mine]);
  const std::string exceeded_quota = describe_exceeded_quota(settled, node[mine]);
  // Ranks that share a core but not a hardware thread may still spin.
  placement.oversubscribed =
      !exceeded_quota.empty() || (!division.has_own_cores(mine) &&
                                  !CoreDivision(single_cpus(machine), settled).has_own_cores(mine));
  placement.warning = describe_narrow_binding(machine, division, settled, mine);
  if (placement.warning.empty()) placement.warning = exceeded_quota;
  return placement;
}

std::vector<int> enlist_devices(std::span<const std::string> seen, std::vector<std::string>& node) {
  std::vector<int> places;
  for (const std::string& id : seen) {
    int place = 0;
    while (place < std::ssize(node) && (node[place] != id || std::ranges::count(places, place) > 0))
      ++place;
    if (place == std::ssize(node)) node.push_back(id);
    places.push_back(place);
  }
  return places;
}

}  // namespace weft::detail
