#include "lib/inspect/inspection.hpp"

#include <fmt/format.h>
#include <chrono>
#include <thread>
#include "lib/inspect/final_report.hpp"

namespace weft::detail {

namespace {

constexpr std::chrono::milliseconds time_for_lines{500};
constexpr std::chrono::seconds time_for_last_word{3};

}  // namespace

void Inspection::end_job(std::string_view cause, Circumstances circumstances) {
  hang_report.open();
  std::this_thread::sleep_for(time_for_lines);
  if (process.settings().has_observers() && circumstances.whole_job_knows) {
    report_observations(*this);
  } else if (process.settings().has_observers()) {
    const auto began = std::chrono::steady_clock::now();
    report_own_observations(*this);
    // Other processes are writing about as much, and may have started a little later.
    if (process.shape().processes() > 1)
      std::this_thread::sleep_for(std::chrono::steady_clock::now() - began + time_for_lines);
  }
  if (circumstances.was_told) std::this_thread::sleep_for(time_for_last_word);
  process.fail(fmt::format("ending the job: {}", cause));
}

}  // namespace weft::detail
