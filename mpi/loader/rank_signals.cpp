#include "mpi/loader/rank_signals.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <initializer_list>
#include <mutex>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_pipes.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

/// What the process did before any rank began: Weft and MPI report crashes.
std::array<struct sigaction, NSIG> process_actions{};
std::atomic<RankSignals*> newest_rank_signals{nullptr};
[[gnu::tls_model("initial-exec")]] thread_local bool is_thread_of_ended_rank = false;

/// Held while a rank changes an action. A handler may do that too, so signals wait meanwhile.
class ActionLock {
 public:
  ActionLock() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask_);
    mutex_.lock();
  }
  ~ActionLock() {
    mutex_.unlock();
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  static inline std::mutex mutex_;
  sigset_t mask_{};
};

bool is_among(int signal, std::initializer_list<int> signals) {
  return std::ranges::find(signals, signal) != signals.end();
}

bool is_fault(int signal) {
  return is_among(signal, {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS});
}

bool is_harmless(int signal) { return is_among(signal, {SIGCHLD, SIGURG, SIGWINCH, SIGCONT}); }

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

int install_handler(int signal, void (*handler)(int, siginfo_t*, void*), int flags) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | flags;
  return sigaction(signal, &action, nullptr);
}

bool is_for_this_thread(int signal, const siginfo_t& info) {
  if (info.si_code == SI_TKILL || info.si_code == SI_TIMER) return true;
  // This is `pthread_sigqueue`, since a rank cannot call `sigqueue`.
  if (info.si_code == SI_QUEUE) return info.si_pid == getpid();
  // The kernel sends these in the name of the process whose write failed.
  if (is_among(signal, {SIGPIPE, SIGXFSZ})) return info.si_pid == getpid();
  return info.si_code > 0 && is_fault(signal);
}

void call_handler(const struct sigaction& action, int signal, siginfo_t* info, void* context) {
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

void act_by_default(int signal, siginfo_t* info, void* context) {
  const struct sigaction& action = process_actions[signal];
  const bool ends_process = !is_harmless(signal);
  if (ends_process && !is_forked_process()) LineWriter::release_all_before_dying();
  if (has_handler(action)) {
    call_handler(action, signal, info, context);
  } else if (is_among(signal, {SIGTSTP, SIGTTIN, SIGTTOU})) {
    raise(SIGSTOP);
  } else if (ends_process) {
    // It is blocked until this handler returns.
    std::signal(signal, SIG_DFL);
    raise(signal);
  }
}

void stop_if_in_own_code(RankProgram& program, void* context) {
  const greg_t code = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (PipeList::is_held() || !program.threads.may_stop_at(reinterpret_cast<void*>(code))) return;
  program.threads.stop_this_thread();
  program.return_from_run();
}

}  // namespace

void RankSignals::begin() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (int signal = 1; signal < NSIG; ++signal)
      sigaction(signal, nullptr, &process_actions[signal]);
    // These end most jobs that do not end well, and held text must be written first.
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM, SIGINT}) {
      if (process_actions[signal].sa_handler != SIG_IGN)
        install_handler(signal, handle, common_flags(signal));
    }
    install_handler(stop_signal(), handle, SA_RESTART);
  });
  for (int signal = 1; signal < NSIG; ++signal) {
    if (process_actions[signal].sa_handler == SIG_IGN) actions_[signal].sa_handler = SIG_IGN;
  }
  pthread_sigmask(SIG_BLOCK, nullptr, &first_mask_);
  main_id_ = gettid();
  next_ = newest_rank_signals;
  while (!newest_rank_signals.compare_exchange_weak(next_, this)) {
  }
}

void RankSignals::end() {
  main_id_ = 0;
  is_thread_of_ended_rank = true;
  if (alarm_clock_) timer_delete(*alarm_clock_);
  {
    const std::scoped_lock lock(timers_mutex_);
    for (timer_t timer : timers_) own(timer_delete, "timer_delete")(timer);
  }
  // What the rank has left blocked would have ended with its process.
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  const timespec no_time{};
  while (sigtimedwait(&blocked, nullptr, &no_time) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &first_mask_, nullptr);
}

