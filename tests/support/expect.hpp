#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <initializer_list>
#include <string>
#include <type_traits>

#include <weft/status.hpp>

// Checks for rank threads. Catch2's macros are not thread-safe, so these only record a failure, and
// the harness reports it from the main thread once the job has ended.
#define EXPECT(...) ::weft::test::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)
#define EXPECT_EQ(actual, ...) ::weft::test::expect_equal((actual), (__VA_ARGS__), #actual)
/// The remaining arguments are texts that the exception's message must contain.
#define EXPECT_THROWS(Type, call, ...) \
  ::weft::test::expect_throws<Type>([&] { static_cast<void>(call); }, {__VA_ARGS__}, #call)

namespace weft::test {

/// Returns the failures recorded since the last call, one to a line.
std::string take_failures();

/// While one is alive, the calling thread's failures are reported with this text.
class Context {
 public:
  explicit Context(const std::string& text);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

 private:
  std::size_t previous_length_;
};

void record_failure(const std::string& what, CallSite site);

bool expect(bool passed, const char* text, CallSite site = CallSite::here());

template <class A, class B>
bool expect_equal(const A& actual, const B& expected, const char* text,
                  CallSite site = CallSite::here()) {
  if constexpr (std::is_arithmetic_v<A> && std::is_arithmetic_v<B>) {
    using Common = std::common_type_t<A, B>;
    if (static_cast<Common>(actual) != static_cast<Common>(expected)) {
      record_failure(
          std::string(text) + " is " + std::to_string(actual) + ", not " + std::to_string(expected),
          site);
      return false;
    }
    return true;
  } else {
    return expect(actual == expected, text, site);
  }
}

void expect_exception(const std::function<void()>& call, bool (*is_expected)(const std::exception&),
                      std::initializer_list<std::string> mentions, const char* text, CallSite site);

template <class Type>
void expect_throws(const std::function<void()>& call, std::initializer_list<std::string> mentions,
                   const char* text, CallSite site = CallSite::here()) {
  const auto is_expected = [](const std::exception& error) {
    return dynamic_cast<const Type*>(&error) != nullptr;
  };
  expect_exception(call, is_expected, mentions, text, site);
}

void expect_status(Status status, int source, Tag tag, std::int64_t bytes,
                   CallSite site = CallSite::here());

}  // namespace weft::test
