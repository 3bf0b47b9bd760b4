#pragma once

namespace weft::detail {

struct Inspection;

/// Collective, once every process is ending the team, or on its first rank when all are deadlocked.
/// Process 0 prints the job's stats and writes its trace, as the settings ask.
void report_observations(Inspection& inspection);

/// For a job that ends while other processes may not answer. It reports just this process's ranks,
/// which may still be running, unless they have been reported. Any thread may call it.
void report_own_observations(const Inspection& inspection);

}  // namespace weft::detail
