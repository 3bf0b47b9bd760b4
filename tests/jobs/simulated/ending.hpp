#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/simulation.hpp"

namespace weft::test {

struct Ending {
  int code;
  std::string output;
};

/// The child exits with this if the harness has failed its test case.
inline constexpr int failed_check = 99;

/// Runs the job in a child process. A program that has started threads cannot safely fork, so the
/// tests that use this are hidden, and run on their own.
template <class Run>
Ending ending_in_child(Run run) {
  std::array<int, 2> channel{};
  REQUIRE(pipe(channel.data()) == 0);
  std::fflush(nullptr);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    dup2(channel[1], STDOUT_FILENO);
    dup2(channel[1], STDERR_FILENO);
    try {
      run();
    } catch (...) {
      std::fflush(nullptr);
      _exit(failed_check);
    }
    _exit(0);
  }
  close(channel[1]);
  std::string output;
  std::array<char, 1024> piece{};
  for (ssize_t length = 0; (length = read(channel[0], piece.data(), piece.size())) > 0;) {
    output.append(piece.data(), length);
  }
  close(channel[0]);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  INFO(output);
  CHECK(WIFEXITED(status));
  return {WEXITSTATUS(status), output};
}

inline Ending ending_of(const Job& job, const Body& body) {
  return ending_in_child([&] { Simulation(job).run(body); });
}

inline Ending ending_of_processes(const Job& job,
                                  const std::function<void(int process, Team&)>& main) {
  return ending_in_child([&] { Simulation(job).run_processes(main); });
}

inline void check_ended(const Ending& ending, const std::vector<std::string>& mentions) {
  INFO(ending.output);
  CHECK(ending.code != 0);
  CHECK(ending.code != failed_check);
  for (const std::string& mention : mentions) CHECK_THAT(ending.output, ContainsSubstring(mention));
}

[[noreturn]] inline void compute_for_ever() {
  for (;;) std::this_thread::sleep_for(std::chrono::seconds(1));
}

}  // namespace weft::test
