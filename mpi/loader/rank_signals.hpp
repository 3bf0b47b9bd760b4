#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <mutex>
#include <optional>
#include <vector>

namespace weft::detail {

/// A rank's signal handlers, and its alarm clock.
///
/// The process has one handler, which finds the rank. A fault, or a signal sent to one thread, goes
/// to that thread's rank. A signal sent to the process goes to every rank, as `mpirun` would send
/// it to every process.
class RankSignals {
 public:
  /// Both are called on the rank's main thread.
  void begin();
  void end();
  /// In a forked child. A new program then inherits the signals that the rank ignores.
  void ignore_in_kernel() const;

  /// `sigaction`, with the program's `errno`.
  int set_action(int signal, const struct sigaction* action, struct sigaction* old);
  /// What `alarm` and `setitimer` set. It signals the main thread.
  timer_t alarm_clock();
  /// The rank's timers are listed, so that they end with it.
  void add_timer(timer_t timer);
  void remove_timer(timer_t timer);
  /// What makes a timer send `signal` to the rank.
  [[nodiscard]] sigevent timer_event(int signal) const;

 private:
  static void handle(int signal, siginfo_t* info, void* context);
  /// The flags that the process's handler needs for the running ranks' handlers.
  static int common_flags(int signal);
  /// Gives false if no rank has changed the signal's action.
  static bool forward_to_ranks(int signal);
  /// Gives false if the action is the default one.
  bool act(int signal, siginfo_t* info, void* context);

  std::array<struct sigaction, NSIG> actions_{};
  std::atomic<pid_t> main_id_{0};  ///< Zero unless the rank is running.
  RankSignals* next_ = nullptr;    ///< In the list of all that have begun.
  std::optional<timer_t> alarm_clock_;
  sigset_t first_mask_{};
  std::mutex timers_mutex_;
  std::vector<timer_t> timers_;
};

}  // namespace weft::detail
