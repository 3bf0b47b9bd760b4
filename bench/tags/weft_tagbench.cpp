// weft-tagbench: what it costs to carry thread ranks in MPI tags.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <stdexcept>

#include <fmt/format.h>

#include "bench/common/launch_check.hpp"
#include "bench/common/links.hpp"
#include "bench/common/mpi_library.hpp"
#include "bench/tags/tagbench_report.hpp"
#include "bench/tags/traffic.hpp"
#include "bench/tags/translation.hpp"

namespace tags {
namespace {

constexpr int exit_bad_arguments = 2;

int library_tag_ub() {
  int* value = nullptr;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&value), &found);
  return *value;
}

int conclude(const Findings& findings, const Options& options) {
  print_findings(findings, options);
  const auto failed = [](const SchemeReport& s) { return s.max_tag >= 0 && !s.round_trips; };
  return std::ranges::any_of(findings.schemes, failed) ? 1 : 0;
}

/// Powers of two, few enough to measure within a minute, and then `cores`.
std::vector<int> thread_counts_for(int cores) {
  std::vector<int> counts;
  for (int count = 1; count < cores; count *= cores > 16 ? 4 : 2) counts.push_back(count);
  counts.push_back(cores);
  return counts;
}

/// Throws `std::invalid_argument` in every process alike.
int run_with_mpi(Options options, int thread_level) {
  const bench::MpiLink processes(MPI_COMM_WORLD);
  const int tag_ub = options.tag_ub.value_or(library_tag_ub());
  const bool measures = processes.size() > 1;
  if (processes.size() > 2) {
    throw std::invalid_argument(
        fmt::format("it measures between two processes, but there are {}", processes.size()));
  }
  if (measures && tag_ub > library_tag_ub()) {
    throw std::invalid_argument(
        fmt::format("--tag-ub {} is above this MPI's bound of {}", tag_ub, library_tag_ub()));
  }
  if (measures && thread_level < MPI_THREAD_MULTIPLE) {
    throw std::invalid_argument("this MPI lacks MPI_THREAD_MULTIPLE, which the other schemes need");
  }

  std::optional<CoreAssignment> assignment;
  if (measures) assignment.emplace();
  if (options.threads.empty()) {
    const int cores =
        assignment ? assignment->most_threads() : static_cast<int>(bench::Cores().allowed().size());
    options.threads = thread_counts_for(std::clamp(cores, 1, weft::detail::max_threads));
  }
  const int threads = options.threads.back();
  std::optional<Traffic> traffic;
  if (assignment) traffic = measure_traffic(options, tag_ub, *assignment);
  if (processes.rank() != 0) return 0;
  return conclude(
      {bench::mpi_library(), tag_ub, threads, compare_schemes(tag_ub, threads), traffic}, options);
}

int start_mpi_and_run(const Options& options) {
  bench::tune_mpi_for_sleepers();
  int thread_level = MPI_THREAD_SINGLE;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &thread_level);
  int code = exit_bad_arguments;
  try {
    code = run_with_mpi(options, thread_level);
  } catch (const std::invalid_argument& error) {
    if (bench::MpiLink(MPI_COMM_WORLD).rank() == 0) {
      fmt::print(stderr, "weft-tagbench: {}\n", error.what());
    }
  }
  MPI_Finalize();
  return code;
}

int run(const Options& options) {
  if (options.decode || !options.encode.empty()) {
    // The bound decides only whether a tag fits, and not where its fields are.
    print_translation(options, options.tag_ub.value_or(std::numeric_limits<int>::max()));
    return 0;
  }
  // Starting MPI is left out where it can be, as a login node may not allow it.
  if (!options.tag_ub || options.threads.empty() || bench::launched_rank()) {
    return start_mpi_and_run(options);
  }
  const int threads = options.threads.back();
  return conclude({"", *options.tag_ub, threads, compare_schemes(*options.tag_ub, threads), {}},
                  options);
}

}  // namespace
}  // namespace tags

int main(int argc, char** argv) {
  try {
    return tags::run(tags::parse_options(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft-tagbench: %s\n", error.what());
    return tags::exit_bad_arguments;
  }
}
