#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>

#include "tests/mpi/loader/guest.hpp"

namespace {

void children() {
  static int forks = 0;
  pthread_atfork([] { ++forks; }, nullptr, nullptr);
  setenv("WHOSE", std::to_string(my_rank()).c_str(), 1);
  meet();
  const pid_t child = fork();
  if (child == 0) {
    if (my_rank() == 0) std::exit(40);
    execlp("sh", "sh", "-c", "exit $WHOSE", nullptr);
  }
  meet();
  int status = 0;
  const bool is_mine = wait(&status) == child;
  show("child", is_mine, WEXITSTATUS(status), forks);
  show("system", std::system("exit $WHOSE"));
  std::FILE* const pipe = popen("echo $WHOSE; exit 3", "r");
  const int letter = std::fgetc(pipe);
  show("popen", letter, pclose(pipe));
}

int status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

/// Each rank's child reads a pipe to its end, which never comes if another's child holds it open.
void filters() {
  for (const bool spawns : {false, true}) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) std::abort();
    meet();
    pid_t child = 0;
    if (spawns) {
      posix_spawn_file_actions_t actions;
      posix_spawn_file_actions_init(&actions);
      posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
      posix_spawn_file_actions_addclose(&actions, ends[1]);
      std::string name = "cat";
      const std::array<char*, 2> words{name.data(), nullptr};
      posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
      posix_spawn_file_actions_destroy(&actions);
    } else if (child = fork(); child == 0) {
      char letter = 0;
      close(ends[1]);
      _exit(static_cast<int>(read(ends[0], &letter, 1)));
    }
    meet();
    for (const int end : ends) close(end);
    show("filter", status_of(child));
  }
}

/// A child can use a stream that another thread had locked, and ignores what its parent ignored.
void inheritance() {
  std::promise<void> locked;
  std::promise<void> forked;
  std::thread holder([&] {
    flockfile(stderr);
    locked.set_value();
    forked.get_future().wait();
    funlockfile(stderr);
  });
  locked.get_future().wait();
  std::signal(SIGHUP, SIG_IGN);
  const pid_t child = fork();
  if (child == 0) {
    execlp("sh", "sh", "-c",
           ftrylockfile(stderr) == 0 ? "kill -HUP $$; exit 1" : "kill -HUP $$; exit 2", nullptr);
  }
  forked.set_value();
  holder.join();
  show("inherited", status_of(child));
}

}  // namespace

Scenarios child_scenarios() {
  return {{"children", children}, {"filters", filters}, {"inheritance", inheritance}};
}
