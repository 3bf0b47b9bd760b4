#include "lib/inspect/uncaught.hpp"

#include <atomic>
#include <exception>
#include <mutex>

#include "lib/p2p/endpoint.hpp"

namespace weft::detail {
namespace {

std::atomic<std::terminate_handler> programs_terminate_handler{nullptr};
std::atomic<void (*)(const Error&)> error_handler{nullptr};

void report_uncaught_exception() {
  if (std::current_exception()) {
    if (Endpoint* endpoint = Endpoint::current()) endpoint->fail_with_current_exception();
    try {
      throw;
    } catch (const Error& error) {
      if (const auto end_job = error_handler.load()) end_job(error);
    } catch (...) {  // NOLINT(bugprone-empty-catch): it is the program's own.
    }
  }
  if (const std::terminate_handler handler = programs_terminate_handler.load()) handler();
}

}  // namespace

void catch_uncaught_exceptions() {
  static std::mutex mutex;
  if (std::get_terminate() == report_uncaught_exception) return;
  const std::scoped_lock lock(mutex);
  const std::terminate_handler previous = std::set_terminate(report_uncaught_exception);
  if (previous != report_uncaught_exception) programs_terminate_handler = previous;
}

void catch_uncaught_errors(void (*end_job)(const Error&)) {
  error_handler = end_job;
  catch_uncaught_exceptions();
}

}  // namespace weft::detail
