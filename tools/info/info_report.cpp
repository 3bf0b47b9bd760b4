#include "tools/info/info_report.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <set>
#include <string_view>
#include <vector>

#include <weft/backends.hpp>
#include <weft/runner.hpp>

#include "lib/job/cpu_quota.hpp"
#include "lib/job/machine.hpp"
#include "lib/job/settings.hpp"
#include "lib/p2p/endpoint.hpp"
#include "mpi/bootstrap/gpu_awareness.hpp"
#include "mpi/transport/library.hpp"

namespace info {
namespace {

using weft::detail::check_mpi;
using Row = std::vector<std::string>;

std::string table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  widths.back() = 0;
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("  {:{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string node_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

/// Such as "0-3,8".
std::string cpu_list(const std::vector<int>& cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", cpus[first]);
    if (last > first) text += fmt::format("-{}", cpus[last]);
  }
  return text;
}

std::string describe_device(const weft::DeviceInfo& device) {
  std::string text =
      device.name + ", " + counted(device.compute_units, "compute unit", "compute units");
  if (device.memory_bytes > 0) {
    text += fmt::format(", {:.1f} GiB", static_cast<double>(device.memory_bytes) / (1 << 30));
  }
  return device.pci_bus_id.empty() ? text : text + ", PCI " + device.pci_bus_id;
}

/// The first line, which has the name and the version; MPICH goes on for a page.
std::string library_name() {
  std::string name = weft::detail::library_version();
  name.resize(std::min(name.size(), name.find('\n')));
  std::ranges::replace(name, '\t', ' ');
  return name;
}

std::string describe_tags(const weft::detail::Settings& settings) {
  const int bound = weft::detail::largest_tag();
  if (settings.tag_ub.value_or(bound) >= bound) return std::to_string(bound);
  return fmt::format("{}, lowered to {} by WEFT_TAG_UB", bound, settings.tag_ub.value_or(bound));
}

std::string describe_gpu_awareness(const weft::detail::Settings& settings) {
  const auto answer = [](bool yes) { return yes ? "yes" : "no"; };
  if (settings.gpu_aware_mpi) {
    return fmt::format("{}, by WEFT_GPU_AWARE_MPI", answer(*settings.gpu_aware_mpi));
  }
  return fmt::format(
      "cuda {}, hip {} (Weft stages unless this is yes and a process has one device)",
      answer(weft::detail::mpi_accepts_device_memory("cuda")),
      answer(weft::detail::mpi_accepts_device_memory("hip")));
}

std::string describe_quota() {
  const std::vector<weft::detail::CpuQuota> quotas = weft::detail::cpu_quotas();
  if (quotas.empty()) return {};
  return fmt::format("Process 0 is in a cgroup with a CPU quota of {:g}\n",
                     std::ranges::min(quotas, {}, &weft::detail::CpuQuota::cpus).cpus);
}

/// Collective. Rank 0 gets every rank's text.
std::vector<std::string> gather_text(const weft::Comm& world, const std::string& mine) {
  const auto all = world.gatherv(std::vector<char>(mine.begin(), mine.end()), 0);
  std::vector<std::string> texts;
  const char* next = all.data.data();
  for (const std::int64_t count : all.counts) {
    texts.emplace_back(next, count);
    next += count;
  }
  return texts;
}

}  // namespace

std::string describe_backends() {
  std::vector<Row> rows;
  for (const weft::BackendInfo& backend : weft::list_backends()) {
    if (backend.devices.empty())
      rows.push_back({backend.name, "unavailable: " + backend.unavailable});
    for (std::size_t i = 0; i < backend.devices.size(); ++i) {
      rows.push_back({i == 0 ? backend.name : "",
                      fmt::format("{}: {}", i, describe_device(backend.devices[i]))});
    }
  }
  return fmt::format("Back ends on {}\n{}", node_name(), table(rows));
}

std::string describe_mpi() {
  int major = 0;
  int minor = 0;
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Get_version(&major, &minor), "MPI_Get_version");
  check_mpi(MPI_Query_thread(&level), "MPI_Query_thread");
  const weft::detail::Settings settings = weft::detail::resolve_settings({});
  return "MPI\n" + table({{"library", library_name()},
                          {"standard", fmt::format("{}.{}", major, minor)},
                          {"thread level", weft::detail::thread_level_name(level)},
                          {"tag bound", describe_tags(settings)},
                          {"GPU-aware", describe_gpu_awareness(settings)}});
}

std::string describe_ranks(const weft::Comm& world) {
  const weft::Runner& runner = world.runner();
  const auto nodes = gather_text(world, node_name());
  const auto cpus = gather_text(world, cpu_list(weft::detail::allowed_cpus()));
  const weft::detail::Endpoint& me = *weft::detail::Endpoint::current();
  const auto teams =
      gather_text(world, std::to_string(me.process().binding(me.thread()).team_size));
  const int oversubscribed = world.allreduce(me.process().oversubscribed() ? 1 : 0, weft::sum);
  const auto devices = gather_text(world, fmt::format("{} {}: {}", runner.backend(),
                                                      runner.device(), runner.device_info().name));
  if (world.rank() != 0) return {};

  std::vector<Row> rows{{"rank", "process", "thread", "node", "CPUs", "OpenMP", "device"}};
  for (int rank = 0; rank < world.size(); ++rank) {
    rows.push_back({std::to_string(rank), std::to_string(world.process_of(rank)),
                    std::to_string(world.thread_of(rank)), nodes[rank], cpus[rank], teams[rank],
                    devices[rank]});
  }
  return fmt::format(
      "{} in {} on {}{}\n{}{}", counted(world.size(), "rank", "ranks"),
      counted(world.process_of(world.size() - 1) + 1, "process", "processes"),
      counted(std::set(nodes.begin(), nodes.end()).size(), "node", "nodes"),
      oversubscribed > 0
          ? fmt::format("; {} oversubscribed", counted(oversubscribed, "rank is", "ranks are"))
          : "",
      table(rows), describe_quota());
}

}  // namespace info
