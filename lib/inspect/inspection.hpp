#pragma once

#include <string_view>
#include <vector>
#include <weft/comm.hpp>
#include "lib/inspect/census.hpp"
#include "lib/inspect/chunk_watch.hpp"
#include "lib/inspect/hang_report.hpp"
#include "lib/p2p/endpoint.hpp"

namespace weft::detail {

class Observer;

/// What the inspectors of one process's ranks share.
struct Inspection {
  struct Circumstances {
    /// Every process is ending the job, on its first rank, and no rank is running.
    bool whole_job_knows = false;
    /// Another process has decided, and should have the last word.
    bool was_told = false;
  };

  explicit Inspection(ProcessState& state) : process(state), census(state.threads()) {}

  /// Leaves the other ranks time to add their lines, writes the stats and the trace unless that has
  /// been done, and ends the job.
  [[noreturn]] void end_job(std::string_view cause, Circumstances circumstances);
  [[noreturn]] void end_job(std::string_view cause) { end_job(cause, {}); }

  ProcessState& process;
  HangReport hang_report;
  Census census;
  std::vector<Endpoint*> endpoints;  ///< By thread.
  std::vector<Observer*> observers;  ///< By thread. Empty without statistics or a timeline.
  Comm* reporting_comm = nullptr;    ///< The first rank's private world, for the final report.
  ChunkWatch chunk_watch{*this};
};

}  // namespace weft::detail
