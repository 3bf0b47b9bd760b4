#include <alloca.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include <weft/team.hpp>

#include "tests/jobs/lifetime/lifetime_scenarios.hpp"

namespace weft::test {
namespace {

// glibc takes this out of every thread's stack.
thread_local std::array<volatile char, 3 << 20> former_global;

[[gnu::noinline]] void use_stack(long bytes) {
  auto* const frame = static_cast<volatile char*>(alloca(bytes));
  for (long offset = bytes - 1; offset >= 0; offset -= 1024) frame[offset] = former_global[0];
}

int use_mebibytes_of_stack(const Arguments& mebibytes) {
  return run([&](Comm& /*world*/) { use_stack(std::stol(mebibytes.at(0)) << 20); });
}

int use_stack_from_thread(const Arguments& mebibytes) {
  Team team;
  int code = 1;
  std::thread([&] {
    code = team.run([&](Comm& /*world*/) { use_stack(std::stol(mebibytes.at(0)) << 20); });
  }).join();
  return code;
}

void own_handler(int /*signal*/) {
  constexpr std::string_view text = "the program's handler has run\n";
  _exit(write(STDERR_FILENO, text.data(), text.size()) > 0 ? 6 : 7);
}

/// The rank, and how: "overflow", "abort", or a "handled" signal.
int crash(const Arguments& arguments) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const std::string& how = arguments.at(1);
  if (how == "handled") std::signal(SIGFPE, own_handler);
  return run([&](Comm& world) {
    if (world.rank() == std::stoi(arguments.at(0))) {
      if (how == "overflow") use_stack(long{1} << 30);
      if (how == "abort") std::abort();
      std::raise(SIGFPE);
    }
    world.barrier();
  });
}

}  // namespace

Scenarios thread_scenarios() {
  return {
      {"use-stack", use_mebibytes_of_stack},
      {"use-stack-from-thread", use_stack_from_thread},
      {"crash", crash},
  };
}

}  // namespace weft::test
