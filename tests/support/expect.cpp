#include "tests/support/expect.hpp"

#include <fmt/format.h>

#include <mutex>
#include <string_view>
#include <utility>

namespace weft::test {
namespace {

constexpr std::size_t max_report_bytes = 4000;

// A passing check takes no lock and orders nothing, so it hides no race from ThreadSanitizer.
std::mutex failures_mutex;
std::string failure_lines;
thread_local std::string context_text;

}  // namespace

std::string take_failures() {
  const std::scoped_lock lock(failures_mutex);
  return std::exchange(failure_lines, {});
}

Context::Context(const std::string& text) : previous_length_(context_text.size()) {
  context_text += text + ": ";
}

Context::~Context() { context_text.resize(previous_length_); }

void record_failure(const std::string& what, CallSite site) {
  const std::scoped_lock lock(failures_mutex);
  if (failure_lines.size() < max_report_bytes) {
    // Catch2 wraps lines, so a path of any length must not share one with the message.
    failure_lines += fmt::format("{}{}\n  at {}:{}\n", context_text, what, site.file, site.line);
  }
}

bool expect(bool passed, const char* text, CallSite site) {
  if (!passed) record_failure(fmt::format("expected {}", text), site);
  return passed;
}

void expect_exception(const std::function<void()>& call, bool (*is_expected)(const std::exception&),
                      std::initializer_list<std::string> mentions, const char* text,
                      CallSite site) {
  try {
    call();
    record_failure(fmt::format("{} did not throw", text), site);
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    if (!is_expected(error)) {
      record_failure(fmt::format("{} threw the wrong type: {}", text, message), site);
    }
    for (const std::string& mention : mentions) {
      if (message.find(mention) == std::string_view::npos) {
        record_failure(fmt::format("{} did not mention '{}': {}", text, mention, message), site);
      }
    }
  }
}

void expect_status(Status status, int source, Tag tag, std::int64_t bytes, CallSite site) {
  expect_equal(status.source, source, "the source", site);
  expect_equal(status.tag.value, tag.value, "the tag", site);
  expect_equal(status.bytes, bytes, "the size", site);
}

}  // namespace weft::test
