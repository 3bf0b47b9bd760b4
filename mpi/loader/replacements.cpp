#include "mpi/loader/replacements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

/// They would act on all the ranks of the process, and have no form that acts on one.
constexpr std::array<std::string_view, 15> process_wide_functions{
    "__monstartup", "_Fork",  "clone",     "daemon",   "dlmopen",
    "forkpty",      "profil", "sigignore", "signalfd", "sigqueue",
    "siginterrupt", "sigset", "sigvec",    "sigwait",  "sigwaitinfo"};

std::unordered_map<std::string_view, void*> gather_replacements() {
  std::unordered_map<std::string_view, void*> table;
  for (const auto list :
       {child_replacements, clock_replacements, linker_replacements, memory_replacements,
        process_replacements, signal_replacements, stream_replacements, thread_replacements}) {
    for (const Replacement& each : list()) table.emplace(each.name, each.function);
  }
  return table;
}

}  // namespace

void* find_replacement(std::string_view name) {
  static const auto table = gather_replacements();
  if (const auto found = table.find(name); found != table.end()) return found->second;
  if (std::ranges::find(process_wide_functions, name) == process_wide_functions.end())
    return nullptr;
  return trap(fmt::format("called {}, which would act on every rank of its process", name));
}

}  // namespace weft::detail
