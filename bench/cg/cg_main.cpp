// weft-cg: a conjugate gradient solver, as a model of a program on Weft.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <mutex>
#include <new>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <weft/runner.hpp>
#include <weft/team.hpp>

#include "bench/cg/problem.hpp"
#include "bench/cg/solve.hpp"
#include "bench/common/record.hpp"

namespace cg {
namespace {

constexpr int exit_not_converged = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_failed = 3;

/// Processes by threads, as in "2x4", or each one's threads, as in "3+1", when they differ.
std::string shape_of(const weft::Comm& world) {
  std::vector<int> threads(world.process_of(world.size() - 1) + 1);
  for (int rank = 0; rank < world.size(); ++rank) ++threads[world.process_of(rank)];
  if (std::ranges::min(threads) == std::ranges::max(threads)) {
    return fmt::format("{}x{}", threads.size(), threads.front());
  }
  std::string shape;
  for (const int count : threads) shape += fmt::format("+{}", count);
  return shape.substr(1);
}

/// Prints a line every two seconds, so a short run prints none.
std::function<void(std::int64_t, double)> progress_printer(bool prints) {
  using Clock = std::chrono::steady_clock;
  return [prints, last = Clock::now()](std::int64_t iteration, double residual) mutable {
    if (!prints || Clock::now() - last < std::chrono::seconds(2)) return;
    last = Clock::now();
    fmt::print(stderr, "iteration {}: residual {:.3e}\n", iteration, residual);
  };
}

std::string explain_failure(const Solution& solution, double tolerance) {
  switch (solution.outcome) {
    case Outcome::iteration_limit:
      return fmt::format("no convergence in {} iterations; --max-iterations allows more",
                         solution.iterations);
    case Outcome::stalled:
      return fmt::format("no convergence: rounding keeps the residual at {:.1e}, above {}",
                         solution.residual, tolerance);
    case Outcome::indefinite:
      return fmt::format("the matrix is not positive definite: iteration {} found p'Ap <= 0",
                         solution.iterations + 1);
    default:
      return "the values overflow a double";
  }
}

void print_result(const weft::Comm& world, const Options& options, std::int64_t rows,
                  std::int64_t entries, const Solution& solution) {
  const bool converged = solution.outcome == Outcome::converged;
  const std::string name =
      options.poisson > 0 ? fmt::format("Poisson {}^3", options.poisson) : options.matrix;
  if (options.json) {
    fmt::print("{}\n", bench::to_json({{"matrix", name},
                                       {"rows", rows},
                                       {"entries", entries},
                                       {"shape", shape_of(world)},
                                       {"ranks", std::int64_t{world.size()}},
                                       {"backend", world.runner().backend()},
                                       {"reproducible", options.reproducible},
                                       {"tolerance", options.tolerance},
                                       {"converged", converged},
                                       {"iterations", solution.iterations},
                                       {"residual", solution.residual},
                                       {"seconds", solution.seconds}}));
  } else {
    fmt::print("matrix      {}: {} rows, {} entries\n", name, rows, entries);
    fmt::print("shape       {} (processes x threads)\n", shape_of(world));
    fmt::print("back end    {}\n", world.runner().backend());
    fmt::print("iterations  {} ({})\n", solution.iterations,
               converged ? "converged" : "not converged");
    fmt::print("residual    {:.3e} (true, relative to b)\n", solution.residual);
    fmt::print("time        {:.4f} s\n", solution.seconds);
  }
  std::fflush(stdout);
}

int run_rank(const weft::Comm& world, const Options& options) {
  const bool prints = world.rank() == 0;
  const std::optional<Problem> problem = load_problem(world, options);
  if (!problem) return exit_bad_input;
  const std::int64_t rows = problem->total_rows;
  const std::int64_t entries = world.allreduce(problem->matrix.starts.back(), weft::sum);

  const Solution solution =
      solve(world, problem->matrix, problem->rhs,
            {.tolerance = options.tolerance,
             .max_iterations = options.max_iterations > 0 ? options.max_iterations : 10 * rows,
             .reproducible = options.reproducible,
             .on_progress = progress_printer(prints)});

  const bool converged = solution.outcome == Outcome::converged;
  const bool solvable =
      solution.outcome != Outcome::indefinite && solution.outcome != Outcome::overflow;
  if (prints && solvable) print_result(world, options, rows, entries, solution);
  if (prints && !converged) {
    fmt::print(stderr, "weft-cg: {}\n", explain_failure(solution, options.tolerance));
  }
  if (!solvable) return exit_bad_input;
  if (!options.output.empty() && !save_solution(world, solution.x, options.output)) {
    return exit_bad_input;
  }
  return converged ? 0 : exit_not_converged;
}

/// Left to Weft, an exception would end the job with 1, which here means "not converged".
int run_rank_or_abort(const weft::Comm& world, const Options& options) {
  try {
    return run_rank(world, options);
  } catch (const std::exception& error) {
    // Ranks tend to run out of memory together, and one line is enough.
    static std::once_flag reported;
    std::call_once(reported, [&] {
      const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
      std::fprintf(stderr, "weft-cg: rank %d: %s\n", world.rank(),
                   no_memory ? "out of memory" : error.what());
    });
    weft::abort(exit_failed);
  }
}

}  // namespace
}  // namespace cg

int main(int argc, char** argv) {
  try {
    const cg::Options options = cg::parse_options(argc, argv);
    return weft::run([&](weft::Comm& world) { return cg::run_rank_or_abort(world, options); });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft-cg: %s\n", error.what());
    return cg::exit_bad_input;
  }
}
