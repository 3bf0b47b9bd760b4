#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

// Whole programs, each with its own way to start or to end. meson.build says what each must do.
namespace weft::test {

using Arguments = std::vector<std::string>;
using Scenarios = std::map<std::string, std::function<int(const Arguments&)>>;

Scenarios exit_scenarios();
Scenarios thread_scenarios();

}  // namespace weft::test
