// weft-bench: times Weft beside plain MPI.

#include <fnmatch.h>
#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <weft/team.hpp>

#include "bench/common/launch_check.hpp"
#include "bench/compare/bench_report.hpp"
#include "bench/compare/hybrid_stage.hpp"
#include "bench/compare/stage.hpp"

namespace bench {
namespace {

std::vector<Row> all_rows(const Options& options, int ranks) {
  Catalogue catalogue{options, ranks};
  if (options.backend != "host") {
    add_device_rows(catalogue);
    return std::move(catalogue.rows);
  }
  if (options.hybrid) {
    add_hybrid_rows(catalogue);
    return std::move(catalogue.rows);
  }
  add_floor_rows(catalogue);
  add_runtime_rows(catalogue);
  for (const Shape shape : {Shape::threads, Shape::processes}) {
    add_message_rows(catalogue, shape);
    add_collective_rows(catalogue, shape);
    add_halo_rows(catalogue, shape);
    add_solver_rows(catalogue, shape);
    // From then on the team's waits look for kernels, which no other row should pay for.
    if (shape == Shape::threads) add_shared_rows(catalogue);
  }
  return std::move(catalogue.rows);
}

bool matches(const std::string& pattern, const Row& row) {
  return fnmatch(pattern.c_str(), row.name().c_str(), FNM_LEADING_DIR) == 0;
}

/// Keeps the rows that the patterns name. Returns a pattern that names none, if there is one.
std::optional<std::string> keep_selected(std::vector<Row>& rows,
                                         const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return matches(pattern, row); })) {
      return pattern;
    }
  }
  if (patterns.empty()) return std::nullopt;
  std::erase_if(rows, [&](const Row& row) {
    return std::ranges::none_of(patterns, [&](const std::string& p) { return matches(p, row); });
  });
  return std::nullopt;
}

int run_benchmark(const Options& options) {
  const MpiLink processes(MPI_COMM_WORLD);
  const bool prints = processes.rank() == 0;
  const auto refuse = [&](const std::string& reason) {
    if (prints) fmt::print(stderr, "weft-bench: {}\n", reason);
    return 2;
  };

  const std::optional<HybridLayout> hybrid =
      options.hybrid ? HybridLayout::of(processes.size(), options.awake) : std::nullopt;
  const int ranks = hybrid ? hybrid->weft.near.count : std::max(2, processes.size());
  std::vector<Row> rows = all_rows(options, ranks);
  if (rows.empty()) return refuse("the device rows need two processes or four");
  if (const auto unknown = keep_selected(rows, options.patterns)) {
    return refuse(fmt::format("no row matches '{}'; --list names them", *unknown));
  }
  if (options.list) {
    for (const Row& row : rows) {
      if (prints) fmt::print("{}\n", row.name());
    }
    return 0;
  }
  if (options.hybrid && !hybrid) {
    return refuse(
        options.awake
            ? "with --awake, T threads on each side need 2T + 2 processes, so 6, 8 or more"
            : "T threads need T + 1 processes, so 3 or more: mpirun -np 3 --bind-to none "
              "--oversubscribe weft-bench hybrid");
  }
  if (hybrid && processes.max(launched_rank() == processes.rank() ? 0 : 1) > 0) {
    return refuse("the hybrid rows need a launcher that sets PMIX_RANK or PMI_RANK");
  }
  if (processes.size() < 2) {
    return refuse("it needs two processes or more: mpirun -np 2 --bind-to none weft-bench");
  }
  const Machine machine(hybrid ? hybrid->busy_cores() : processes.size());
  if (!machine.one_node() &&
      std::ranges::any_of(rows, [](const Row& row) { return row.shape != Shape::processes; })) {
    return refuse("across nodes only the process rows can run: weft-bench processes");
  }

  std::optional<Report> report;
  if (prints) report.emplace(options, machine, ranks);
  const OnMeasured on_measured = [&](const Row& row, const Measured& measured) {
    if (report) report->add(row, measured);
  };
  if (hybrid) run_hybrid_rows(*hybrid, rows, machine, options, on_measured);
  for (const Shape shape : {Shape::threads, Shape::processes}) {
    std::vector<Row> of_shape = rows;
    std::erase_if(of_shape, [&](const Row& row) { return row.shape != shape; });
    if (of_shape.empty()) continue;
    run_rows(shape, of_shape, machine, options, on_measured);
  }
  if (report) report->finish();
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const bench::Options options = bench::parse_options(argc, argv);
  // MPI's collectives allocate scratch memory at each call. Keep it mapped, so that they do not pay
  // for page faults.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  int code = 1;
  try {
    if (options.hybrid) {
      bench::start_mpi_for_hybrid_rows(options.awake);
    } else {
      // The baseline is fastest at MPI_THREAD_SINGLE, and Weft needs no more at these shapes.
      MPI_Init(&argc, &argv);
    }
    code = bench::run_benchmark(options);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft-bench: %s\n", error.what());
    weft::abort(code);
  }
  MPI_Finalize();
  return code;
}
