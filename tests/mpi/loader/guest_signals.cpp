#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "tests/mpi/loader/guest.hpp"

namespace {

volatile std::sig_atomic_t signals_seen = 0;

void count_signal(int /*signal*/) { signals_seen = signals_seen + 1; }

void await_signals(int count) {
  while (signals_seen < count) usleep(1000);
}

void signals() {
  std::signal(SIGUSR1, my_rank() == 0 ? SIG_IGN : count_signal);
  std::signal(SIGALRM, count_signal);
  meet();
  std::raise(SIGUSR1);
  if (my_rank() == 1) kill(getpid(), SIGUSR1);
  meet();
  show("signals", int{signals_seen});
  const int before = signals_seen;
  const itimerval soon{{}, {0, 1000}};
  setitimer(ITIMER_REAL, &soon, nullptr);
  await_signals(before + 1);
  meet();
  show("alarms", signals_seen - before);
}

/// Every rank of rank 0's process must get what a child of it sends.
void outside_signal() {
  std::signal(SIGUSR2, count_signal);
  meet();
  if (my_rank() == 0) show("sent", std::system("kill -USR2 $PPID"));
  await_signals(1);
  show("received");
}

/// Rank 0 signals rank 1, a child signals rank 2, and rank 3 signals its own thread in two ways.
void aimed_signals() {
  const int before = signals_seen;
  std::signal(SIGUSR1, count_signal);
  std::signal(SIGRTMIN, count_signal);
  const pid_t own_id = getpid();
  pid_t second_id = own_id;
  meet();
  MPI_Bcast(&second_id, sizeof(pid_t), MPI_BYTE, 1, MPI_COMM_WORLD);
  if (my_rank() == 0) {
    kill(second_id, SIGUSR1);
  } else if (my_rank() == 2) {
    if (fork() == 0) _exit(getppid() == own_id && kill(getppid(), SIGUSR1) == 0 ? 0 : 1);
    int status = 0;
    wait(&status);
    show("child knew its parent", status);
    if (status != 0) std::raise(SIGUSR1);
  } else if (my_rank() == 3) {
    show("to a thread", tgkill(own_id, gettid(), SIGUSR1));
    pthread_sigqueue(pthread_self(), SIGRTMIN, {});
  }
  if (my_rank() != 0) await_signals(before + 1);
  meet();
  show("aimed signals", signals_seen - before);
}

/// A stack for signals is too small for a handler that writes a checkpoint.
void handler_stack() {
  static stack_t seen{};
  std::signal(SIGUSR1, [](int /*signal*/) { sigaltstack(nullptr, &seen); });
  std::raise(SIGUSR1);
  show("on a stack for signals", (seen.ss_flags & SS_ONSTACK) != 0);
}

/// An alarm ends rank 0's wait, although the others have gone back to the default action.
void timeout() {
  struct sigaction action{};
  action.sa_handler = count_signal;
  sigaction(SIGALRM, &action, nullptr);
  meet();
  if (my_rank() != 0) std::signal(SIGALRM, SIG_DFL);
  meet();
  if (my_rank() == 0) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) std::abort();
    const itimerval often{{0, 1000}, {0, 1000}};
    const itimerval never{};
    setitimer(ITIMER_REAL, &often, nullptr);
    char letter = 0;
    const bool is_interrupted = read(ends[0], &letter, 1) < 0 && errno == EINTR;
    setitimer(ITIMER_REAL, &never, nullptr);
    show("interrupted", is_interrupted);
  }
  meet();
}

/// Rank 1 exits with a timer running, and rank 2 with a blocked signal. Rank 0 lives on.
void signals_at_exit() {
  MPI_Finalize();
  if (my_rank() == 0) {
    for (int round = 0; round < 100; ++round) usleep(1000);
    show("has outlived the others");
  } else if (my_rank() == 1) {
    std::signal(SIGALRM, count_signal);
    timer_t timer{};
    const itimerspec often{{0, 1'000'000}, {0, 1'000'000}};
    timer_create(CLOCK_MONOTONIC, nullptr, &timer);
    timer_settime(timer, 0, &often, nullptr);
  } else {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    std::raise(SIGUSR1);
  }
  std::exit(0);
}

}  // namespace

Scenarios signal_scenarios() {
  return {{"signals", signals},
          {"outside-signal", outside_signal},
          {"aimed-signals", aimed_signals},
          {"handler-stack", handler_stack},
          {"timeout", timeout},
          {"signals-at-exit", signals_at_exit}};
}
