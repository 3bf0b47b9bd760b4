#include "bench/compare/bench_options.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <CLI/CLI.hpp>

namespace bench {

Options parse_options(int argc, char** argv) {
  Options options;
  double round_ms = options.schedule.round_seconds * 1e3;
  CLI::App app("Times Weft beside plain MPI on the same cores, in alternating rounds.");
  app.footer(R"(Examples:
  mpirun -np 3 --bind-to none --oversubscribe weft-bench hybrid
  mpirun -np 6 --bind-to none --oversubscribe weft-bench hybrid --awake
  mpirun -np 2 --bind-to none weft-bench
  mpirun -np 2 --bind-to none weft-bench threads/ping-pong '*/allreduce/8B'
  mpirun -np 2 --bind-to none weft-bench '*/broadcast' --sizes 512,32KiB --json
  mpirun -np 2 --bind-to none --mca btl self,tcp weft-bench processes)");
  app.add_option(
      "rows", options.patterns,
      "Rows to run, as shell patterns for a name or its leading parts (default: all but hybrid)");
  app.add_flag("--list", options.list, "Name the rows instead of running them");
  app.add_flag("--json", options.json, "Print JSON instead of a table");
  app.add_flag("--awake", options.awake, "In the hybrid rows, give the far side cores of its own");
  app.add_option("--rounds", options.schedule.rounds, "Rounds for each row")
      ->check(CLI::Range(1, 100'000))
      ->capture_default_str();
  app.add_option("--round-ms", round_ms, "Milliseconds that each contender runs in a round")
      ->check(CLI::Range(0.01, 10'000.0))
      ->capture_default_str();
  app.add_option("--sizes", options.sizes, "Message sizes in place of the standard ones")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(8, 1 << 30))
      ->type_name("BYTES,...");
  app.add_option("--matrix", options.matrix, "A Matrix Market file, for more solver rows")
      ->check(CLI::ExistingFile);
  app.add_option("--poisson", options.poisson, "The side of the solver rows' grid")
      ->check(CLI::Range(4, 400))
      ->capture_default_str();
  app.add_option("--backend", options.backend, "With a device back end, runs the device rows")
      ->capture_default_str();
  app.add_flag("--gpu-aware-mpi", options.gpu_aware_mpi, "Give the baseline's MPI device pointers");
  try {
    app.parse(argc, argv);
    // No comparison with a NaN is true, so it passes the check of its range.
    if (std::isnan(round_ms)) throw CLI::ValidationError("--round-ms", "nan is not a number");
    const auto names_hybrid = [](const std::string& p) { return p.starts_with("hybrid"); };
    options.hybrid = std::ranges::any_of(options.patterns, names_hybrid);
    if (options.hybrid && !std::ranges::all_of(options.patterns, names_hybrid)) {
      throw CLI::ValidationError("the hybrid rows need a run of their own");
    }
    if (options.awake && !options.hybrid) {
      throw CLI::ValidationError("--awake", "is for the hybrid rows: weft-bench hybrid --awake");
    }
    for (const std::int64_t bytes : options.sizes) {
      if (bytes % 8 != 0) {
        throw CLI::ValidationError("--sizes", std::to_string(bytes) + " is not a multiple of 8");
      }
    }
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  options.schedule.round_seconds = round_ms / 1e3;
  return options;
}

}  // namespace bench
