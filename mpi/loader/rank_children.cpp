// A child gets its own rank's standard streams, and only that rank waits for it.

#include "mpi/loader/rank_children.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstring>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/replacements.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

bool in_forked_process = false;

int add_fork_handlers(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  RankChildren& children = RankProgram::calling("pthread_atfork").children;
  const std::scoped_lock lock(children.mutex);
  children.fork_handlers.push_back({before, in_parent, in_child});
  return 0;
}

/// The process's `fork` leaves `malloc` usable in the child.
pid_t fork_rank() {
  RankProgram& program = RankProgram::calling("fork");
  std::unique_lock lock(program.children.mutex);
  const std::vector<RankChildren::ForkHandlers> handlers = program.children.fork_handlers;
  lock.unlock();
  for (auto each = handlers.rbegin(); each != handlers.rend(); ++each) {
    if (each->before != nullptr) each->before();
  }
  const pid_t child = fork();
  const int error = errno;
  if (child == 0) {
    in_forked_process = true;
    program.streams.become_standard();
  }
  for (const RankChildren::ForkHandlers& each : handlers) {
    if (const auto after = child == 0 ? each.in_child : each.in_parent) after();
  }
  return child < 0 ? fail_with_errno(error) : child;
}

/// Every list of actions begins by putting the rank's standard descriptors in place.
int begin_spawn_actions(posix_spawn_file_actions_t* actions) {
  const RankStreams& streams = RankProgram::calling("posix_spawn").streams;
  int error = own(posix_spawn_file_actions_init, "posix_spawn_file_actions_init")(actions);
  for (int number = 0; number < 3 && error == 0; ++number) {
    const int descriptor = streams.translate(number);
    const auto list = reinterpret_cast<AnyArgument>(actions);
    error = descriptor < 0 ? call_own("posix_spawn_file_actions_addclose", list, number)
                           : call_own("posix_spawn_file_actions_adddup2", list, descriptor, number);
  }
  return error;
}

struct SpawnActions {
  SpawnActions() { begin_spawn_actions(&list); }
  ~SpawnActions() {
    own(posix_spawn_file_actions_destroy, "posix_spawn_file_actions_destroy")(&list);
  }

  posix_spawn_file_actions_t list{};
};

template <FunctionName name>
Replacement spawning() {
  return {name.text(),
          +[](AnyArgument child, const char* path, const posix_spawn_file_actions_t* actions,
              const posix_spawnattr_t* attributes, char** words, char** environment) {
            const SpawnActions standard;
            return call_own(name.text(), child, path, actions != nullptr ? actions : &standard.list,
                            attributes, words, environment);
          }};
}

pid_t spawn_shell(const char* command, const SpawnActions& actions) {
  const std::array<const char*, 4> words{"sh", "-c", command, nullptr};
  pid_t child = 0;
  const int error = own(posix_spawn, "posix_spawn")(
      &child, "/bin/sh", &actions.list, nullptr, const_cast<char**>(words.data()),
      RankProgram::current()->arguments().environment);
  return error == 0 ? child : fail_with_errno(error);
}

int status_of_child(pid_t child) {
  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 ? fail_with_errno(errno) : status;
}

int run_command(const char* command) {
  if (command == nullptr) return own(system, "system")(nullptr);
  const pid_t child = spawn_shell(command, SpawnActions());
  return child < 0 ? W_EXITCODE(127, 0) : status_of_child(child);
}

std::FILE* open_command(const char* command, const char* mode) {
  const bool reads = std::strchr(mode, 'r') != nullptr;
  std::array<int, 2> ends{};
  if (reads == (std::strchr(mode, 'w') != nullptr)) {
    fail_with_errno(EINVAL);
    return nullptr;
  }
  if (own(pipe2, "pipe2")(ends.data(), O_CLOEXEC) != 0) return nullptr;
  Descriptor ours(ends[reads ? 0 : 1]);
  const Descriptor theirs(ends[reads ? 1 : 0]);
  SpawnActions actions;
  own(posix_spawn_file_actions_adddup2, "posix_spawn_file_actions_adddup2")(
      &actions.list, theirs.get(), reads ? STDOUT_FILENO : STDIN_FILENO);
  const pid_t child = spawn_shell(command, actions);
  if (child < 0) return nullptr;
  std::FILE* const stream = own(fdopen, "fdopen")(ours.release(), reads ? "r" : "w");
  RankChildren& children = RankProgram::current()->children;
  const std::scoped_lock lock(children.mutex);
  children.pipes[stream] = child;
  return stream;
}

