#include "lib/job/placement.hpp"

#include <numeric>

#include "lib/job/binding.hpp"
#include "tests/support/catch.hpp"

namespace weft::detail {
namespace {

using Numbers = std::vector<int>;
using BindingCpus = std::vector<Numbers>;

Numbers cpu_range(int first, int count) {
  Numbers cpus(count);
  std::iota(cpus.begin(), cpus.end(), first);
  return cpus;
}

/// Numbered as Linux does: core c has CPU c, and with SMT also CPU c + cores.
Machine machine_with(int cores, bool smt = false) {
  Machine machine;
  for (int c = 0; c < cores; ++c) machine.cores.push_back(smt ? Numbers{c, c + cores} : Numbers{c});
  machine.cpuset = cpu_range(0, smt ? 2 * cores : cores);
  return machine;
}

BindingCpus binding_cpus(const Placement& placement) {
  BindingCpus cpus;
  for (const Binding& binding : placement.bindings) cpus.push_back(binding.cpus);
  return cpus;
}

Numbers team_sizes(const Placement& placement) {
  Numbers sizes;
  for (const Binding& binding : placement.bindings) sizes.push_back(binding.team_size);
  return sizes;
}

bool warns_of(const Placement& placement, const char* text) {
  return placement.warning.find(text) != std::string::npos;
}

/// A process that names no devices sees all.
Numbers node_devices(const Machine& machine, std::vector<NodeProcess> node) {
  for (NodeProcess& process : node) {
    if (process.devices.empty()) process.devices = cpu_range(0, std::ssize(machine.devices));
  }
  Numbers devices;
  for (int p = 0; p < std::ssize(node); ++p) {
    for (const Binding& binding : place(machine, node, p, true).bindings)
      devices.push_back(binding.device);
  }
  return devices;
}

TEST_CASE("the default is one rank on each physical core", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 6), {}, 1}};
  const Placement placement = place(machine_with(3, true), node, 0, true);
  CHECK(binding_cpus(placement) == BindingCpus{{0, 3}, {1, 4}, {2, 5}});
  CHECK_FALSE(placement.oversubscribed);
  CHECK(placement.warning.empty());
  CHECK(binding_cpus(place(machine_with(3, true), node, 0, false)) ==
        BindingCpus(3, cpu_range(0, 6)));
}

TEST_CASE("processes with one binding get equal contiguous shares", "[placement]") {
  const std::vector<NodeProcess> node(3, {cpu_range(0, 7), {}, 1});
  CHECK(binding_cpus(place(machine_with(7), node, 0, true)) == BindingCpus{{0}, {1, 2}});
  CHECK(binding_cpus(place(machine_with(7), node, 1, true)) == BindingCpus{{3}, {4}});
  CHECK(binding_cpus(place(machine_with(7), node, 2, true)) == BindingCpus{{5}, {6}});
}

TEST_CASE("a stated thread count is served before a default one", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 4), {}, 1}, {cpu_range(0, 4), 3, 1}};
  CHECK(binding_cpus(place(machine_with(4), node, 0, true)) == BindingCpus{{0}});
  CHECK(binding_cpus(place(machine_with(4), node, 1, true)) == BindingCpus{{1}, {2}, {3}});
}

TEST_CASE("a wide binding leaves a narrow one its cores", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 4), {}, 1}, {cpu_range(0, 2), {}, 1}};
  CHECK(binding_cpus(place(machine_with(8), node, 0, true)) == BindingCpus{{2}, {3}});
  CHECK(binding_cpus(place(machine_with(8), node, 1, true)) == BindingCpus{{0}, {1}});
}

TEST_CASE("cores_per_rank widens the bindings", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(2, 4), {}, 2}};
  CHECK(binding_cpus(place(machine_with(8), node, 0, true)) == BindingCpus{{2, 3}, {4, 5}});
}

TEST_CASE("a small job is not pinned to the first cores", "[placement]") {
  std::vector<NodeProcess> node{{cpu_range(0, 4), 1, 1}};
  CHECK(binding_cpus(place(machine_with(4), node, 0, true)) == BindingCpus{cpu_range(0, 4)});
  node[0].threads = 2;
  CHECK(binding_cpus(place(machine_with(4), node, 0, true)) == BindingCpus{{0, 1}, {2, 3}});
}

