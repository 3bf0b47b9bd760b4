// The state that the C library and the kernel keep for a process.

#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <pthread.h>
#include <search.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "tests/mpi/loader/guest.hpp"

namespace {

void hidden_state() {
  const int rank = my_rank();
  std::srand(rank + 1);
  srand48(rank);
  std::string words = "a b" + std::to_string(rank);
  std::strtok(words.data(), " ");
  std::setlocale(LC_ALL, rank % 2 == 0 ? "C" : "C.UTF-8");
  setenv("TZ", ("ABC-" + std::to_string(rank % 12)).c_str(), 1);
  const std::time_t epoch = 0;
  const std::tm* const time = std::localtime(&epoch);
  [[maybe_unused]] const volatile double gamma = std::lgamma(-0.5 - rank);
  hcreate(8);
  hsearch({words.data(), words.data() + 2}, ENTER);
  meet();
  show("random", std::rand(), lrand48());
  show("token", std::strtok(nullptr, " "));
  show("locale", std::setlocale(LC_ALL, nullptr), MB_CUR_MAX);
  std::thread([] { show("locale of a thread", MB_CUR_MAX, std::toupper('a')); }).join();
  show("time", std::getenv("TZ"), time->tm_hour, timezone);
  show("sign", signgam);
  show("table", static_cast<char*>(hsearch({words.data(), nullptr}, FIND)->data));

  errno = 0;
  const volatile std::size_t too_much = std::size_t{1} << 62;
  void* const volatile memory = std::malloc(too_much);
  show("errno", memory == nullptr, int{errno});
  std::free(memory);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  show("heap", mallinfo().arena != 0);
#pragma GCC diagnostic pop
}

void options() {
  std::array<std::string, 4> words{"name", "file", "-ab", "-c" + std::to_string(my_rank())};
  std::vector<char*> list{words[0].data(), words[1].data(), words[2].data(), words[3].data()};
  for (int option = 0; (option = getopt(4, list.data(), "abc:")) != -1;) {
    meet();
    show("option", static_cast<char>(option), optind, option == 'c' ? optarg : "");
  }
  show("operand", list[optind]);
}

void identity() {
  namespace fs = std::filesystem;
  const std::string folder = "folder" + std::to_string(my_rank());
  fs::create_directory(folder);
  fs::current_path(folder);
  umask(my_rank() % 8);
  meet();
  std::thread([] { show("folder", fs::current_path().filename(), umask(022)); }).join();
  fs::current_path("..");
  show("executable", fs::read_symlink("/proc/self/exe"), program_invocation_short_name);
  const int program = open("/proc/self/exe", O_RDONLY);
  show("its bytes", lseek(program, 0, SEEK_END),
       std::ifstream("/proc/self/exe", std::ios::ate).tellg());
  close(program);
  // A launcher may number the ranks of a node in any order.
  int places = 1 << std::atoi(std::getenv(LOCAL_RANK_VARIABLE));
  MPI_Allreduce(MPI_IN_PLACE, &places, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  show("place", std::getenv(SIZE_VARIABLE), places, std::getenv(LOCAL_SIZE_VARIABLE),
       std::getenv("LD_PRELOAD") == nullptr);

  const std::string named_by_id = "id" + std::to_string(getpid());
  std::ofstream(named_by_id) << my_rank();
  meet();
  show("file named by id", std::ifstream(named_by_id).rdbuf());
}

void file_locks() {
  const int file = open("locked", O_RDWR | O_CREAT, 0600);
  if (my_rank() == 0) show("lock", lockf(file, F_LOCK, 0));
  meet();
  show("try to lock", lockf(file, F_TEST, 0), lockf(file, F_TLOCK, 0));
  meet();
  close(file);
}

/// Both ways unwind the thread's stack.
void thread_ends() {
  struct Unwound {
    ~Unwound() { show("unwound"); }
  };
  std::thread([] {
    const Unwound guard;
    pthread_exit(nullptr);
  }).join();
  std::thread waiting([] {
    const Unwound guard;
    for (;;) pause();
  });
  pthread_cancel(waiting.native_handle());
  waiting.join();
}

void thread_defaults() {
  const std::size_t wanted = my_rank() % 2 == 0 ? 1 << 20 : 256 << 20;
  pthread_attr_t attributes{};
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, wanted);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  meet();
  std::thread([&] {
    std::size_t bytes = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    show("has the default stack", bytes >= wanted);
  }).join();
}

/// Only rank 0 works, for a tenth of a second. The others sleep until it has.
void cpu_clock() {
  const std::clock_t before = std::clock();
  if (my_rank() == 0) {
    std::thread([before] {
      while (std::clock() - before < CLOCKS_PER_SEC / 10) {
      }
    }).join();
    std::ofstream("worked") << '\n';
  }
  while (access("worked", F_OK) != 0) usleep(20'000);
  show("has worked", std::clock() - before >= CLOCKS_PER_SEC / 10);
}

}  // namespace

Scenarios libc_scenarios() {
  return {
      {"hidden-state", hidden_state},      {"options", options},         {"identity", identity},
      {"file-locks", file_locks},          {"thread-ends", thread_ends}, {"cpu-clock", cpu_clock},
      {"thread-defaults", thread_defaults}};
}
