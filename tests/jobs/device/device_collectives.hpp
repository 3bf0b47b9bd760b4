#pragma once

#include "tests/jobs/device/workspace.hpp"
#include "tests/support/collective_case.hpp"

namespace weft::test {

/// Runs a case between a copy that writes its input and one that reads its output, with no wait.
void check_on_device(const Comm& comm, Workspace& work, const CollectiveCase& call, Memory kind,
                     bool queued);

}  // namespace weft::test
