// The search and the threads of `Explorer`.

#include "tests/model_checker/explorer.hpp"

#include <cxxabi.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

namespace weft::proof {
namespace {

/// For the entry of a fiber, which takes no pointer.
Explorer* running_explorer = nullptr;

}  // namespace

Verdict Explorer::run() {
  running_explorer = this;
  for (Fiber& fiber : fibers_) getcontext(&fiber.context);
  while (true) {
    const std::size_t contended = contended_sites_.size();
    execute();
    if (!verdict_.violation.empty()) return verdict_;
    if (contended_sites_.size() > contended) {
      // There are choices that the search has passed without knowing.
      choices_.clear();
      verdict_.executions = 0;
    } else if (!backtrack()) {
      return verdict_;
    }
  }
}

// An execution that is given up is not unwound. All that it owns is in the heap.
void Explorer::execute() {
  heap_.clear();
  locations_.clear();
  threads_ = {};
  choices_made_ = 0;
  returned_ = false;
  start_fiber(main_thread);
  resume(main_thread);
  if (!returned_ && run_threads()) resume(main_thread);
  if (!returned_) return;
  ++verdict_.executions;
  if (heap_.live_blocks() > 0) verdict_.violation = "leak";
}

/// Returns whether all have finished.
bool Explorer::run_threads() {
  while (verdict_.violation.empty()) {
    std::array<int, max_threads> runnable{};
    std::size_t count = 0;
    for (int thread = 0; thread < max_threads; ++thread) {
      const Thread& state = threads_[thread];
      // It would poll again, which another execution covers.
      if (state.state == Thread::State::spinning &&
          std::ranges::any_of(state.polled, &Seen::is_stale)) {
        return false;
      }
      if (state.can_run()) runnable[count++] = thread;
    }
    if (count > 0) {
      const int next = runnable[model_.sequential ? choose(count) : 0];
      threads_[next].state = Thread::State::ready;
      resume(next);
    } else if (std::ranges::count(threads_, Thread::State::finished, &Thread::state) ==
               max_threads) {
      return true;
    } else if (!settle()) {
      return false;
    }
  }
  return false;
}

/// No thread can run. Returns whether time alone changes that.
bool Explorer::settle() {
  // A thread has chosen a store that never came, so this is no execution of the program.
  if (std::ranges::count(threads_, Thread::State::blocked, &Thread::state) > 0) return false;
  for (Thread& thread : threads_) {
    if (thread.state != Thread::State::asleep || !thread.sleep_is_timed || thread.has_timed_out)
      continue;
    thread.state = Thread::State::ready;
    thread.has_timed_out = true;
    return true;
  }
  verdict_.violation = "hang";
  return false;
}

std::size_t Explorer::choose(std::size_t options) {
  if (options == 1) return 0;
  if (choices_made_ == choices_.size()) choices_.push_back({0, options});
  return choices_[choices_made_++].taken;
}

bool Explorer::backtrack() {
  while (!choices_.empty() && ++choices_.back().taken == choices_.back().options) {
    choices_.pop_back();
  }
  return !choices_.empty();
}

void Explorer::enter_fiber() {
  Explorer& explorer = *running_explorer;
  const bool is_main = explorer.current_ == main_thread;
  const Program& body = is_main ? explorer.program_ : *explorer.self().body;
  watching = &explorer;
  body();
  watching = nullptr;
  if (is_main) {
    explorer.returned_ = true;
  } else {
    explorer.self().state = Thread::State::finished;
  }
}

void Explorer::start_fiber(int thread) {
  Fiber& fiber = fibers_.at(thread + 1);
  fiber.context.uc_stack.ss_sp = fiber.stack.data();
  fiber.context.uc_stack.ss_size = fiber.stack.size();
  fiber.context.uc_link = &scheduler_;
  makecontext(&fiber.context, enter_fiber, 0);
}

void Explorer::resume(int thread) {
  current_ = thread;
  swapcontext(&scheduler_, &fibers_[thread + 1].context);
}

void Explorer::suspend() { swapcontext(&fibers_[current_ + 1].context, &scheduler_); }

void Explorer::in_parallel(std::initializer_list<std::function<void()>> bodies) {
  int index = 0;
  for (const std::function<void()>& body : bodies) {
    Thread& thread = threads_.at(index);
    thread.state = Thread::State::ready;
    thread.body = &body;
    thread.clock[index] = 1;
    start_fiber(index++);
  }
  suspend();
}

void Explorer::begin_poll() {
  if (current_ != main_thread) self().polled.clear();
}

void Explorer::spin_for_ever() {
  if (current_ == main_thread) fail("hang");
  self().state = Thread::State::spinning;
  suspend();
  std::abort();
}

void Explorer::fail(const char* violation) {
  verdict_.violation = violation;
  suspend();
  std::abort();
}

void Explorer::access(const void* address, std::size_t bytes, Access how) {
  const Clock clock = current_ == main_thread ? Clock{} : self().clock;
  if (const char* violation = heap_.access(address, bytes, how, current_, clock)) fail(violation);
}

void Explorer::release(void* block) {
  const Clock clock = current_ == main_thread ? Clock{} : self().clock;
  if (const char* violation = heap_.release(block, current_, clock)) fail(violation);
}

Verdict explore(const Program& program, Model model) { return Explorer(program, model).run(); }

std::string function_at(Site site) {
  Dl_info symbol{};
  if (dladdr(site, &symbol) == 0 || symbol.dli_sname == nullptr) return "a local function";
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.dli_sname, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol.dli_sname;
}

void in_parallel(std::initializer_list<std::function<void()>> bodies) {
  Unwatched()->in_parallel(bodies);
}

void require(bool holds, const char* violation) {
  if (!holds) Unwatched()->fail(violation);
}

void spin_until(const std::function<bool()>& poll) {
  Unwatched()->begin_poll();
  if (!poll()) Unwatched()->spin_for_ever();
}

int allocations() { return Unwatched()->heap().allocations(); }

}  // namespace weft::proof