TEST_CASE("a narrow binding is oversubscribed, and the warning names the flag", "[placement]") {
  const std::vector<NodeProcess> node{{{0}, 4, 1}, {{1}, 1, 1}};
  const Placement narrow = place(machine_with(8), node, 0, true);
  CHECK(binding_cpus(narrow) == BindingCpus(4, Numbers{0}));
  CHECK(narrow.oversubscribed);
  CHECK(warns_of(narrow, "`--bind-to none` to mpirun, or `--cpus-per-task=4` to"));
  const Placement content = place(machine_with(8), node, 1, true);
  CHECK_FALSE(content.oversubscribed);
  CHECK(content.warning.empty());
}

TEST_CASE("an oversubscribed node oversubscribes every rank, with no advice to give",
          "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 2), 1, 1}, {cpu_range(0, 2), 3, 1}};
  for (const int me : {0, 1}) {
    const Placement placement = place(machine_with(2), node, me, true);
    CHECK(placement.oversubscribed);
    CHECK(placement.bindings.front().cpus == cpu_range(0, 2));
    CHECK(placement.warning.empty());
  }
}

TEST_CASE("a hardware thread for each rank is not oversubscribed", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 4), 4, 1}};
  const Placement placement = place(machine_with(2, true), node, 0, true);
  CHECK(binding_cpus(placement) == BindingCpus(4, cpu_range(0, 4)));
  CHECK_FALSE(placement.oversubscribed);
}

TEST_CASE("ranks spread over their nearest devices", "[placement]") {
  Machine machine = machine_with(8);
  machine.devices = {cpu_range(4, 4), cpu_range(4, 4), cpu_range(0, 4), cpu_range(0, 4)};
  CHECK(node_devices(machine, {2, {cpu_range(0, 8), {}, 1}}) == Numbers{2, 2, 3, 3, 0, 0, 1, 1});
  // A distant device is better than a shared one.
  CHECK(node_devices(machine, {{cpu_range(0, 4), {}, 1}}) == Numbers{2, 0, 3, 1});
  machine.devices = {{}, {}};
  CHECK(node_devices(machine, {2, {cpu_range(0, 8), 2, 1}}) == Numbers{0, 0, 1, 1});
}

TEST_CASE("devices are balanced by their PCI ids", "[placement]") {
  const auto devices_for = [](const std::vector<std::vector<std::string>>& seen, int threads) {
    std::vector<std::string> ids;
    std::vector<NodeProcess> node;
    node.reserve(seen.size());
    for (const auto& own : seen)
      node.push_back({cpu_range(0, 8), threads, 1, enlist_devices(own, ids)});
    Machine machine = machine_with(8);
    machine.devices.resize(ids.size());
    return node_devices(machine, node);
  };
  CHECK(devices_for({{"a", "b"}, {"c", "d"}}, 2) == Numbers{0, 1, 0, 1});
  CHECK(devices_for({{"a", "b"}, {"a", "b"}}, 2) == Numbers{0, 0, 1, 1});
  CHECK(devices_for({{"a", "b"}, {"b", "a"}}, 1) == Numbers{0, 0});
  CHECK(devices_for({{"a", "b"}, {"a"}}, 2) == Numbers{1, 1, 0, 0});
  // Tiles of one card, and devices that are not on the bus.
  CHECK(devices_for({{"a", "a"}, {"b", "b"}}, 2) == Numbers{0, 1, 0, 1});
  CHECK(devices_for({{"", ""}, {"", ""}}, 1) == Numbers{0, 1});
}

TEST_CASE("a rank's OpenMP team has as many threads as it has cores", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 10), 2, 1}};
  const Placement pinned = place(machine_with(5, true), node, 0, true);
  CHECK(team_sizes(pinned) == Numbers{2, 3});
  CHECK(pinned.bindings[0].cores == BindingCpus{{0, 5}, {1, 6}});
  const Placement unpinned = place(machine_with(5, true), node, 0, false);
  CHECK(team_sizes(unpinned) == Numbers{2, 3});
  CHECK(unpinned.bindings[0].cores.empty());
}

