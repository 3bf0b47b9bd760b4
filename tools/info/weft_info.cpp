#include <fmt/format.h>
#include <mpi.h>

#include <cstdio>
#include <exception>
#include <optional>
#include <string>

#include <CLI/CLI.hpp>
#include <weft/team.hpp>
#include <weft/version.hpp>

#include "tools/info/info_report.hpp"

namespace {

bool is_first_process() {
  int initialised = 0;
  int process = 0;
  MPI_Initialized(&initialised);
  if (initialised != 0) MPI_Comm_rank(MPI_COMM_WORLD, &process);
  return process == 0;
}

/// Prints what it can even if no team can start, since that is when it is needed most.
int report() {
  std::string ranks;
  std::optional<std::string> failure;
  try {
    weft::run([&ranks](weft::Comm& world) {
      const std::string text = info::describe_ranks(world);
      if (world.rank() == 0) ranks = text;
    });
  } catch (const std::exception& error) {
    failure = error.what();
  }
  // The launcher ends a job at the first process that fails, so only the one that prints does.
  if (!is_first_process()) return 0;

  fmt::print("Weft {}\n\n{}\n", WEFT_VERSION_STRING, info::describe_backends());
  fmt::print("{}\n{}", info::describe_mpi(), ranks);
  if (failure) throw std::runtime_error("no ranks can start: " + *failure);
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app(
      "Shows Weft's back ends and devices, the MPI library, and where each rank would run.\n"
      "Start it as you would your own program, with the same WEFT_ variables.",
      "weft-info");
  app.footer("Example:\n  WEFT_THREADS=4 mpirun -np 2 --bind-to none weft-info");
  app.set_version_flag("--version", WEFT_VERSION_STRING);
  CLI11_PARSE(app, argc, argv);
  return report();
} catch (const std::exception& error) {
  std::fflush(stdout);
  std::fprintf(stderr, "weft-info: %s\n", error.what());
  return 1;
}
