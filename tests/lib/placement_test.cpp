#include "lib/placement.hpp"

#include <numeric>

#include "tests/support/catch.hpp"

namespace weft::detail {
namespace {

using Numbers = std::vector<int>;
using SeatCpus = std::vector<Numbers>;

Numbers cpu_range(int first, int count) {
  Numbers cpus(count);
  std::iota(cpus.begin(), cpus.end(), first);
  return cpus;
}

/// Numbered as Linux does: core c has CPU c, and with SMT also CPU c + cores.
Machine machine_with(int cores, bool smt = false) {
  Machine machine;
  for (int c = 0; c < cores; ++c) machine.cores.push_back(smt ? Numbers{c, c + cores} : Numbers{c});
  return machine;
}

SeatCpus seat_cpus(const Placement& placement) {
  SeatCpus cpus;
  for (const Seat& seat : placement.seats) cpus.push_back(seat.cpus);
  return cpus;
}

Numbers node_devices(const Machine& machine, const std::vector<NodeProcess>& node) {
  Numbers devices;
  for (int p = 0; p < std::ssize(node); ++p) {
    for (const Seat& seat : place(machine, node, p, true).seats) devices.push_back(seat.device);
  }
  return devices;
}

TEST_CASE("the default is one rank on each physical core", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 6), {}, 1}};
  const Placement placement = place(machine_with(3, true), node, 0, true);
  CHECK(seat_cpus(placement) == SeatCpus{{0, 3}, {1, 4}, {2, 5}});
  CHECK_FALSE(placement.crowded);
  CHECK(placement.warning.empty());
  CHECK(seat_cpus(place(machine_with(3, true), node, 0, false)) == SeatCpus(3));
}

TEST_CASE("processes with one binding get equal contiguous shares", "[placement]") {
  const std::vector<NodeProcess> node(3, {cpu_range(0, 7), {}, 1});
  CHECK(seat_cpus(place(machine_with(7), node, 0, true)) == SeatCpus{{0}, {1, 2}});
  CHECK(seat_cpus(place(machine_with(7), node, 1, true)) == SeatCpus{{3}, {4}});
  CHECK(seat_cpus(place(machine_with(7), node, 2, true)) == SeatCpus{{5}, {6}});
}

TEST_CASE("a stated thread count is served before a default one", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 4), {}, 1}, {cpu_range(0, 4), 3, 1}};
  CHECK(seat_cpus(place(machine_with(4), node, 0, true)) == SeatCpus{{0}});
  CHECK(seat_cpus(place(machine_with(4), node, 1, true)) == SeatCpus{{1}, {2}, {3}});
}

TEST_CASE("a wide binding leaves a narrow one its cores", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 4), {}, 1}, {cpu_range(0, 2), {}, 1}};
  CHECK(seat_cpus(place(machine_with(8), node, 0, true)) == SeatCpus{{2}, {3}});
  CHECK(seat_cpus(place(machine_with(8), node, 1, true)) == SeatCpus{{0}, {1}});
}

TEST_CASE("cores_per_rank widens the seats", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(2, 4), {}, 2}};
  CHECK(seat_cpus(place(machine_with(8), node, 0, true)) == SeatCpus{{2, 3}, {4, 5}});
}

TEST_CASE("a small job is not pinned to the first cores", "[placement]") {
  std::vector<NodeProcess> node{{cpu_range(0, 4), 1, 1}};
  CHECK(seat_cpus(place(machine_with(4), node, 0, true)) == SeatCpus(1));
  node[0].threads = 2;
  CHECK(seat_cpus(place(machine_with(4), node, 0, true)) == SeatCpus{{0, 1}, {2, 3}});
}

TEST_CASE("a narrow binding is crowded, and the warning names the flag", "[placement]") {
  const std::vector<NodeProcess> node{{{0}, 4, 1}, {{1}, 1, 1}};
  const Placement narrow = place(machine_with(8), node, 0, true);
  CHECK(seat_cpus(narrow) == SeatCpus(4));
  CHECK(narrow.crowded);
  CHECK(narrow.warning.find("--bind-to none") != std::string::npos);
  const Placement content = place(machine_with(8), node, 1, true);
  CHECK_FALSE(content.crowded);
  CHECK(content.warning.empty());
}

TEST_CASE("an oversubscribed node crowds everyone, with no advice to give", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 2), 1, 1}, {cpu_range(0, 2), 3, 1}};
  for (const int me : {0, 1}) {
    const Placement placement = place(machine_with(2), node, me, true);
    CHECK(placement.crowded);
    CHECK(placement.seats.front().cpus.empty());
    CHECK(placement.warning.empty());
  }
}

TEST_CASE("a hardware thread for each rank is not crowded", "[placement]") {
  const std::vector<NodeProcess> node{{cpu_range(0, 4), 4, 1}};
  const Placement placement = place(machine_with(2, true), node, 0, true);
  CHECK(seat_cpus(placement) == SeatCpus(4));
  CHECK_FALSE(placement.crowded);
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

TEST_CASE("a scoped binding is undone", "[placement]") {
  const Numbers before = allowed_cpus();
  REQUIRE_FALSE(before.empty());
  {
    const Numbers last{before.back()};
    const ScopedBinding binding(last);
    CHECK(allowed_cpus() == last);
  }
  CHECK(allowed_cpus() == before);
}

TEST_CASE("a device that is not on the bus is still used", "[placement]") {
  const std::vector<NodeProcess> node{{allowed_cpus(), 2, 1}};
  const std::vector<std::string> ids{"", "ffff:ff:1f.7"};
  const Placement placement = place(this_machine(ids), node, 0, true);
  CHECK(placement.seats.at(0).device == 0);
  CHECK(placement.seats.at(1).device == 1);
}

}  // namespace
}  // namespace weft::detail
