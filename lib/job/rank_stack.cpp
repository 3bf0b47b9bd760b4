#include "lib/job/rank_stack.hpp"

#include <fmt/format.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include <weft/error.hpp>

#include "runtime/interface/variables.hpp"

namespace weft::detail {
namespace {

// A smaller number was probably meant as KiB, which is the unit of `ulimit -s`.
constexpr std::int64_t least_stack_bytes = std::int64_t{1} << 20;
constexpr std::int64_t most_stack_bytes = std::int64_t{1} << 40;

/// Reads a lower-case size such as "64m", "64 mib" or "65536". Zero if it is none, or too large.
std::int64_t parse_size(std::string_view text) {
  std::int64_t count = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), count).ptr -
                     text.data());
  if (text.starts_with(' ')) text.remove_prefix(1);
  std::int64_t unit_bytes = 1;
  if (!text.empty()) {
    const std::size_t power = std::string_view("kmg").find(text.front());
    const std::string_view rest = text.substr(1);
    if (power == std::string_view::npos || (!rest.empty() && rest != "b" && rest != "ib")) return 0;
    unit_bytes <<= 10 * (power + 1);
  }
  return count > 0 && count <= most_stack_bytes / unit_bytes ? count * unit_bytes : 0;
}

rlim_t soft_limit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// Returns the stack size in the attributes, and destroys them.
std::size_t stack_bytes_in(pthread_attr_t& attributes) {
  std::size_t bytes = 0;
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return bytes;
}

std::size_t default_stack_bytes() {
  pthread_attr_t attributes;
  return pthread_getattr_default_np(&attributes) == 0 ? stack_bytes_in(attributes) : 0;
}

/// A thread's stack cannot grow, so an unlimited one becomes a share of the memory. Only the pages
/// that are touched cost anything, but all count against `ulimit -v` and strict overcommit.
std::size_t unlimited_stack_bytes(int threads) {
  const auto memory = static_cast<rlim_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const rlim_t of_node = memory / 2 / std::max<long>(threads, sysconf(_SC_NPROCESSORS_ONLN));
  const rlim_t of_process = std::min(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA)) / 4 / threads;
  return std::max(std::min(of_node, of_process), rlim_t{8} << 20);
}

/// glibc takes a thread's `thread_local` variables out of its stack, but not the main thread's.
std::size_t thread_local_bytes() {
  std::size_t total = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* sum) {
        for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type == PT_TLS)
            *static_cast<std::size_t*>(sum) += segment.p_memsz + segment.p_align;
        }
        return 0;
      },
      &total);
  return total;
}

int asks_for_code_on_stack(dl_phdr_info* module, std::size_t /*size*/, void* /*unused*/) {
  for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (segment.p_type == PT_GNU_STACK && (segment.p_flags & PF_X) != 0) return 1;
  }
  return 0;
}

thread_local const stack_t* spare_stack_in_use = nullptr;

}  // namespace

std::optional<std::int64_t> resolve_stack_bytes(std::optional<std::int64_t> given) {
  if (given) {
    if (*given >= least_stack_bytes && *given <= most_stack_bytes) return given;
    throw UsageError(fmt::format("Options.stack_bytes is {}: it must be {}", *given,
                                 describe_range(least_stack_bytes, most_stack_bytes)));
  }
  const std::string word = word_variable("WEFT_STACK_SIZE");
  if (word.empty()) return std::nullopt;
  const std::int64_t bytes = parse_size(word);
  if (bytes < least_stack_bytes)
    refuse_variable("WEFT_STACK_SIZE", "a size from 1M to 1024G, such as 512M");
  return bytes;
}

std::size_t thread_stack_bytes(std::optional<std::int64_t> wanted, int threads) {
  std::size_t bytes = std::max<std::size_t>(default_stack_bytes(), wanted.value_or(0));
  if (const rlim_t limit = soft_limit(RLIMIT_STACK); limit != RLIM_INFINITY) {
    bytes = std::max<std::size_t>(bytes, limit);
  } else if (!wanted) {
    bytes = std::max(bytes, unlimited_stack_bytes(threads));
  }
  // The thread's descriptor and the library's own frames are there too.
  constexpr std::size_t overhead_bytes = std::size_t{64} << 10;
  return bytes + thread_local_bytes() + overhead_bytes;
}

std::size_t first_rank_stack_bytes(std::optional<std::int64_t> wanted, int threads) {
  if (wanted) return *wanted;
  return soft_limit(RLIMIT_STACK) == RLIM_INFINITY ? unlimited_stack_bytes(threads) : 0;
}

std::size_t own_stack_bytes() {
  // For the main thread, glibc reads /proc/self/maps.
  thread_local const std::size_t bytes = [] {
    pthread_attr_t attributes;
    return pthread_getattr_np(pthread_self(), &attributes) == 0 ? stack_bytes_in(attributes) : 0;
  }();
  return bytes;
}

SpareStack::SpareStack(std::size_t bytes)
    : bytes_(bytes + stack_guard_bytes),
      memory_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK,
                   -1, 0)) {
  if (memory_ == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  mprotect(memory_, stack_guard_bytes, PROT_NONE);
}

SpareStack::~SpareStack() { munmap(memory_, bytes_); }

void SpareStack::call(FunctionRef<void()> function) {
  // `makecontext` passes no pointers.
  thread_local const FunctionRef<void()>* current = nullptr;
  current = &function;
  ucontext_t caller{};
  ucontext_t callee{};
  getcontext(&callee);
  callee.uc_stack.ss_sp = static_cast<std::byte*>(memory_) + stack_guard_bytes;
  callee.uc_stack.ss_size = bytes_ - stack_guard_bytes;
  callee.uc_link = &caller;
  makecontext(&callee, [] { (*current)(); }, 0);
  spare_stack_in_use = &callee.uc_stack;
  allow_code_if_needed();
  swapcontext(&caller, &callee);
  spare_stack_in_use = nullptr;
  current = nullptr;
}

void SpareStack::allow_code_if_needed() {
  const stack_t* const stack = spare_stack_in_use;
  if (stack != nullptr && dl_iterate_phdr(asks_for_code_on_stack, nullptr) != 0)
    mprotect(stack->ss_sp, stack->ss_size, PROT_READ | PROT_WRITE | PROT_EXEC);
}

}  // namespace weft::detail
