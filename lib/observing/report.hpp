#pragma once

namespace weft::detail {

class Process;

/// Collective, once every process is ending the team. Process 0 prints the job's stats and writes
/// its trace, as the settings ask.
void report_observations(Process& process);

}  // namespace weft::detail
