#include <type_traits>

#include <nlohmann/json.hpp>

#include "bench/common/record.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

Json to_object(const Record& record) {
  Json object = Json::object();
  for (const auto& [name, value] : record) {
    Json& field = object[name];
    std::visit(
        [&field]<class T>(const T& held) {
          if constexpr (!std::is_same_v<T, std::monostate>) field = held;
        },
        value);
  }
  return object;
}

}  // namespace

std::string to_json(const Record& head, const std::vector<Table>& tables) {
  Json document = to_object(head);
  for (const Table& table : tables) {
    Json& array = document[table.name] = Json::array();
    for (const Record& record : table.records) array.push_back(to_object(record));
  }
  // A file name need not be UTF-8.
  return document.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace bench
