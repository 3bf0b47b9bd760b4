#include "bench/tags/tagbench_options.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include <CLI/CLI.hpp>

#include "mpi/transport/tag_codec.hpp"

namespace tags {

Options parse_options(int argc, char** argv) {
  constexpr int largest = std::numeric_limits<int>::max();
  Options options;
  CLI::App app("Shows what it costs to carry thread ranks in MPI tags, and how to set Weft up.");
  app.footer(R"(Examples:
  weft-tagbench --threads 64 --tag-ub 524287     the layout and the limits, without MPI
  weft-tagbench --threads 4 --encode 1,3,42      the MPI tag of a message
  weft-tagbench --threads 4 --decode 1359        the message behind an MPI tag
  mpirun -np 2 --bind-to none weft-tagbench      latency, rate, and what to set)");
  const auto add_list = [&app](const char* name, std::vector<int>& list, int least, int most,
                               const char* help) {
    return app.add_option(name, list, help)
        ->delimiter(',')
        ->type_name("N,...")
        ->check(CLI::Range(least, most));
  };
  CLI::Option* threads =
      add_list("--threads", options.threads, 1, weft::detail::max_threads,
               "Threads in each process; the layout is for the largest (default: up to the cores)");
  add_list("--lanes", options.lanes, 1, weft::detail::max_lanes,
           "Lane counts to try against one (default: up to the threads)");
  add_list("--pending", options.pending, 0, 100'000,
           "Other receives that each thread has posted (default: 0,1000)");
  app.add_option("--tag-ub", options.tag_ub, "The largest MPI tag (default: this MPI's)")
      ->check(CLI::Range(32767, largest));
  CLI::Option* encode =
      add_list("--encode", options.encode, 0, largest, "Print the MPI tag of a message")
          ->type_name("SOURCE,DESTINATION,TAG")
          ->needs(threads);
  app.add_option("--decode", options.decode, "Print the threads and the user's tag in an MPI tag")
      ->check(CLI::Range(0, largest))
      ->needs(threads)
      ->excludes(encode);
  app.add_option("--rounds", options.schedule.rounds, "Rounds for each measurement")
      ->check(CLI::Range(1, 100'000))
      ->capture_default_str();
  CLI::Option* json = app.add_flag("--json", options.json, "Print JSON instead of tables");
  app.add_flag("--csv", options.csv, "Print the measurements as CSV, or else the schemes")
      ->excludes(json);
  try {
    app.parse(argc, argv);
    if (!options.encode.empty() && options.encode.size() != 3) {
      throw CLI::ValidationError("--encode", "takes three numbers, as in --encode 1,3,42");
    }
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  for (std::vector<int>* list : {&options.threads, &options.lanes, &options.pending}) {
    std::ranges::sort(*list);
    list->erase(std::unique(list->begin(), list->end()), list->end());
  }
  return options;
}

}  // namespace tags
