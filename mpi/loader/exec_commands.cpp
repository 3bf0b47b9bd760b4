#include "mpi/loader/exec_commands.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include <weft/team.hpp>

#include "lib/job/machine.hpp"
#include "lib/team/rank.hpp"
#include "mpi/loader/import_report.hpp"
#include "mpi/loader/program_file.hpp"
#include "mpi/loader/rank_program.hpp"

namespace weft::detail {
namespace {

constexpr int cannot_run_code = 126;
constexpr int not_found_code = 127;

std::vector<std::string> strings_of(char** list) {
  std::vector<std::string> strings;
  for (; *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

void set_variable(std::vector<std::string>& environment, std::string_view name, int value) {
  const std::string start = fmt::format("{}=", name);
  std::erase_if(environment, [&](const std::string& each) { return each.starts_with(start); });
  environment.push_back(start + std::to_string(value));
}

/// Adds what depends on the calling rank's place in the job.
RankStart start_of_this_rank(RankStart start) {
  Rank& rank = *Rank::current();
  const ProcessState& process = rank.process();
  const Shape& shape = process.shape();
  start.rank = number(rank.world_rank());
  start.ranks_in_process = process.threads();
  int rank_in_node = number(rank.thread());
  int ranks_in_node = 0;
  for (int other = 0; other < shape.processes(); ++other) {
    if (shape.node(ProcessId{other}) != shape.node(process.id())) continue;
    ranks_in_node += shape.threads(ProcessId{other});
    if (other < number(process.id())) rank_in_node += shape.threads(ProcessId{other});
  }

  // Programs read these before `MPI_Init`, to choose a GPU or to name a file.
#ifdef OPEN_MPI
  set_variable(start.environment, "OMPI_COMM_WORLD_RANK", start.rank);
  set_variable(start.environment, "OMPI_COMM_WORLD_SIZE", shape.ranks());
  set_variable(start.environment, "OMPI_COMM_WORLD_LOCAL_RANK", rank_in_node);
  set_variable(start.environment, "OMPI_COMM_WORLD_LOCAL_SIZE", ranks_in_node);
  set_variable(start.environment, "OMPI_COMM_WORLD_NODE_RANK", rank_in_node);
#else
  set_variable(start.environment, "PMI_RANK", start.rank);
  set_variable(start.environment, "PMI_SIZE", shape.ranks());
  set_variable(start.environment, "MPI_LOCALRANKID", rank_in_node);
  set_variable(start.environment, "MPI_LOCALNRANKS", ranks_in_node);
#endif
  for (const auto& [name, value] : {std::pair("PMIX_RANK", start.rank),
                                    {"PMI_RANK", start.rank},
                                    {"PMI_SIZE", shape.ranks()},
                                    {"SLURM_PROCID", start.rank},
                                    {"SLURM_LOCALID", rank_in_node}}) {
    if (std::getenv(name) != nullptr) set_variable(start.environment, name, value);
  }
  // OpenMP and BLAS would start a thread for each CPU that the rank may use, also a shared one.
  const int team_size = process.binding(rank.thread()).team_size;
  if (std::getenv("OMP_NUM_THREADS") == nullptr && team_size != std::ssize(allowed_cpus()))
    set_variable(start.environment, "OMP_NUM_THREADS", team_size);
  return start;
}

/// The limit is meant for one rank, and all of them share it.
void allow_more_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// On x86-64, a file that does not say is taken to need it.
bool needs_code_on_stack(const LoadedObject* object) {
  const Elf64_Phdr* const stack = object->file.segment(PT_GNU_STACK);
  return stack == nullptr || (stack->p_flags & PF_X) != 0;
}

/// Calls `command` with the search for the program's libraries, and reports what goes wrong.
template <class Command>
int with_program(const char* name, Command command) {
  try {
    const std::string path = find_program(name);
    if (path.empty()) {
      fmt::print(stderr, "weft-exec: {}: not found\n", name);
      return not_found_code;
    }
    // The ranks' copies refer to it for as long as the process lasts.
    LibrarySearch& search = *new LibrarySearch(path);
    check_executable(search.executable());
    return command(search);
  } catch (const std::exception& error) {
    fmt::print(stderr, "weft-exec: {}\n", error.what());
    return cannot_run_code;
  }
}

}  // namespace

int run_unmodified(char** command_line, char** program) {
  const bool has_restarted = StaticTls::take_restart_mark();
  LibrarySearch* search = nullptr;
  const int refusal = with_program(*program, [&](LibrarySearch& found) {
    RankLinker plan(found);
    if (!has_restarted)
      plan.tls().restart_with_room(command_line,
                                   std::ranges::any_of(plan.program(), needs_code_on_stack),
                                   plan.preloads_for_process());
    plan.tls().claim_room();
    search = &found;
    return 0;
  });
  if (refusal != 0) return refusal;

  allow_more_open_files();
  // MPI is about to add variables of its own.
  const RankStart start{.arguments = strings_of(program), .environment = strings_of(environ)};
  return weft::run([&](Comm& world) {
    return (new RankProgram(*search, start_of_this_rank(start)))->run(world);
  });
}

int check_unmodified(const char* program) {
  return with_program(
      program, [](LibrarySearch& search) { return report_imports(RankLinker(search)) ? 0 : 1; });
}

}  // namespace weft::detail
