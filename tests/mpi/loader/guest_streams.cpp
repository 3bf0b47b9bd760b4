#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <cwchar>
#include <iostream>

#include "tests/mpi/loader/guest.hpp"

namespace {

void input() {
  if (my_rank() == 0) meet();
  std::string word = "nothing";
  std::cin >> word;
  if (my_rank() != 0) meet();
  show("read", word);
}

void write_text(int descriptor, const std::string& text) {
  [[maybe_unused]] const ssize_t bytes = write(descriptor, text.data(), text.size());
}

/// Every line is flushed in pieces, and would be cut by other ranks' if nothing held it.
void pieces() {
  const int rank = my_rank();
  meet();
  for (int line = 0; line < 200; ++line) {
    std::printf("%d printf", rank);
    std::fflush(stdout);
    write_text(STDOUT_FILENO, " write");
    sched_yield();
    std::cout << " cout " << rank << std::endl;  // NOLINT(performance-avoid-endl)
    std::cerr << rank << " cerr " << rank << '\n';
  }
  show("long", std::string(100'000, static_cast<char>('a' + rank)));
}

/// Each rank but the first takes its output elsewhere, in its own way.
void redirection() {
  const std::string file = "output" + std::to_string(my_rank());
  switch (my_rank()) {
    case 1:
      if (std::freopen(file.c_str(), "w", stdout) == nullptr) std::abort();
      break;
    case 2:
      dup2(creat(file.c_str(), 0600), STDOUT_FILENO);
      break;
    case 3:
      close(STDOUT_FILENO);
      creat(file.c_str(), 0600);
      break;
    case 4:
      std::fclose(stdout);
      break;
    default:
      break;
  }
  meet();
  show("printf");
  std::fflush(stdout);
  write_text(STDOUT_FILENO, std::to_string(my_rank()) + " write\n");
  dprintf(STDOUT_FILENO, "%d dprintf %.1f\n", my_rank(), 0.5);
  if (my_rank() != 4) show("system", std::system("echo $" RANK_VARIABLE " child"));
  // Unbuffered, each wide character is a write, and `mpirun` would mix those of several ranks.
  std::setvbuf(stderr, nullptr, _IOLBF, 0);
  std::fwprintf(stderr, L"%d wide\n", my_rank());
}

/// It goes on only once somebody has seen the prompt.
void prompt() {
  std::printf("a word: ");
  std::fflush(stdout);
  input();
}

}  // namespace

Scenarios stream_scenarios() {
  return {{"input", input}, {"pieces", pieces}, {"redirection", redirection}, {"prompt", prompt}};
}
