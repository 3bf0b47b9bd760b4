#include "lib/team/workers.hpp"

#include <fmt/format.h>

#include <cstring>
#include <exception>

#include "lib/inspect/crash_report.hpp"
#include "lib/inspect/observer.hpp"
#include "lib/inspect/uncaught.hpp"
#include "lib/job/binding.hpp"
#include "lib/team/live_teams.hpp"
#include "lib/team/rank.hpp"
#include "lib/team/stack_end.hpp"

namespace weft::detail {
namespace {

/// Spins first, as the next time step is usually near.
template <class T>
T wait_for_change(const std::atomic<T>& value, T old, bool oversubscribed) {
  for (int spins = oversubscribed ? 0 : 2048;
       spins > 0 && value.load(std::memory_order_relaxed) == old; --spins) {
    relax();
  }
  value.wait(old, std::memory_order_acquire);
  return value.load(std::memory_order_acquire);
}

}  // namespace

Workers::Workers(Process& process)
    : process_(process),
      round_(static_cast<std::uint32_t>(process.settings().counter_start)),
      first_rank_stack_bytes_(
          first_rank_stack_bytes(process.settings().stack_bytes, process.threads())) {
  const std::size_t stack_bytes =
      thread_stack_bytes(process.settings().stack_bytes, process.threads());
  threads_.reserve(process.threads() - 1);
  for (int thread = 1; thread < process.threads(); ++thread)
    start_thread(ThreadIndex{thread}, stack_bytes);
}

void Workers::start_thread(ThreadIndex index, std::size_t stack_bytes) {
  Thread& thread = threads_.emplace_back(Thread{this, index, {}});
  const auto main = [](void* argument) -> void* {
    const Thread& self = *static_cast<Thread*>(argument);
    self.workers->serve(self.index);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setguardsize(&attributes, stack_guard_bytes);
  const int error = pthread_create(&thread.handle, &attributes, main, &thread);
  pthread_attr_destroy(&attributes);
  if (error == 0) return;
  process_.fail(fmt::format("process {} cannot start thread {} of {}, with a stack of {} MiB: {}",
                            number(process_.id()), number(index), process_.threads(),
                            stack_bytes >> 20, std::strerror(error)));
}

Workers::~Workers() {
  body_ = nullptr;
  start_round();
  for (const Thread& thread : threads_) pthread_join(thread.handle, nullptr);
}

void Workers::start_round() {
  round_.fetch_add(1, std::memory_order_release);
  round_.notify_all();
}

int Workers::run(Body body) {
  catch_uncaught_exceptions();
  const BindingScope binding(process_.binding(ThreadIndex{0}));
  body_ = &body;
  callers_mode_ = FloatingPointMode();
  running_.store(static_cast<int>(threads_.size()), std::memory_order_relaxed);
  start_round();
  run_first_rank();
  for (int running = running_.load(std::memory_order_acquire); running != 0;) {
    running = wait_for_change(running_, running, process_.oversubscribed());
  }
  return first_failure_.exchange(0, std::memory_order_relaxed);
}

void Workers::run_first_rank() {
  Rank& rank = process_.rank(ThreadIndex{0});
  const std::size_t wanted = first_rank_stack_bytes_;
  if (wanted == 0 || wanted <= own_stack_bytes()) return run_rank(rank);
  try {
    if (!spare_stack_) spare_stack_.emplace(thread_stack_bytes(wanted, process_.threads()));
  } catch (const std::exception& error) {
    rank.fail(fmt::format("it cannot get a stack of {} MiB: {}", wanted >> 20, error.what()));
  }
  const auto run_it = [&] { run_rank(rank); };
  spare_stack_->call(&run_it);
}

void Workers::serve(ThreadIndex thread) {
  const BindingScope binding(process_.binding(thread));
  Rank& rank = process_.rank(thread);
  // Thread 0 keeps its name, which `ps` and `pkill` take for the program's.
  pthread_setname_np(pthread_self(), fmt::format("rank {}", number(rank.world_rank())).c_str());
  for (auto round = static_cast<std::uint32_t>(process_.settings().counter_start);;) {
    round = wait_for_change(round_, round, process_.oversubscribed());
    if (body_ == nullptr) return;
    try {
      rank.enter("run");
    } catch (...) {
      rank.fail_with_current_exception();
    }
    callers_mode_.apply();
    run_rank(rank);
    rank.leave();
    if (running_.fetch_sub(1, std::memory_order_release) == 1) running_.notify_one();
  }
}

void Workers::run_rank(Rank& rank) {
  try {
    watch_for_exit();
    report_crashes();
    rank.watchdog().note_run_started();
    if (const int code = call_at_stack_end(body_->call, body_->state, rank.world()); code != 0) {
      int none = 0;
      first_failure_.compare_exchange_strong(none, code, std::memory_order_relaxed);
    }
    if (Observer* observer = rank.observer()) observer->pause();
    rank.watchdog().note_returned();
    process_.finish_run(rank);
    rank.watchdog().note_run_finished();
  } catch (...) {
    rank.fail_with_current_exception();
  }
}

}  // namespace weft::detail
