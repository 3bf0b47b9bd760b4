// A program that uses OpenMP before, in and after its ranks.

#include <dlfcn.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <weft/team.hpp>

#include "lib/job/binding.hpp"
#include "lib/job/cpu_quota.hpp"
#include "lib/job/machine.hpp"
#include "tests/support/catch.hpp"

namespace weft::detail {
namespace {

using Cpus = std::vector<int>;

/// The binding of each thread of a region.
std::vector<Cpus> team_bindings(int threads) {
  std::vector<Cpus> bindings(threads);
#pragma omp parallel num_threads(threads) default(none) shared(bindings)
  bindings[omp_get_thread_num()] = allowed_cpus();
  return bindings;
}

std::vector<Cpus> team_bindings() { return team_bindings(omp_get_max_threads()); }

Cpus cpus_of(const std::vector<Cpus>& bindings) {
  std::set<int> cpus;
  for (const Cpus& binding : bindings) cpus.insert(binding.begin(), binding.end());
  return {cpus.begin(), cpus.end()};
}

/// Null on GNU's runtime.
void* llvm_fork_call() { return dlsym(RTLD_DEFAULT, "__kmpc_fork_call"); }

/// Each rank's team. The last rank is the first to use OpenMP.
std::vector<std::vector<Cpus>> teams_of_ranks(Team& team) {
  std::vector<std::vector<Cpus>> teams(team.threads());
  team.run([&](Comm& world) {
    for (int turn = world.size() - 1; turn >= 0; --turn) {
      if (turn == world.rank()) teams[turn] = team_bindings();
      world.barrier();
    }
  });
  return teams;
}

// This must come first: it finds LLVM's runtime still unused.
TEST_CASE("every core is a rank, whose team stays on it") {
  Team team;
  const auto teams = teams_of_ranks(team);

  const Cpus all = cpus_of(team_bindings());
  std::vector<std::vector<Cpus>> expected;
  for (const Cpus& core : this_machine({}).cores) {
    Cpus cpus;
    std::ranges::set_intersection(core, all, std::back_inserter(cpus));
    if (!cpus.empty()) expected.push_back({cpus});
  }
  CHECK(std::ssize(all) == omp_get_num_procs());
  if (cpu_quotas().empty()) CHECK(teams == expected);
  CHECK(teams_of_ranks(team) == teams);
}

TEST_CASE("the program gets its cores and its team back") {
  const int threads = omp_get_num_procs();
  const std::vector<Cpus> before = team_bindings(threads);
  omp_set_num_threads(threads + 1);
  // A larger team than the program has had yet makes the runtime start threads in the rank.
  run([&](Comm& world) {
    if (world.rank() == 0) team_bindings(threads + 1);
  });
  CHECK(omp_get_max_threads() == threads + 1);
  if (omp_get_proc_bind() == omp_proc_bind_false)
    CHECK(team_bindings() == std::vector(threads + 1, before.front()));
  omp_set_num_threads(threads);
  CHECK(allowed_cpus() == before.front());
  CHECK(cpus_of(team_bindings()) == cpus_of(before));
}

TEST_CASE("a team has the rank's cores, or the fewer threads that the program asks for") {
  const auto team_size = [](const Options& options) {
    Team team(options);
    return std::ssize(teams_of_ranks(team).back());
  };
  const int cores = Team().threads();
  const int before = omp_get_max_threads();
  omp_set_num_threads(1000);
  CHECK(team_size({.threads = 1}) == cores);
  CHECK(team_size({.threads = cores + 1}) == 1);
  omp_set_num_threads(1);
  CHECK(team_size({.threads = 1}) == 1);
  omp_set_num_threads(before);
}

// Two ranks with two cores each would not fit a small machine.
TEST_CASE("all of a team goes to its rank's CPUs, and comes back") {
  const OpenMpSurvey survey = survey_openmp();
  const Binding binding{.cpus = {survey.cpus.back()}, .team_size = 3, .openmp = survey.runtimes};
  const auto team_in_rank = [&] {
    const BindingScope bound(binding);
    return team_bindings();
  };
  const std::vector<Cpus> before = team_bindings(3);
  CHECK(team_in_rank() == std::vector(3, binding.cpus));
  CHECK(team_bindings(3) == before);

  std::vector<Cpus> in_worker;
  std::thread([&] { in_worker = team_in_rank(); }).join();
  CHECK(in_worker == std::vector(3, binding.cpus));
  // LLVM's runtime hands the threads of the worker's team on.
  if (omp_get_proc_bind() == omp_proc_bind_false)
    CHECK(team_bindings(6) == std::vector(6, before.front()));
}

TEST_CASE("a child forked after a rank that used no OpenMP can use it") {
  // LLVM's runtime looks after a fork itself, and one that binds needs its pool.
  if (llvm_fork_call() != nullptr || omp_get_proc_bind() != omp_proc_bind_false) return;
  const OpenMpSurvey survey = survey_openmp();
  const Binding binding{.cpus = survey.cpus, .team_size = 3, .openmp = survey.runtimes};
  int status = -1;
  std::thread([&] {
    {
      const BindingScope bound(binding);
    }
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      _exit(team_bindings(3).back().empty() ? 1 : 0);
    }
    waitpid(child, &status, 0);
  }).join();
  CHECK(status == 0);
}

TEST_CASE("a second copy of LLVM's runtime is left alone") {
  Dl_info own{};
  if (dladdr(llvm_fork_call(), &own) == 0) return;
  const OpenMpSurvey before = survey_openmp();
  const auto copy =
      std::filesystem::temp_directory_path() / ("libiomp5-" + std::to_string(getpid()) + ".so");
  std::filesystem::copy_file(own.dli_fname, copy);
  void* const second = dlopen(copy.c_str(), RTLD_LAZY);
  std::filesystem::remove(copy);
  REQUIRE(second != nullptr);
  REQUIRE(dlsym(second, "__kmpc_fork_call") != llvm_fork_call());

  const OpenMpSurvey after = survey_openmp();
  REQUIRE(after.runtimes.size() == before.runtimes.size());
  CHECK(after.runtimes.front().parallel == before.runtimes.front().parallel);
}

}  // namespace
}  // namespace weft::detail
