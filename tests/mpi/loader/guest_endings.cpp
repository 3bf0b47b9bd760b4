#include <err.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "tests/mpi/loader/guest.hpp"

namespace {

struct Farewell {
  ~Farewell() { show("destroyed", name, ++count); }

  static inline int count = 0;
  const char* name;
};

/// Each rank ends in its own way. The last one waits for the others' files, so it outlives them.
void exits() {
  static const Farewell global{"static"};
  thread_local const Farewell local{"thread_local"};
  std::atexit([] { show("atexit", ++Farewell::count); });
  std::at_quick_exit([] { show("at_quick_exit"); });
  pthread_key_t key{};
  pthread_key_create(&key, [](void* /*value*/) { show("a main thread's key was destroyed"); });
  pthread_setspecific(key, &key);
  std::FILE* const unclosed = std::fopen(("output" + std::to_string(my_rank())).c_str(), "w");
  std::fputs("flushed by exit\n", unclosed);
  MPI_Finalize();
  switch (my_rank()) {
    case 0:
      _exit(0);
    case 1:
      std::quick_exit(0);
    case 2:
      errx(0, "the C library calls exit itself");
    case 3:
      std::exit(0);
    default:
      while (std::ifstream("output3").peek() == EOF) usleep(1000);
      std::exit(0);
  }
}

/// Rank 0 exits on its second thread. Rank 1 leaves one running, which must not outlive it.
void threads_at_exit() {
  // Opening a pipe waits for its other end, and reading it ends when rank 1 has.
  if (my_rank() == 1) mkfifo("pipe", 0600);
  meet();
  MPI_Finalize();
  if (my_rank() == 0) std::thread([] { std::exit(0); }).join();
  if (my_rank() == 1) {
    std::thread([] {
      while (access("rank 1 has ended", F_OK) != 0) usleep(1000);
      std::ofstream("output1") << "a thread has outlived its rank\n";
    }).detach();
    if (std::freopen("pipe", "w", stderr) == nullptr) std::abort();
  } else if (my_rank() == 2) {
    std::ifstream("pipe").peek();
    std::ofstream("rank 1 has ended") << '\n';
    usleep(50'000);
    show("has outlived rank 1");
  }
  std::exit(0);
}

/// The last words have no end of line.
template <void (*fail)()>
void in_rank_one() {
  if (my_rank() == 1) {
    std::fputs("last words", stderr);
    fail();
  }
  meet();
}

void fail_early() { std::exit(3); }
void skip_finalize() { std::exit(0); }
void abort_job() { MPI_Abort(MPI_COMM_WORLD, 5); }
void crash() { std::raise(SIGSEGV); }
void replace_process() { execlp("true", "true", nullptr); }
void choose_descriptor() { dup2(STDOUT_FILENO, 900); }
void queue_signal() { sigqueue(getpid(), SIGURG, {}); }
void become_daemon() { show("daemon", daemon(1, 1)); }

void open_port() {
  std::array<char, MPI_MAX_PORT_NAME> name{};
  MPI_Open_port(MPI_INFO_NULL, name.data());
}

void fail_late() {
  MPI_Finalize();
  show("finalized");
  std::exit(my_rank() == 1 ? 4 : 0);
}

}  // namespace

Scenarios ending_scenarios() {
  return {{"exits", exits},
          {"threads-at-exit", threads_at_exit},
          {"fail-late", fail_late},
          {"fail-early", in_rank_one<fail_early>},
          {"skip-finalize", in_rank_one<skip_finalize>},
          {"abort", in_rank_one<abort_job>},
          {"crash", in_rank_one<crash>},
          {"exec", in_rank_one<replace_process>},
          {"sigqueue", in_rank_one<queue_signal>},
          {"daemon", in_rank_one<become_daemon>},
          {"fixed-descriptor", in_rank_one<choose_descriptor>},
          {"open-port", in_rank_one<open_port>}};
}
