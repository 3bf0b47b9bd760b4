#include "lib/inspect/crash_report.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <memory>
#include <utility>

#include "lib/p2p/endpoint.hpp"

namespace weft::detail {
namespace {

struct CrashSignal {
  int number;
  const char* text;
  struct sigaction previous{};
};

std::array<CrashSignal, 5> crash_signals{{
    {SIGSEGV, "SIGSEGV, a bad address or a full stack"},
    {SIGBUS, "SIGBUS, a bus error"},
    {SIGFPE, "SIGFPE, an arithmetic trap"},
    {SIGILL, "SIGILL, an illegal instruction"},
    {SIGABRT, "SIGABRT, an abort"},
}};

void name_crashed_rank(const CrashSignal& crash) {
  // A program's handler may recover, many times over.
  thread_local bool named = false;
  const Endpoint* endpoint = Endpoint::current();
  if (endpoint == nullptr || std::exchange(named, true)) return;
  const int saved = errno;
  fmt::basic_memory_buffer<char, 256> line;  // It is long enough never to allocate.
  fmt::format_to(fmt::appender(line), "weft: rank {} (process {}, thread {}) got {}",
                 number(endpoint->world_rank()), number(endpoint->process().id()),
                 number(endpoint->thread()), crash.text);
  if (const WorkSharing::Help help = endpoint->work_sharing().present_help(); help.is_running())
    fmt::format_to(fmt::appender(line), ", in a kernel of rank {}", number(help.owner));
  line.push_back('\n');
  [[maybe_unused]] const auto ignored = write(STDERR_FILENO, line.data(), line.size());
  errno = saved;
}

void handle_crash(int signal, siginfo_t* info, void* context) {
  const CrashSignal& crash = *std::ranges::find(crash_signals, signal, &CrashSignal::number);
  name_crashed_rank(crash);
  if (crash.previous.sa_handler == SIG_DFL) {
    sigaction(signal, &crash.previous, nullptr);
    // A fault comes again on return, and so leaves its own address in the core file.
    if (info->si_code <= 0) raise(signal);
  } else if ((crash.previous.sa_flags & SA_SIGINFO) != 0) {
    crash.previous.sa_sigaction(signal, info, context);
  } else {
    crash.previous.sa_handler(signal);
  }
}

bool install_crash_handlers() {
  // ThreadSanitizer hides its handlers from `sigaction`, so they could not be called. Its report
  // has the thread's name.
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) return false;
  for (CrashSignal& crash : crash_signals) {
    sigaction(crash.number, nullptr, &crash.previous);
    if (crash.previous.sa_handler == SIG_IGN) continue;
    // The previous handler runs with the mask and the flags that it asked for.
    struct sigaction action = crash.previous;
    action.sa_sigaction = handle_crash;
    action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
    sigaction(crash.number, &action, nullptr);
  }
  return true;
}

/// Where a thread's signal handlers run, unless it has such a stack already.
class SignalStack {
 public:
  SignalStack() {
    if ((present().ss_flags & SS_DISABLE) == 0) return;
    memory_ = std::make_unique_for_overwrite<Memory>();
    const stack_t stack{.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = sizeof(Memory)};
    sigaltstack(&stack, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() {
    if (!memory_ || present().ss_sp != memory_.get()) return;
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    // This fails if a handler has called `exit`, and is still running on it.
    if (sigaltstack(&none, nullptr) != 0) [[maybe_unused]]
      const Memory* in_use = memory_.release();
  }

 private:
  /// Enough for another handler to print a backtrace. Untouched pages cost nothing.
  using Memory = std::array<std::byte, std::size_t{256} << 10>;

  static stack_t present() {
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    return stack;
  }

  std::unique_ptr<Memory> memory_;
};

}  // namespace

void report_crashes() {
  static const bool installed = install_crash_handlers();
  if (installed) {
    [[maybe_unused]] thread_local const SignalStack stack;
  }
}

}  // namespace weft::detail