int close_command(std::FILE* stream) {
  RankChildren& children = RankProgram::calling("pclose").children;
  std::unique_lock lock(children.mutex);
  const auto entry = children.pipes.extract(stream);
  lock.unlock();
  own(fclose, "fclose")(stream);
  return entry ? status_of_child(entry.mapped()) : fail_with_errno(ECHILD);
}

/// "Any child" means one of the calling thread's.
pid_t wait_with_usage(pid_t child, int* status, int options, rusage* usage) {
  return own(wait4, "wait4")(child, status, child > 0 ? options : options | __WNOTHREAD, usage);
}

int wait_for_id(idtype_t kind, id_t id, siginfo_t* info, int options) {
  const bool is_any = kind == P_ALL || kind == P_PGID;
  return own(waitid, "waitid")(kind, id, info, is_any ? options | __WNOTHREAD : options);
}

void refuse_outside_child(std::string_view name) {
  if (in_forked_process) return;
  stop_job(fmt::format("called {}, which would act on every rank of its process{}", name,
                       name.find("exec") == std::string_view::npos
                           ? ""
                           : ". Put a wrapper such as env or numactl before weft-exec"));
}

template <FunctionName name>
Replacement only_in_child() {
  return {name.text(),
          +[](AnyArgument a, AnyArgument b, AnyArgument c, AnyArgument d, AnyArgument e) {
            refuse_outside_child(name.text());
            return call_own(name.text(), a, b, c, d, e);
          }};
}

/// A form of `exec` that takes a list, by way of the one that takes an array.
template <FunctionName name, FunctionName array_form>
int execute_list(AnyArgument path, const char* first, ...) {
  refuse_outside_child(name.text());
  va_list list;
  va_start(list, first);
  std::vector<const char*> words{first};
  while (words.back() != nullptr) words.push_back(va_arg(list, const char*));
  char** const environment = name.text() == "execle" ? va_arg(list, char**) : nullptr;
  va_end(list);
  return call_own(array_form.text(), path, words.data(), environment);
}

}  // namespace

bool is_forked_process() { return in_forked_process; }

std::vector<Replacement> child_replacements() {
  return {
      {"fork", fork_rank},
      {"vfork", fork_rank},
      {"__register_atfork", add_fork_handlers},
      {"pthread_atfork", add_fork_handlers},
      {"posix_spawn_file_actions_init", begin_spawn_actions},
      spawning<"posix_spawn">(),
      spawning<"posix_spawnp">(),
      {"system", run_command},
      {"popen", open_command},
      {"pclose", close_command},
      {"wait", +[](int* status) { return wait_with_usage(-1, status, 0, nullptr); }},
      {"waitpid", +[](pid_t child, int* status,
                      int options) { return wait_with_usage(child, status, options, nullptr); }},
      {"wait3", +[](int* status, int options,
                    rusage* usage) { return wait_with_usage(-1, status, options, usage); }},
      {"wait4", wait_with_usage},
      {"waitid", wait_for_id},
      {"execl", execute_list<"execl", "execv">},
      {"execlp", execute_list<"execlp", "execvp">},
      {"execle", execute_list<"execle", "execve">},
      only_in_child<"execv">(),
      only_in_child<"execvp">(),
      only_in_child<"execve">(),
      only_in_child<"execvpe">(),
      only_in_child<"execveat">(),
      only_in_child<"fexecve">(),
      only_in_child<"closefrom">(),
      only_in_child<"close_range">(),
      only_in_child<"setuid">(),
      only_in_child<"seteuid">(),
      only_in_child<"setreuid">(),
      only_in_child<"setresuid">(),
      only_in_child<"setgid">(),
      only_in_child<"setegid">(),
      only_in_child<"setregid">(),
      only_in_child<"setresgid">(),
      only_in_child<"setgroups">(),
      only_in_child<"initgroups">()};
}

}  // namespace weft::detail
