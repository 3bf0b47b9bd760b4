#pragma once

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include <weft/error.hpp>

// Reads the environment, for the runtime and for the message layer. An empty variable counts as
// unset, and a bad value throws `UsageError`.
namespace weft::detail {

inline std::string_view raw_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Weft sets none
  return value == nullptr ? "" : value;
}

/// In lower case, without the space around it.
inline std::string word_variable(const char* name) {
  std::string word(raw_variable(name));
  word.erase(word.find_last_not_of(" \t\r\n") + 1);
  word.erase(0, word.find_first_not_of(" \t\r\n"));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

[[noreturn]] inline void refuse_variable(const char* name, std::string_view expected) {
  throw UsageError(fmt::format("{} is \"{}\": it must be {}", name, raw_variable(name), expected));
}

template <class Number>
std::string describe_range(Number least, Number most) {
  return fmt::format("a {}number from {} to {}", std::is_integral_v<Number> ? "whole " : "", least,
                     most);
}

template <class Number>
std::optional<Number> number_variable(const char* name, Number least, Number most) {
  const std::string word = word_variable(name);
  if (word.empty()) return std::nullopt;
  Number value{};
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, value);
  if (error == std::errc{} && stop == end && value >= least && value <= most) return value;
  refuse_variable(name, describe_range(least, most));
}

inline std::optional<bool> as_switch(std::string_view word) {
  if (word == "1" || word == "true" || word == "on" || word == "yes") return true;
  if (word == "0" || word == "false" || word == "off" || word == "no") return false;
  return std::nullopt;
}

inline std::optional<bool> switch_variable(const char* name) {
  const std::string word = word_variable(name);
  if (!word.empty() && !as_switch(word)) refuse_variable(name, "1 or 0");
  return as_switch(word);
}

}  // namespace weft::detail
