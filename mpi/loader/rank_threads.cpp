#include "mpi/loader/rank_threads.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <thread>
#include <utility>

#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

constexpr std::chrono::milliseconds pause_between_signals{1};
/// A thread that stays in a shared library for this long is waiting there, and is left alone.
constexpr int most_stop_signals = 200;
/// The main thread must stop, however long other threads keep it from its core.
constexpr std::chrono::seconds patience_for_main_thread{10};

std::chrono::nanoseconds cpu_time_of(pthread_t thread) {
  clockid_t clock{};
  timespec time{};
  if (pthread_getcpuclockid(thread, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

thread_local RankThreads::LiveThread* RankThreads::this_thread_ = nullptr;

// Valgrind keeps the last one.
int stop_signal() { return SIGRTMAX - 1; }

RankThreads::RankThreads() : main_id_(gettid()), past_cpu_time_(-cpu_time_of(pthread_self())) {}

bool RankThreads::is_main_thread() const { return gettid() == main_id_; }

std::chrono::nanoseconds RankThreads::cpu_time() {
  const std::scoped_lock lock(mutex_);
  std::chrono::nanoseconds total = past_cpu_time_;
  for (const LiveThread& thread : threads_) total += cpu_time_of(thread.handle);
  return total;
}

void RankThreads::enter_thread() {
  {
    const std::scoped_lock lock(mutex_);
    this_thread_ = &threads_.emplace_back();
  }
  if (is_stopping_) stop_this_thread();
}

void RankThreads::leave_thread() {
  const LiveThread* const leaving = std::exchange(this_thread_, nullptr);
  const std::scoped_lock lock(mutex_);
  past_cpu_time_ += cpu_time_of(pthread_self());
  threads_.remove_if([&](const LiveThread& thread) { return &thread == leaving; });
}

void RankThreads::add_key(pthread_key_t key) {
  const std::scoped_lock lock(mutex_);
  keys_.push_back(key);
}

void RankThreads::remove_key(pthread_key_t key) {
  const std::scoped_lock lock(mutex_);
  std::erase(keys_, key);
}

void RankThreads::forget_main_thread() {
  const std::scoped_lock lock(mutex_);
  for (const pthread_key_t key : keys_) pthread_setspecific(key, nullptr);
}

bool RankThreads::signal_running_threads() {
  const std::scoped_lock lock(mutex_);
  bool any = false;
  for (const LiveThread& thread : threads_) {
    if (&thread == this_thread_ || thread.has_stopped) continue;
    pthread_kill(thread.handle, stop_signal());
    any = true;
  }
  return any;
}

void RankThreads::stop_others(std::vector<const LoadedObject*> own_code) {
  own_code_ = std::move(own_code);
  is_stopping_ = true;
  const auto deadline = std::chrono::steady_clock::now() + patience_for_main_thread;
  for (int signals = 0; signal_running_threads(); ++signals) {
    const bool awaits_main = !is_main_thread() && !threads_.front().has_stopped;
    if (!awaits_main && signals >= most_stop_signals) return;
    if (awaits_main && std::chrono::steady_clock::now() > deadline)
      stop_job("called exit on one thread, while its main thread waited in a shared library");
    std::this_thread::sleep_for(pause_between_signals);
  }
}

bool RankThreads::may_stop_at(const void* code) const {
  return this_thread_ != nullptr && !this_thread_->has_stopped &&
         std::ranges::any_of(own_code_, [&](const auto* object) { return object->holds(code); });
}

void RankThreads::stop_this_thread() {
  // Another thread may have begun to exit, and not yet chosen the code.
  while (!is_stopping_) std::this_thread::sleep_for(pause_between_signals);
  if (this_thread_ != nullptr) this_thread_->has_stopped = true;
  if (is_main_thread()) return;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  for (;;) pause();
}

}  // namespace weft::detail
