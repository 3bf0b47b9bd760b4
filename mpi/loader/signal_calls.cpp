// The calls that set a signal's action, send one to a rank, or set a timer.

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/replacements.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

int set_signal_action(int signal, const struct sigaction* action, struct sigaction* old) {
  return RankProgram::calling("sigaction").signals.set_action(signal, action, old);
}

template <unsigned flags>
sighandler_t set_signal_handler(int signal, sighandler_t handler) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  struct sigaction old{};
  return set_signal_action(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

template <FunctionName name>
Replacement never_blocking_stop() {
  return {name.text(), +[](int how, const sigset_t* wanted, sigset_t* old) {
            sigset_t set{};
            if (wanted != nullptr) sigdelset(&(set = *wanted), stop_signal());
            return call_own(name.text(), how, wanted != nullptr ? &set : nullptr, old);
          }};
}

/// It allocates nothing, since a signal's handler may call `kill`.
bool runs_weft_exec(pid_t id) {
  std::array<char, 32> link{};
  fmt::format_to_n(link.data(), link.size() - 1, "/proc/{}/exe", id);
  struct stat theirs{};
  struct stat ours{};
  return stat(link.data(), &theirs) == 0 && stat("/proc/self/exe", &ours) == 0 &&
         theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

/// A rank's id is that of its main thread, and `kill` would signal that thread's whole process.
int send_signal(pid_t to, int signal) {
  if (!runs_weft_exec(to)) return own(kill, "kill")(to, signal);
  return syscall(SYS_tkill, to, signal) == 0 ? 0 : fail_with_errno(errno);
}

int send_to_thread(pid_t process, pid_t thread, int signal) {
  const RankProgram* const program = RankProgram::current();
  if (program != nullptr && !is_forked_process() && process == program->threads.main_id())
    process = getpid();
  return own(tgkill, "tgkill")(process, thread, signal);
}

int create_timer(clockid_t clock, sigevent* wanted, timer_t* timer) {
  if (clock == CLOCK_PROCESS_CPUTIME_ID && !is_forked_process())
    stop_job("called timer_create for CPU time, which would count every rank of its process");
  RankSignals& signals = RankProgram::calling("timer_create").signals;
  sigevent event = signals.timer_event(wanted != nullptr ? wanted->sigev_signo : SIGALRM);
  if (wanted != nullptr) event.sigev_value = wanted->sigev_value;
  if (wanted != nullptr && wanted->sigev_notify != SIGEV_SIGNAL) event = *wanted;
  if (own(timer_create, "timer_create")(clock, &event, timer) != 0) return -1;
  signals.add_timer(*timer);
  return 0;
}

int delete_timer(timer_t timer) {
  RankProgram::calling("timer_delete").signals.remove_timer(timer);
  return own(timer_delete, "timer_delete")(timer);
}

itimerval in_microseconds(const itimerspec& time) {
  return {{time.it_interval.tv_sec, time.it_interval.tv_nsec / 1000},
          {time.it_value.tv_sec, time.it_value.tv_nsec / 1000}};
}

int read_interval_timer(int which, itimerval* left) {
  if (is_forked_process() || which != ITIMER_REAL) return own(getitimer, "getitimer")(which, left);
  itimerspec time{};
  timer_gettime(RankProgram::calling("getitimer").signals.alarm_clock(), &time);
  *left = in_microseconds(time);
  return 0;
}

int set_interval_timer(int which, const itimerval* wanted, itimerval* old) {
  if (is_forked_process()) return own(setitimer, "setitimer")(which, wanted, old);
  if (which != ITIMER_REAL)
    stop_job("called setitimer for CPU time, which would count every rank of its process");
  const itimerval value = wanted != nullptr ? *wanted : itimerval{};
  const itimerspec time{{value.it_interval.tv_sec, value.it_interval.tv_usec * 1000},
                        {value.it_value.tv_sec, value.it_value.tv_usec * 1000}};
  itimerspec before{};
  if (timer_settime(RankProgram::calling("setitimer").signals.alarm_clock(), 0, &time, &before) !=
      0)
    return fail_with_errno(errno);
  if (old != nullptr) *old = in_microseconds(before);
  return 0;
}

unsigned set_alarm(unsigned seconds) {
  const itimerval wanted{{}, {seconds, 0}};
  itimerval old{};
  set_interval_timer(ITIMER_REAL, &wanted, &old);
  // As in the kernel: to the nearest second, but an alarm that was set never gives zero.
  const timeval left = old.it_value;
  return left.tv_sec + (left.tv_usec >= (left.tv_sec == 0 ? 1 : 500'000) ? 1 : 0);
}

useconds_t set_short_alarm(useconds_t first, useconds_t interval) {
  const itimerval wanted{{0, interval}, {0, first}};
  itimerval old{};
  if (set_interval_timer(ITIMER_REAL, &wanted, &old) != 0) return -1;
  return old.it_value.tv_sec * 1'000'000 + old.it_value.tv_usec;
}

}  // namespace

std::vector<Replacement> signal_replacements() {
  return {{"sigaction", set_signal_action},
          {"__sigaction", set_signal_action},
          {"signal", set_signal_handler<SA_RESTART>},
          {"bsd_signal", set_signal_handler<SA_RESTART>},
          {"ssignal", set_signal_handler<SA_RESTART>},
          // This is `signal` in strict ISO C.
          {"__sysv_signal", set_signal_handler < SA_RESETHAND | SA_NODEFER > },
          {"sysv_signal", set_signal_handler < SA_RESETHAND | SA_NODEFER > },
          never_blocking_stop<"sigprocmask">(),
          never_blocking_stop<"pthread_sigmask">(),
          {"kill", send_signal},
          {"tgkill", send_to_thread},
          {"timer_create", create_timer},
          {"timer_delete", delete_timer},
          {"getitimer", read_interval_timer},
          {"setitimer", set_interval_timer},
          {"alarm", set_alarm},
          {"ualarm", set_short_alarm}};
}

}  // namespace weft::detail
