#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <list>
#include <mutex>
#include <vector>

#include "mpi/loader/loaded_object.hpp"

namespace weft::detail {

/// The signal that stops a rank's threads when it exits. A program cannot block it.
int stop_signal();

/// The threads of one rank. The one that constructs this is its main thread.
class RankThreads {
 public:
  RankThreads();

  [[nodiscard]] pid_t main_id() const { return main_id_; }
  [[nodiscard]] bool is_main_thread() const;
  /// Of all its threads, living or not, since it began.
  [[nodiscard]] std::chrono::nanoseconds cpu_time();

  void enter_thread();
  void leave_thread();

  /// A thread's keys are destroyed when it ends, but not those of a main thread, which Weft goes
  /// on using. So the rank's are listed, and `forget_main_thread` clears them.
  void add_key(pthread_key_t key);
  void remove_key(pthread_key_t key);
  void forget_main_thread();

  /// A process's threads die with it. A rank's are stopped for good instead, each when a signal
  /// finds it in the rank's `own_code`: elsewhere it may hold a lock that other ranks need.
  void stop_others(std::vector<const LoadedObject*> own_code);
  [[nodiscard]] bool is_stopping() const { return is_stopping_; }
  /// For the handler of that signal, which interrupted `code`.
  [[nodiscard]] bool may_stop_at(const void* code) const;
  /// Returns only on the main thread, once it may leave the program.
  void stop_this_thread();

 private:
  struct LiveThread {
    pthread_t handle = pthread_self();
    std::atomic<bool> has_stopped{false};
  };
  /// Gives whether any had yet to stop.
  bool signal_running_threads();

  static thread_local LiveThread* this_thread_;

  pid_t main_id_;
  std::mutex mutex_;               ///< Guards the next three.
  std::list<LiveThread> threads_;  ///< The main thread is first.
  std::chrono::nanoseconds past_cpu_time_;
  std::vector<pthread_key_t> keys_;
  std::vector<const LoadedObject*> own_code_;  ///< Published by `is_stopping_`.
  std::atomic<bool> is_stopping_{false};
};

}  // namespace weft::detail