void RankSignals::ignore_in_kernel() const {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (actions_[signal].sa_handler == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void RankSignals::add_timer(timer_t timer) {
  const std::scoped_lock lock(timers_mutex_);
  timers_.push_back(timer);
}

void RankSignals::remove_timer(timer_t timer) {
  const std::scoped_lock lock(timers_mutex_);
  std::erase(timers_, timer);
}

int RankSignals::common_flags(int signal) {
  // Weft's stack for signals is small. It is there to report that the thread's own is full.
  int flags = SA_RESTART | (is_among(signal, {SIGSEGV, SIGBUS}) ? SA_ONSTACK : 0);
  for (const RankSignals* rank = newest_rank_signals; rank != nullptr; rank = rank->next_) {
    const struct sigaction& action = rank->actions_[signal];
    if (rank->main_id_ == 0 || !has_handler(action)) continue;
    flags |= action.sa_flags & SA_ONSTACK;
    if ((action.sa_flags & SA_RESTART) == 0) flags &= ~SA_RESTART;
  }
  return flags;
}

int RankSignals::set_action(int signal, const struct sigaction* action, struct sigaction* old) {
  if (signal < 1 || signal >= NSIG) return fail_with_errno(EINVAL);
  const struct sigaction before = actions_[signal];
  if (action != nullptr) {
    if (is_forked_process()) {
      if (sigaction(signal, action, nullptr) != 0) return fail_with_errno(errno);
      actions_[signal] = *action;
    } else {
      const ActionLock lock;
      actions_[signal] = *action;
      if ((has_handler(*action) || action->sa_handler != before.sa_handler) &&
          install_handler(signal, handle, common_flags(signal)) != 0) {
        actions_[signal] = before;
        return fail_with_errno(errno);
      }
    }
  }
  if (old != nullptr) *old = before;
  return 0;
}

sigevent RankSignals::timer_event(int signal) const {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = is_forked_process() ? getpid() : main_id_.load();
  return event;
}

timer_t RankSignals::alarm_clock() {
  if (!alarm_clock_) {
    sigevent event = timer_event(SIGALRM);
    if (timer_create(CLOCK_MONOTONIC, &event, &alarm_clock_.emplace()) != 0)
      stop_job("set an alarm, and the system has no timer left");
  }
  return *alarm_clock_;
}

bool RankSignals::forward_to_ranks(int signal) {
  bool is_changed = false;
  for (const RankSignals* rank = newest_rank_signals; rank != nullptr; rank = rank->next_)
    is_changed =
        is_changed || (rank->main_id_ != 0 && rank->actions_[signal].sa_handler != SIG_DFL);
  for (const RankSignals* rank = newest_rank_signals; is_changed && rank != nullptr;
       rank = rank->next_) {
    const pid_t id = rank->main_id_;
    const auto handler = rank->actions_[signal].sa_handler;
    const bool is_ignored = handler == SIG_IGN || (handler == SIG_DFL && is_harmless(signal));
    if (id != 0 && !is_ignored) tgkill(getpid(), id, signal);
  }
  return is_changed;
}

bool RankSignals::act(int signal, siginfo_t* info, void* context) {
  const struct sigaction action = actions_[signal];
  if (action.sa_handler == SIG_DFL) return false;
  // A fault cannot be ignored: it would come again for ever.
  if (action.sa_handler == SIG_IGN) return info->si_code <= 0 || !is_for_this_thread(signal, *info);
  if ((action.sa_flags & SA_RESETHAND) != 0) actions_[signal].sa_handler = SIG_DFL;
  if ((action.sa_flags & SA_NODEFER) != 0)
    pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);
  call_handler(action, signal, info, context);
  return true;
}

void RankSignals::handle(int signal, siginfo_t* info, void* context) {
  const int saved = errno;
  RankProgram* const program = RankProgram::current();
  bool is_handled = true;
  if (signal == stop_signal() && (program == nullptr || program->threads.is_stopping())) {
    if (program != nullptr) stop_if_in_own_code(*program, context);
  } else if (is_thread_of_ended_rank && info->si_code == SI_TKILL) {
    // It was meant for the rank, unless Weft is reporting a crash.
    is_handled = signal != SIGABRT && !is_fault(signal);
  } else if (is_forked_process() || is_for_this_thread(signal, *info)) {
    is_handled = program != nullptr && program->signals.act(signal, info, context);
  } else {
    is_handled = forward_to_ranks(signal);
  }
  if (!is_handled) act_by_default(signal, info, context);
  errno = saved;
}

}  // namespace weft::detail
