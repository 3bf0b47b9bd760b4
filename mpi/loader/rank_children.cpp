// A child gets its own rank's standard streams and pipes, and only that rank waits for it.

#include "mpi/loader/rank_children.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstring>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_pipes.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/replacements.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

bool in_forked_process = false;
/// In such a process: the one that forked it, and the id of the rank there.
pid_t forking_process = 0;
pid_t forking_rank = 0;

pid_t parent_id() {
  const pid_t parent = getppid();
  return parent == forking_process ? forking_rank : parent;
}

int make_pipe(int* ends, int flags) {
  PipeList pipes;
  if (pipe2(ends, flags) != 0) return fail_with_errno(errno);
  pipes.add(ends[0]);
  return 0;
}

int make_socket_pair(int domain, int type, int protocol, int* ends) {
  PipeList pipes;
  if (socketpair(domain, type, protocol, ends) != 0) return fail_with_errno(errno);
  pipes.add(ends[0]);
  pipes.add(ends[1]);
  return 0;
}

int add_fork_handlers(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  RankChildren& children = RankProgram::calling("pthread_atfork").children;
  const std::scoped_lock lock(children.mutex);
  children.fork_handlers.push_back({before, in_parent, in_child});
  return 0;
}

/// The threads that held the locks of the rank's streams do not exist in a child.
void reset_stream_locks() {
  // glibc's `_IO_lock_t` has two integers and a pointer, which are all zero while it is free.
  constexpr std::size_t lock_bytes = 16;
  for (auto* stream = *static_cast<std::FILE**>(own_symbol("_IO_list_all")); stream != nullptr;
       stream = stream->_chain) {
    if ((stream->_flags & _IO_USER_LOCK) == 0) std::memset(stream->_lock, 0, lock_bytes);
  }
  call_own("_IO_list_resetlock", AnyArgument{0});
}

/// The process's `fork` leaves `malloc` usable in the child. Gives the program's `errno`.
pid_t fork_without_other_pipes() {
  const PipeList pipes;
  const pid_t child = fork();
  if (child == 0) {
    for (const int descriptor : pipes.of_other_ranks()) close(descriptor);
  }
  return child < 0 ? fail_with_errno(errno) : child;
}

pid_t fork_rank() {
  RankProgram& program = RankProgram::calling("fork");
  std::unique_lock lock(program.children.mutex);
  const std::vector<RankChildren::ForkHandlers> handlers = program.children.fork_handlers;
  lock.unlock();
  for (auto each = handlers.rbegin(); each != handlers.rend(); ++each) {
    if (each->before != nullptr) each->before();
  }
  const pid_t process = getpid();
  call_own("_IO_list_lock", AnyArgument{0});
  const pid_t child = fork_without_other_pipes();
  if (child == 0) {
    forking_process = process;
    forking_rank = in_forked_process ? process : program.threads.main_id();
    in_forked_process = true;
    reset_stream_locks();
    program.streams.become_standard();
    program.signals.ignore_in_kernel();
  } else {
    call_own("_IO_list_unlock", AnyArgument{0});
  }
  for (const RankChildren::ForkHandlers& each : handlers) {
    if (const auto after = child == 0 ? each.in_child : each.in_parent) after();
  }
  return child;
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
int spawn_child(pid_t* child, const char* path, posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char** words, char** environment) {
  SpawnActions standard;
  if (actions == nullptr) actions = &standard.list;
  // The list has these further actions only for this call.
  const PipeList pipes;
  const int count = actions->__used;
  for (const int descriptor : pipes.of_other_ranks())
    own(posix_spawn_file_actions_addclose, "posix_spawn_file_actions_addclose")(actions,
                                                                                descriptor);
  const int error =
      own(posix_spawn, name.text())(child, path, actions, attributes, words, environment);
  actions->__used = count;
  return error;
}

pid_t spawn_shell(const char* command, SpawnActions& actions) {
  const std::array<const char*, 4> words{"sh", "-c", command, nullptr};
  pid_t child = 0;
  const int error = spawn_child<"posix_spawn">(&child, "/bin/sh", &actions.list, nullptr,
                                               const_cast<char**>(words.data()),
                                               RankProgram::current()->arguments().environment);
  return error == 0 ? child : fail_with_errno(error);
}

int status_of_child(pid_t child) {
  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 ? fail_with_errno(errno) : status;
}

int run_command(const char* command) {
  if (command == nullptr) return own(system, "system")(nullptr);
  SpawnActions actions;
  const pid_t child = spawn_shell(command, actions);
  return child < 0 ? W_EXITCODE(127, 0) : status_of_child(child);
}

std::FILE* open_command(const char* command, const char* mode) {
  const bool reads = std::strchr(mode, 'r') != nullptr;
  std::array<int, 2> ends{};
  if (reads == (std::strchr(mode, 'w') != nullptr)) {
    fail_with_errno(EINVAL);
    return nullptr;
  }
  if (make_pipe(ends.data(), O_CLOEXEC) != 0) return nullptr;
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
      {"posix_spawn", spawn_child<"posix_spawn">},
      {"posix_spawnp", spawn_child<"posix_spawnp">},
      {"pipe", +[](int* ends) { return make_pipe(ends, 0); }},
      {"pipe2", make_pipe},
      {"socketpair", make_socket_pair},
      {"getppid", parent_id},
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
