#include "mpi/loader/traps.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <map>
#include <mutex>

#include <weft/error.hpp>
#include <weft/team.hpp>

#include "lib/p2p/call.hpp"

// Each trap is 16 bytes that pass their own address on. The stack is left as the caller made it.
asm(R"(
  .pushsection .text
  .balign 16
  .globl weft_traps, weft_traps_end
  .hidden weft_traps, weft_traps_end
weft_traps:
  .rept 4096
1:
  endbr64
  leaq 1b(%rip), %rdi
  jmp weft_trap_sprung
  .balign 16
  .endr
weft_traps_end:
  .popsection
)");
extern "C" {
[[gnu::visibility("hidden")]] extern char weft_traps[];
[[gnu::visibility("hidden")]] extern char weft_traps_end[];
}

namespace weft::detail {
namespace {

constexpr std::size_t trap_bytes = 16;

struct TrapTable {
  std::mutex mutex;
  std::map<std::string, char*> traps;
};

TrapTable& trap_table() {
  static auto* const table = new TrapTable;
  return *table;
}

thread_local int speaking_rank = -1;

}  // namespace

extern "C" [[gnu::used, gnu::visibility("hidden")]] void weft_trap_sprung(const char* address) {
  std::string cause;
  {
    const std::scoped_lock lock(trap_table().mutex);
    for (const auto& [what, each] : trap_table().traps) {
      if (each == address) cause = what;
    }
  }
  stop_job(fmt::format("{}; the call is{}", cause,
                       place_of({"", site_of_code(__builtin_return_address(0))})));
}

void speak_for_rank(int rank) { speaking_rank = rank; }

void stop_job(std::string_view what, int code) {
  static std::atomic<bool> stopping{false};
  if (stopping.exchange(true)) {
    for (;;) pause();
  }
  std::fflush(nullptr);
  if (speaking_rank < 0) {
    fmt::print(stderr, "weft-exec: a thread that no rank started {}\n", what);
  } else {
    fmt::print(stderr, "weft-exec: rank {} {}\n", speaking_rank, what);
  }
  weft::abort(code);
}

void* trap(const std::string& what) {
  TrapTable& table = trap_table();
  const std::scoped_lock lock(table.mutex);
  if (const auto known = table.traps.find(what); known != table.traps.end()) return known->second;
  char* const next = weft_traps + table.traps.size() * trap_bytes;
  if (next == weft_traps_end)
    throw UsageError("the program imports thousands of functions that are missing");
  return table.traps[what] = next;
}

}  // namespace weft::detail
