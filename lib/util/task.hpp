#pragma once

#include <algorithm>
#include <coroutine>
#include <cstddef>
#include <utility>

#include "lib/util/list.hpp"
#include "lib/util/pool.hpp"

namespace weft::detail {

/// A suspended task, and the condition that it waits for.
struct Waiter : Link<> {
  bool (*ready)(Waiter&) = nullptr;
  std::coroutine_handle<> task;
};

/// Suspended tasks that are checked together.
struct TaskGroup : Link<> {
  List<Waiter> waiters;
  std::size_t size = 0;
};

/// Resumes one rank's tasks, inside that rank's calls.
///
/// A task is not told when its condition holds, so the scheduler polls each condition. Work that
/// may be pending in great numbers is kept in groups, to bound the cost of a pass. A pass checks
/// the tasks that are in no group, the group that the rank waits for, the group after the last that
/// ended, and a few others in rotation.
class Scheduler {
 public:
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  [[nodiscard]] Pool& pool() { return pool_; }
  /// The number of suspended tasks, with each group counted as one.
  [[nodiscard]] std::size_t waiting_tasks() const { return ungrouped_.size + group_count_; }

  /// The tasks that start while this lives, and those that they start, are in a new group, which
  /// lasts until the last of them ends.
  class NewGroup {
   public:
    explicit NewGroup(Scheduler& scheduler);
    NewGroup(const NewGroup&) = delete;
    NewGroup& operator=(const NewGroup&) = delete;
    ~NewGroup();

    [[nodiscard]] TaskGroup* get() const { return scheduler_.joined_; }

   private:
    Scheduler& scheduler_;
    TaskGroup* outer_;
  };
  /// Every pass checks this group, until it ends or another is attended to.
  void attend_to(TaskGroup& group) { attended_ = &group; }
  void check_every_group_next() { checks_every_group_ = true; }

  /// `co_await until(condition)` continues once it has returned true, and does not call it again.
  template <class Condition>
  [[nodiscard]] auto until(Condition condition) {
    struct Awaiter : Waiter {
      Awaiter(Scheduler& owner, Condition wanted) : scheduler(owner), holds(wanted) {}
      bool await_ready() { return holds(); }
      void await_suspend(std::coroutine_handle<> suspended) {
        ready = [](Waiter& self) -> bool { return static_cast<Awaiter&>(self).holds(); };
        task = suspended;
        scheduler.joined_->waiters.push_back(*this);
        ++scheduler.joined_->size;
      }
      void await_resume() const noexcept {}

      Scheduler& scheduler;
      Condition holds;
    };
    return Awaiter(*this, condition);
  }

  /// `co_await next_pass()` continues when the task is next checked.
  [[nodiscard]] auto next_pass() {
    return until([asked = false]() mutable { return std::exchange(asked, true); });
  }

  /// Reports the exception being handled and ends the job. Other ranks depend on a task, so no
  /// caller could recover from its failure.
  [[noreturn]] virtual void fail_with_current_exception() noexcept = 0;

 protected:
  Scheduler() = default;
  ~Scheduler() = default;

  /// Checks up to `limit` of the tasks that are in no group, in rotation, and some of the groups.
  /// Returns whether any task ran.
  [[gnu::noinline]] bool resume_ready(std::size_t limit);

 private:
  static bool resume_in(TaskGroup& group, std::size_t limit);
  [[gnu::noinline]] bool resume_groups();
  bool resume_group(TaskGroup& group);
  void end_group(TaskGroup& group);

  Pool pool_;
  TaskGroup ungrouped_;
  std::size_t group_count_ = 0;
  TaskGroup* joined_ = &ungrouped_;  ///< Where a task that suspends now waits.
  List<TaskGroup> groups_;
  TaskGroup* attended_ = nullptr;
  TaskGroup* after_last_ended_ = nullptr;
  bool checks_every_group_ = false;
};

/// Resumable work of one rank. A task runs at once, up to its first wait, so two that are started
/// one after the other overlap. Await it, poll `done`, or `detach` it.
///
/// The first parameter of a task, which for a member function is the object, is a `Scheduler` or
/// returns one from `endpoint()`. The task's frame comes from that scheduler's pool.
class [[nodiscard]] Task {
 public:
  struct promise_type;

  /// A finished task.
  Task() = default;
  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Task() {
    if (frame_) frame_.destroy();
  }

  [[nodiscard]] bool done() const { return !frame_ || frame_.done(); }
  /// Lets it run on without an owner.
  void detach() &&;

  struct Awaiter {
    [[nodiscard]] bool await_ready() const { return task->done(); }
    void await_suspend(std::coroutine_handle<> parent) const;
    void await_resume() const noexcept {}

    const Task* task;
  };
  Awaiter operator co_await() const { return {this}; }

 private:
  explicit Task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

struct Task::promise_type {
  struct Owner {
    template <class T>
    Owner(T& first) {
      if constexpr (std::is_base_of_v<Scheduler, T>) {
        scheduler = &first;
      } else {
        scheduler = &first.endpoint();
      }
    }
    Scheduler* scheduler;
  };
  // Swallows one of a task's other parameters in `operator new`. A parameter pack would be simpler,
  // but g++ then warns that `new` and `delete` do not match.
  struct Any {
    Any() = default;
    template <class T>
    Any(const T& /*ignored*/) {}
  };

  template <class First, class... Rest>
  explicit promise_type(First& first, const Rest&... /*rest*/)
      : scheduler(Owner(first).scheduler) {}

  // The frame is followed by the address of its pool.
  static void* operator new(std::size_t bytes, Owner owner, Any = {}, Any = {}, Any = {}, Any = {},
                            Any = {}, Any = {}, Any = {}) {
    Pool* pool = &owner.scheduler->pool();
    void* frame = pool->allocate(bytes + sizeof(void*));
    std::memcpy(static_cast<std::byte*>(frame) + bytes, static_cast<void*>(&pool), sizeof(void*));
    return frame;
  }
  // NOLINTNEXTLINE(misc-new-delete-overloads): a frame from any `operator new` comes back here.
  static void operator delete(void* frame, std::size_t bytes) {
    static_cast<Pool*>(read_unaligned<void*>(static_cast<std::byte*>(frame) + bytes))
        ->free(frame, bytes + sizeof(void*));
  }

  struct Finish {
    [[nodiscard]] bool await_ready() const noexcept { return detached; }
    [[nodiscard]] std::coroutine_handle<> await_suspend(
        std::coroutine_handle<> /*self*/) const noexcept {
      return parent ? parent : std::noop_coroutine();
    }
    void await_resume() const noexcept {}

    std::coroutine_handle<> parent;
    bool detached;
  };

  Task get_return_object() {
    return Task(std::coroutine_handle<promise_type>::from_promise(*this));
  }
  [[nodiscard]] std::suspend_never initial_suspend() const noexcept { return {}; }
  [[nodiscard]] Finish final_suspend() const noexcept { return {parent, detached}; }
  void return_void() const {}
  void unhandled_exception() const noexcept { scheduler->fail_with_current_exception(); }

  Scheduler* scheduler;
  std::coroutine_handle<> parent;
  bool detached = false;
};

inline void Task::Awaiter::await_suspend(std::coroutine_handle<> parent) const {
  task->frame_.promise().parent = parent;
}

inline void Task::detach() && {
  if (!done()) std::exchange(frame_, nullptr).promise().detached = true;
}

}  // namespace weft::detail
