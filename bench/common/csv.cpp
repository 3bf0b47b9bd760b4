#include <type_traits>

#include <fmt/format.h>

#include "bench/common/record.hpp"

namespace bench {
namespace {

std::string to_cell(const Value& value) {
  std::string text = std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return {};
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

std::string to_csv(const std::vector<Record>& records) {
  std::string text;
  for (const auto& [name, value] : records.front()) text += to_cell(name) + ',';
  text.back() = '\n';
  for (const Record& record : records) {
    for (const auto& [name, value] : record) text += to_cell(value) + ',';
    text.back() = '\n';
  }
  return text;
}

}  // namespace bench
