#include "mpi/bootstrap/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include <weft/error.hpp>

#include "mpi/transport/library.hpp"

namespace weft::detail {
namespace {

int number_in(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): Weft sets none
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : 0;
}

/// Empty if it cannot be read.
std::string proc_file(pid_t process, const char* name) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/{}/{}", process, name)).rdbuf();
  return text.str();
}

pid_t parent_of(pid_t process) {
  const std::string status = proc_file(process, "status");
  const std::string field = "\nPPid:";
  const std::size_t start = status.find(field);
  return start == std::string::npos ? 0 : std::stoi(status.substr(start + field.size()));
}

/// Whether a program that uses MPI stands between the launcher and this process. A wrapper script
/// does not count.
bool is_child_of_mpi_job(const char* variable) {
  const std::string entry = fmt::format("{}{}=", '\0', variable);
  for (pid_t process = getppid(); process > 0; process = parent_of(process)) {
    if (proc_file(process, "maps").find("/libmpi") != std::string::npos &&
        ('\0' + proc_file(process, "environ")).find(entry) != std::string::npos)
      return true;
  }
  return false;
}

}  // namespace

std::optional<LauncherReport> read_launcher_report() {
  // A Slurm step with a terminal is somebody's shell, so its size says nothing of this program.
  const bool in_slurm_shell = number_in("SLURM_PTY_PORT") != 0;
  const bool under_hydra = number_in("MPI_LOCALNRANKS") != 0;
  // Open MPI's launcher sets the first. Hydra, that of MPICH, Intel MPI and MVAPICH, sets the
  // second, as does `srun --mpi=pmi2`.
  std::optional<LauncherReport> report;
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (std::string_view(variable) == "PMI_SIZE" && in_slurm_shell && !under_hydra) continue;
    const int processes = number_in(variable);
    // Launchers nest, and then the one that started a single process is the innermost.
    if (processes == 1) return std::nullopt;
    if (processes > 1) report = {variable, processes};
  }
  // A batch script has no step of its own.
  const char* const step_tasks = "SLURM_STEP_NUM_TASKS";
  if (!report && number_in(step_tasks) > 1 && !in_slurm_shell)
    report = {step_tasks, number_in(step_tasks)};
  return report;
}

void refuse_foreign_launcher(const LauncherReport& report) {
  if (is_child_of_mpi_job(report.variable)) return;
  const std::string library = library_version();
  throw UsageError(fmt::format(
      "the launcher has started {} processes ({}), but MPI sees each as a job of its own. Use the "
      "launcher of the MPI library that Weft runs on ({}), or give srun the right --mpi option. If "
      "separate jobs are meant, unset that variable",
      report.processes, report.variable, library.substr(0, library.find_first_of(",\n"))));
}

}  // namespace weft::detail
