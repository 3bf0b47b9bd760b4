#pragma once

namespace weft::detail {

struct Inspection;

/// Collective, once the transport has closed. If messages were never received, one process prints
/// a line. The checking mode lists them for each rank, and ends the job.
void report_unreceived(Inspection& inspection);

}  // namespace weft::detail
