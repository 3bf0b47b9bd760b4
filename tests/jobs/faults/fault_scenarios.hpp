#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <weft/team.hpp>

// Whole programs, written as users write them. Each returns its exit code.
namespace weft::test {

using Arguments = std::vector<std::string>;
using Scenarios = std::map<std::string, std::function<int(const Arguments&)>>;

/// Each of these must end its job with a failure.
Scenarios fault_scenarios();
/// Each of these must succeed.
Scenarios endurance_scenarios();

/// Deadlocks, which must be reported, and slow jobs, which must succeed.
Scenarios hang_scenarios();

/// Prints the line from which run_job.py times the end of the job.
void announce_fault();
/// The MPI function of this name fails in this process, once it has been called this often.
void fail_mpi_call(const std::string& name, int after_calls);
/// From now on the process may take only this much more memory.
void cap_further_memory(std::int64_t bytes);
/// A number from /proc/self/status, such as "VmData", which is in KiB.
std::int64_t process_status(const std::string& field);

}  // namespace weft::test
