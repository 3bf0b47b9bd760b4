#pragma once

#include <ucontext.h>

#include <atomic>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "tests/model_checker/checked_heap.hpp"
#include "tests/model_checker/model_checker.hpp"

namespace weft::proof {

/// One atomic operation.
struct Step {
  enum class Kind : std::uint8_t { load, store, exchange, add, bit_and, compare_exchange };

  Kind kind;
  Site site;
  void* address;
  std::size_t bytes;
  std::memory_order order;
  std::uint64_t operand = 0;
  std::uint64_t expected = 0;
  std::memory_order failure_order = std::memory_order_relaxed;
};

/// Runs a program again and again, each time with the next sequence of choices.
///
/// Under the C++ model the schedule is fixed: a thread runs until it blocks. What is chosen is the
/// store that each operation reads, or else to block until there are newer ones. So executions that
/// differ only in their timing are run once.
class Explorer {
 public:
  /// Set while the program's own code runs, and null inside the checker.
  static inline thread_local Explorer* watching = nullptr;

  Explorer(const Program& program, Model model) : program_(program), model_(model) {}
  Verdict run();

  [[nodiscard]] Heap& heap() { return heap_; }
  void access(const void* address, std::size_t bytes, Access how);
  void release(void* block);
  /// Returns the value read.
  std::uint64_t perform(Step step);
  void futex_wait(std::uint32_t* word, std::uint32_t expected, bool timed);
  void futex_wake(std::uint32_t* word);

  void in_parallel(std::initializer_list<std::function<void()>> bodies);
  void begin_poll();
  [[noreturn]] void spin_for_ever();
  [[noreturn]] void fail(const char* violation);

 private:
  struct Store {
    std::uint64_t value;
    Clock released{};  ///< What an acquire of it learns.
    Clock seen_at{};   ///< When each thread first wrote or read it. Zero is never.
    int writer = main_thread;
    Site plain_site = nullptr;  ///< Null for a read-modify-write.
  };
  /// A location's stores, in modification order.
  using Stores = std::vector<Store>;
  /// A thread has seen this many of a location's stores.
  struct Seen {
    const Stores* stores = nullptr;
    std::size_t count = 0;

    [[nodiscard]] bool is_stale() const { return stores->size() > count; }
  };

  struct Thread {
    enum class State : std::uint8_t { ready, blocked, asleep, spinning, finished };

    State state = State::finished;
    const std::function<void()>* body = nullptr;
    Clock clock{};
    Seen awaited;
    std::vector<Seen> polled;
    bool sleep_is_timed = false;
    bool has_timed_out = false;

    [[nodiscard]] bool can_run() const {
      return state == State::ready || (state == State::blocked && awaited.is_stale());
    }
  };
  struct Fiber {
    ucontext_t context{};
    std::vector<std::byte> stack = std::vector<std::byte>(256 << 10);
  };
  struct Choice {
    std::size_t taken;
    std::size_t options;
  };

  // explorer.cpp
  static void enter_fiber();
  void start_fiber(int thread);
  void resume(int thread);
  void suspend();
  void execute();
  bool run_threads();
  bool settle();
  std::size_t choose(std::size_t options);
  bool backtrack();

  // atomics.cpp
  Stores& stores_at(const Step& step);
  std::size_t oldest_visible(const Stores& stores);
  std::size_t pick_store(const Stores& stores, const Step& step);
  void append(Stores& stores, const Step& step, std::uint64_t value);

  Thread& self() { return threads_.at(current_); }

  const Program& program_;
  Model model_;
  Verdict verdict_;
  std::vector<Choice> choices_;
  /// Plain stores to locations that have several writers, and so a choice of order.
  std::set<Site> contended_sites_;
  ucontext_t scheduler_{};
  std::array<Fiber, max_threads + 1> fibers_;

  // The present execution.
  Heap heap_;
  std::size_t choices_made_ = 0;
  std::map<const void*, Stores> locations_;
  std::array<Thread, max_threads> threads_;
  int current_ = main_thread;
  bool returned_ = false;
};

/// Leaves the program for the checker, for as long as it lives.
class Unwatched {
 public:
  Unwatched() : explorer_(std::exchange(Explorer::watching, nullptr)) {}
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
  ~Unwatched() { Explorer::watching = explorer_; }

  Explorer* operator->() const { return explorer_; }

 private:
  Explorer* explorer_;
};

}  // namespace weft::proof
