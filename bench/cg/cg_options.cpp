#include "bench/cg/cg_options.hpp"

#include <cstdlib>

#include <CLI/CLI.hpp>

namespace cg {

Options parse_options(int argc, char** argv) {
  Options options;
  CLI::App app("Solves A x = b by conjugate gradients, for a symmetric positive definite A.");
  app.footer(R"(WEFT_THREADS sets the ranks in each process, and WEFT_BACKEND the device.

Examples:
  weft-cg --poisson 50
  WEFT_THREADS=4 mpirun -np 2 --bind-to none weft-cg A.mtx --rhs b.mtx --output x.mtx)");
  CLI::Option* matrix =
      app.add_option("matrix", options.matrix, "A, as a Matrix Market coordinate file")
          ->type_name("FILE");
  app.add_option("--poisson", options.poisson, "In place of a file, the Laplacian on an N^3 grid")
      ->type_name("N")
      ->check(CLI::Range(1, 1290))
      ->excludes(matrix);
  app.add_option("--rhs", options.rhs, "b, as a Matrix Market array (default: A times ones)")
      ->type_name("FILE");
  app.add_option("--output", options.output, "Where to write x, as a Matrix Market array")
      ->type_name("FILE");
  app.add_option("--tolerance", options.tolerance, "The largest |b - A x| / |b| to accept")
      ->capture_default_str();
  app.add_option("--max-iterations", options.max_iterations, "Default: ten times the rows")
      ->check(CLI::Range(1, 2'000'000'000).description(""));
  app.add_flag("--reproducible", options.reproducible, "Get the same bits at every shape");
  app.add_flag("--json", options.json, "Print JSON instead of text");
  try {
    app.parse(argc, argv);
    if (options.matrix.empty() && options.poisson == 0) {
      throw CLI::RequiredError("A matrix file or --poisson N");
    }
    if (!(options.tolerance >= 1e-16 && options.tolerance < 1)) {
      throw CLI::ValidationError("--tolerance", "must be at least 1e-16 and less than 1");
    }
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  return options;
}

}  // namespace cg
