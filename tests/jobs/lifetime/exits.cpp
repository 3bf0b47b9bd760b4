#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <stdexcept>
#include <thread>

#include <weft/error.hpp>
#include <weft/mpi.hpp>

#include "tests/jobs/lifetime/handles.hpp"
#include "tests/jobs/lifetime/lifetime_scenarios.hpp"

namespace weft::test {
namespace {

// These are made before MPI starts, and so destroyed after it has ended.
struct LastWords {
  ~LastWords() { std::puts("the last global is destroyed"); }
};
const LastWords last_words;
std::array<std::unique_ptr<Handles>, 4> global_handles;
std::unique_ptr<Team> global_team;

void meet(Comm& world) { world.barrier(); }
void stay_apart(Comm& /*world*/) {}
int fail_in_last_rank(Comm& world) { return world.rank() == world.size() - 1 ? 3 : 0; }

void keep_handles(Comm& world) {
  global_handles.at(world.thread_of(world.rank())) = std::make_unique<Handles>(world);
}

void start_own_mpi() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
}

void print_refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const UsageError& error) {
    std::printf("refused: %s\n", error.what());
  }
}

Team& static_team() {
  static Team team;
  return team;
}

/// Lends `use` a team that is "local", "static" or "global".
int with_team(const std::string& where, const std::function<int(Team&)>& use) {
  if (where == "static") return use(static_team());
  if (where == "global") return use(*(global_team = std::make_unique<Team>()));
  Team team;
  return use(team);
}

int return_between_teams(const Arguments& code) {
  if (run(fail_in_last_rank) != 0) return std::stoi(code.at(0));
  return run(meet);
}

/// Where the team is, and whether the ranks "meet" in the run that a process misses.
int return_between_runs(const Arguments& arguments) {
  return with_team(arguments.at(0), [&](Team& team) {
    if (const int code = team.run(fail_in_last_rank); code != 0) return code;
    return team.run(arguments.at(1) == "meet" ? meet : stay_apart);
  });
}

int return_before_own_mpi_call(const Arguments& /*arguments*/) {
  if (const int code = run({.timeout_seconds = 3}, fail_in_last_rank); code != 0) return code;
  return MPI_Barrier(MPI_COMM_WORLD);
}

/// What the others do next: "run" the first team again, or call "mpi".
int return_with_two_teams(const Arguments& next) {
  Team first;
  const Team second({.timeout_seconds = 3});
  if (const int code = first.run(fail_in_last_rank); code != 0) return code;
  return next.at(0) == "run" ? first.run(meet) : MPI_Barrier(MPI_COMM_WORLD);
}

int return_before_second_team(const Arguments& /*arguments*/) {
  static Team team({.timeout_seconds = 3});
  if (const int code = team.run(fail_in_last_rank); code != 0) return code;
  return run(meet);
}

int write_after_failure(const Arguments& /*arguments*/) {
  if (const int code = run(fail_in_last_rank); code != 0) return code;
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  std::puts("the results are written");
  std::fflush(stdout);
  return 0;
}

int keep_in_globals(const Arguments& where) {
  return with_team(where.at(0), [](Team& team) { return team.run(keep_handles); });
}

int keep_in_thread_locals(const Arguments& /*arguments*/) {
  return run([](Comm& world) { [[maybe_unused]] thread_local const Handles handles(world); });
}

/// Where the team is, who exits, and the code. That is a rank, "all" of them, the "first" in each
/// process, or a "bystander".
int exit_in_run(const Arguments& arguments) {
  const std::string& who = arguments.at(1);
  const int code = std::stoi(arguments.at(2));
  return with_team(arguments.at(0), [&](Team& team) {
    return team.run([&](Comm& world) {
      if (who != "bystander") keep_handles(world);
      world.barrier();
      if (who == "all" || who == std::to_string(world.rank())) std::exit(code);
      if (who == "first" && world.thread_of(world.rank()) == 0) std::exit(code);
      if (who == "bystander" && world.rank() == 0) std::thread(std::exit, code).join();
      world.barrier();
    });
  });
}

int exit_while_attached(const Arguments& /*arguments*/) {
  global_team = std::make_unique<Team>(Options{.threads = 1});
  const Attachment attachment = global_team->attach(0);
  attachment.world().barrier();
  std::exit(0);
}

void fork_child_that_exits() {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) std::exit(5);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFEXITED(status)) std::printf("the child has exited with %d\n", WEXITSTATUS(status));
}

int fork_with_live_team(const Arguments& /*arguments*/) {
  Team& team = static_team();
  team.run(keep_handles);
  fork_child_that_exits();
  return team.run([](Comm& world) {
    const int thread = world.thread_of(world.rank());
    if (thread == 0) fork_child_that_exits();
    const bool intact = global_handles.at(thread)->array.to_vector() == std::vector<int>(100, 7);
    return world.allreduce(intact, logical_and) ? 0 : 1;
  });
}

int throw_in_forked_child(const Arguments& /*arguments*/) {
  std::set_terminate([] { _exit(7); });
  return run([](Comm& world) {
    if (world.rank() == 0) {
      const pid_t child = fork();
      if (child == 0) throw std::runtime_error("the child's own error");
      int status = 0;
      waitpid(child, &status, 0);
      std::printf("the child has exited with %d\n", WEXITSTATUS(status));
    }
    world.barrier();
  });
}

int finalize_with_live_team(const Arguments& /*arguments*/) {
  start_own_mpi();
  Team team;
  team.run(keep_handles);
  MPI_Finalize();
  print_refusal([&] { team.run(meet); });
  print_refusal([] { global_handles[0]->comm.barrier(); });
  return 0;
}

int finalize_in_rank(const Arguments& /*arguments*/) {
  return run([](Comm& world) {
    if (world.rank() == 0) MPI_Finalize();
    world.barrier();
  });
}

int load_vendor_after_start(const Arguments& /*arguments*/) {
  global_team = std::make_unique<Team>();
  return global_team->run([](Comm& /*world*/) { const Runner runner("hip"); });
}

int run_plainly(const Arguments& /*arguments*/) { return run(meet); }

/// A team of one process, and then a child program that inherits the launcher's variables.
int run_alone_and_spawn(const Arguments& /*arguments*/) {
  // Open MPI adds variables that would make the child join this job.
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  variables.push_back(nullptr);
  run(MPI_COMM_SELF, {}, meet);
  const pid_t child = fork();
  if (child == 0) {
    execle("/proc/self/exe", "child", "run", nullptr, variables.data());
    _exit(127);
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0 ? 0 : 1;
}

}  // namespace

Scenarios exit_scenarios() {
  return {
      {"return-between-teams", return_between_teams},
      {"return-between-runs", return_between_runs},
      {"return-before-own-mpi-call", return_before_own_mpi_call},
      {"return-with-two-teams", return_with_two_teams},
      {"return-before-second-team", return_before_second_team},
      {"write-after-failure", write_after_failure},
      {"keep-in-globals", keep_in_globals},
      {"keep-in-thread-locals", keep_in_thread_locals},
      {"exit", exit_in_run},
      {"exit-while-attached", exit_while_attached},
      {"fork", fork_with_live_team},
      {"throw-in-forked-child", throw_in_forked_child},
      {"finalize-with-live-team", finalize_with_live_team},
      {"finalize-in-rank", finalize_in_rank},
      {"load-vendor", load_vendor_after_start},
      {"run", run_plainly},
      {"run-alone-and-spawn", run_alone_and_spawn},
  };
}

}  // namespace weft::test
