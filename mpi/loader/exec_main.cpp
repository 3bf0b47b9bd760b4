// `weft-exec` itself. It must have no thread-local variables: their place is the program's.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>

#include <weft/version.hpp>

#include "mpi/loader/exec_commands.hpp"

int main(int argc, char** argv) try {
  CLI::App app("Runs an MPI program, as it is, with threads as its ranks.", "weft-exec");
  app.footer(
      "What follows the program is passed to it.\n"
      "  weft-exec ./solver input                                      a rank on each core\n"
      "  WEFT_THREADS=8 mpirun -np 2 --bind-to none weft-exec ./solver input      16 ranks");
  app.set_version_flag("--version", WEFT_VERSION_STRING);
  app.failure_message(CLI::FailureMessage::help);
  bool check = false;
  app.add_flag("--check", check,
               "List its libraries and the MPI functions that Weft lacks, and run nothing");
  app.add_option("PROGRAM", "A path, or a name to look for in PATH")->required();

  // The parser must not see the program's own arguments.
  char** const end = argv + argc;
  char** const program = std::find_if(argv + 1, end, [](const char* word) { return *word != '-'; });
  CLI11_PARSE(app, static_cast<int>(program - argv) + (program == end ? 0 : 1), argv);
  if (program == end) return app.exit(CLI::RequiredError("PROGRAM"));
  return check ? weft::detail::check_unmodified(*program)
               : weft::detail::run_unmodified(argv, program);
} catch (const CLI::Error& error) {
  return error.get_exit_code();
}
