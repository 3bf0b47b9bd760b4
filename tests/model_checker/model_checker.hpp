#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <set>
#include <string>

// A model checker for unmodified C++. The code under test is compiled with -fsanitize=thread, and
// linked with this in place of the sanitizer, so every access to memory comes here. It watches what
// a program has allocated with `new`. docs/proofs.md describes the model.
namespace weft::proof {

/// Where an atomic operation is in the machine code.
using Site = const void*;

struct Model {
  /// Plain interleaving, in which a load sees the latest store. Otherwise it may see any store that
  /// the C++ memory model allows.
  bool sequential = false;
  bool sleeps_time_out = true;
  /// The operation there is treated as relaxed.
  Site weakened = nullptr;
};

struct Verdict {
  std::string violation;  ///< Empty if there is none.
  std::int64_t executions = 0;
  std::set<Site> ordered_sites;  ///< Every acquire and release that a thread has reached.
};

/// Deterministic, and calls `in_parallel` once.
using Program = std::function<void()>;

/// Runs every execution of the program, up to the first with a violation: a data race, a use after
/// free, a leak, a hang, or a failed `require`.
Verdict explore(const Program& program, Model model = {});
std::string function_at(Site site);

// For programs.

/// Runs up to three threads, and joins them.
void in_parallel(std::initializer_list<std::function<void()>> bodies);
void require(bool holds, const char* violation);
/// Stands for `while (!poll()) {}`, by leaving out the polls that fail. To include one of those,
/// call `poll` once beforehand.
void spin_until(const std::function<bool()>& poll);
/// How many blocks the program has allocated so far.
int allocations();

}  // namespace weft::proof
