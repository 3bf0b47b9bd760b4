#pragma once

#include <optional>

namespace weft::detail {

/// How many processes a launcher has started, according to this process's environment.
struct LauncherReport {
  const char* variable;
  int processes;
};

/// Nothing if no launcher says that there are several.
[[nodiscard]] std::optional<LauncherReport> read_launcher_report();

/// For a process whose `MPI_COMM_WORLD` has only itself. Throws `UsageError`, unless the report is
/// about another job, from which this process has inherited it.
void refuse_foreign_launcher(const LauncherReport& report);

}  // namespace weft::detail