TEST_CASE("a quota limits the default count and the teams", "[placement]") {
  std::vector<NodeProcess> node{{.cpus = cpu_range(0, 16), .threads = {}, .quotas = {{1, 4.5}}}};
  const Placement by_default = place(machine_with(16), node, 0, true);
  CHECK(team_sizes(by_default) == Numbers{1, 1, 1, 1});
  CHECK(by_default.bindings[1].cpus == cpu_range(4, 4));
  CHECK_FALSE(by_default.oversubscribed);
  CHECK(by_default.warning.empty());
  node[0].threads = 2;
  CHECK(team_sizes(place(machine_with(16), node, 0, true)) == Numbers{2, 2});
  node[0] = {.cpus = cpu_range(0, 16), .threads = {}, .quotas = {{1, 0.5}}};
  CHECK(team_sizes(place(machine_with(16), node, 0, true)) == Numbers{1});
  CHECK(place(machine_with(16), node, 0, true).warning.empty());
}

TEST_CASE("processes share the quotas of their common cgroups", "[placement]") {
  const auto threads_of = [](const std::vector<NodeProcess>& node, int me) {
    return place(machine_with(16), node, me, true).bindings.size();
  };
  std::vector<NodeProcess> node(2, {.cpus = cpu_range(0, 16), .threads = {}, .quotas = {{1, 6}}});
  CHECK(threads_of(node, 0) == 3);
  node[1].threads = 5;
  CHECK(threads_of(node, 0) == 1);
  node[1] = {.cpus = cpu_range(0, 16), .threads = {}, .quotas = {{2, 2}}};
  CHECK(threads_of(node, 0) == 6);
  CHECK(threads_of(node, 1) == 2);
  for (NodeProcess& process : node) process.quotas.push_back({3, 8});
  CHECK(threads_of(node, 0) == 4);
}

TEST_CASE("more ranks than the quota are oversubscribed", "[placement]") {
  const std::vector<NodeProcess> node(
      2, {.cpus = cpu_range(0, 16), .threads = 2, .quotas = {{1, 3.5}}});
  const Placement placement = place(machine_with(16), node, 1, true);
  CHECK(placement.oversubscribed);
  CHECK(warns_of(placement, "need 4 cores share a cgroup's CPU quota of 3.5"));
}

TEST_CASE("oversubscription inside a cpuset gets advice that can help", "[placement]") {
  Machine machine = machine_with(8, true);
  machine.cpuset = {0, 1, 8, 9};
  const std::vector<NodeProcess> node(2, {machine.cpuset, 2, 1});
  const Placement placement = place(machine, node, 0, true);
  CHECK(warns_of(placement, "need 4 cores are in a cpuset with 2 of this node's 8"));
  CHECK(warns_of(placement, "`--cpus-per-task=2 --hint=nomultithread`"));
  CHECK_FALSE(warns_of(placement, "--bind-to"));
}

TEST_CASE("an unbound team leaves cores to the job's other processes", "[placement]") {
  std::vector<NodeProcess> node{{.cpus = cpu_range(0, 8), .threads = {}, .outsiders = 3}};
  const Placement unbound = place(machine_with(8), node, 0, true);
  CHECK(binding_cpus(unbound) == BindingCpus{cpu_range(0, 4), cpu_range(4, 4)});
  CHECK(team_sizes(unbound) == Numbers{1, 1});
  CHECK(place(machine_with(32), node, 0, true).bindings.size() == 8);
}

TEST_CASE("a rank's binding is undone", "[placement]") {
  const Numbers before = allowed_cpus();
  REQUIRE_FALSE(before.empty());
  {
    const Binding binding{{before.back()}};
    const BindingScope scope(binding);
    CHECK(allowed_cpus() == binding.cpus);
  }
  CHECK(allowed_cpus() == before);
}

TEST_CASE("a device that is not on the bus is still used", "[placement]") {
  const std::vector<NodeProcess> node{{allowed_cpus(), 2, 1, {0, 1}}};
  const std::vector<std::string> ids{"", "ffff:ff:1f.7"};
  const Placement placement = place(this_machine(ids), node, 0, true);
  CHECK(placement.bindings.at(0).device == 0);
  CHECK(placement.bindings.at(1).device == 1);
}

}  // namespace
}  // namespace weft::detail
