#include "mpi/loader/rank_signals.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <initializer_list>
#include <mutex>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

/// What the process did before any rank began: Weft and MPI report crashes.
std::array<struct sigaction, NSIG> process_actions{};
std::atomic<RankSignals*> newest_rank_signals{nullptr};

bool is_among(int signal, std::initializer_list<int> signals) {
  return std::ranges::find(signals, signal) != signals.end();
}

int install_handler(int signal, void (*handler)(int, siginfo_t*, void*), int flags) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | flags;
  return sigaction(signal, &action, nullptr);
}

bool is_for_this_thread(int signal, const siginfo_t& info) {
  if (info.si_code == SI_TKILL || info.si_code == SI_TIMER) return true;
  // The kernel sends these in the name of the process whose write failed.
  if (is_among(signal, {SIGPIPE, SIGXFSZ})) return info.si_pid == getpid();
  return info.si_code > 0 && is_among(signal, {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS});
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
  const bool ends_process = !is_among(signal, {SIGCHLD, SIGURG, SIGWINCH, SIGCONT});
  if (ends_process && !is_forked_process()) LineWriter::release_all_before_dying();
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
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
  if (!program.threads.may_stop_at(reinterpret_cast<void*>(code))) return;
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
        install_handler(signal, handle, SA_RESTART);
    }
    install_handler(stop_signal(), handle, SA_RESTART);
  });
  for (int signal = 1; signal < NSIG; ++signal) {
    if (process_actions[signal].sa_handler == SIG_IGN) actions_[signal].sa_handler = SIG_IGN;
  }
  main_id_ = gettid();
  next_ = newest_rank_signals;
  while (!newest_rank_signals.compare_exchange_weak(next_, this)) {
  }
}

void RankSignals::end() {
  main_id_ = 0;
  if (alarm_clock_) timer_delete(*alarm_clock_);
}

int RankSignals::set_action(int signal, const struct sigaction* action, struct sigaction* old) {
  if (signal < 1 || signal >= NSIG) return fail_with_errno(EINVAL);
  const struct sigaction before = actions_[signal];
  if (action != nullptr) {
    const bool has_handler = action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
    int result = 0;
    if (is_forked_process()) {
      result = sigaction(signal, action, nullptr);
    } else if (has_handler || action->sa_handler != before.sa_handler) {
      result =
          install_handler(signal, handle, has_handler ? action->sa_flags & SA_RESTART : SA_RESTART);
    }
    if (result != 0) return fail_with_errno(errno);
    actions_[signal] = *action;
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
    if (id != 0 && rank->actions_[signal].sa_handler != SIG_IGN) tgkill(getpid(), id, signal);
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
  } else if (is_forked_process() || is_for_this_thread(signal, *info)) {
    is_handled = program != nullptr && program->signals.act(signal, info, context);
  } else {
    is_handled = forward_to_ranks(signal);
  }
  if (!is_handled) act_by_default(signal, info, context);
  errno = saved;
}

}  // namespace weft::detail
