// The calls by which a program starts, ends, and asks what it is.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/replacements.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

void start_main(int (*main)(int, char**, char**), int /*count*/, char** /*words*/,
                void (*construct)(int, char**, char**)) {
  RankProgram::calling("__libc_start_main").run_main(main, construct);
}

void exit_rank(int code) { RankProgram::calling("_exit").exit_now(code); }

/// Programs name files and seed generators by it, so each rank needs its own. The id of its main
/// thread is unique on the machine, and has a folder in /proc.
pid_t rank_pid() {
  const RankProgram* const program = RankProgram::current();
  return program == nullptr || is_forked_process() ? getpid() : program->threads.main_id();
}

ssize_t read_link_at(int folder, const char* path, char* text, std::size_t bytes) {
  if (const char* const file = path_for_rank(path); file != path)
    return std::string_view(file).copy(text, bytes);
  return own(readlinkat, "readlinkat")(folder, path, text, bytes);
}

ssize_t read_link(const char* path, char* text, std::size_t bytes) {
  return read_link_at(AT_FDCWD, path, text, bytes);
}

char* real_path(const char* path, char* resolved) {
  return own(realpath, "realpath")(path_for_rank(path), resolved);
}

template <FunctionName name>
Replacement with_own_directory() {
  return {name.text(), +[](AnyArgument argument) {
            if (!RankProgram::calling(name.text()).has_own_directory() && !is_forked_process()) {
              stop_job(
                  fmt::format("called {}, which would act on every rank of its process, since "
                              "this system forbids unshare(CLONE_FS)",
                              name.text()));
            }
            return call_own(name.text(), argument);
          }};
}

}  // namespace

const char* path_for_rank(const char* path) {
  const RankProgram* const program = RankProgram::current();
  if (program == nullptr || path == nullptr || !std::string_view(path).starts_with("/proc/"))
    return path;
  const bool is_link =
      path == std::string_view("/proc/self/exe") || path == fmt::format("/proc/{}/exe", rank_pid());
  return is_link ? program->linker.executable().file.path().c_str() : path;
}

std::vector<Replacement> process_replacements() {
  return {{"__libc_start_main", start_main},
          {"_exit", exit_rank},
          {"_Exit", exit_rank},
          {"getpid", rank_pid},
          {"readlink", read_link},
          {"__readlink_chk", read_link},
          {"readlinkat", read_link_at},
          {"realpath", real_path},
          {"__realpath_chk", real_path},
          with_own_directory<"chdir">(),
          with_own_directory<"fchdir">(),
          with_own_directory<"umask">()};
}

}  // namespace weft::detail
