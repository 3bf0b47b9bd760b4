#include "mpi/loader/rank_program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

/// How long a failing rank lets the others of its process go on. One of them may be about to
/// print the reason.
constexpr std::chrono::seconds patience_for_siblings{1};

[[gnu::tls_model("initial-exec")]] thread_local RankProgram* current_program = nullptr;
std::atomic<RankProgram*> first_program{nullptr};
std::atomic<int> exited_programs{0};

// These two handlers are registered first. So they run last, in place of the end of the process.
void end_quick_exit(void* /*unused*/, int code) {
  RankProgram::calling("quick_exit").exit_now(code);
}

void end_exit(int code, void* program) {
  // A thread of no rank may have called `exit`.
  current_program = static_cast<RankProgram*>(program);
  // In glibc this is the step of `exit` that flushes every stream. It closes none.
  own(fcloseall, "fcloseall")();
  current_program->exit_now(code);
}

}  // namespace

void* own_symbol(std::string_view name) {
  const RankLinker& linker =
      (current_program != nullptr ? *current_program : *first_program).linker;
  const SymbolQuery query(name);
  Definition found{&linker.c_library(), linker.c_library().file.find(query)};
  if (!found) stop_job(fmt::format("needs {} in the C library, which lacks it", name));
  // The executable may have taken a variable over.
  if (found.type() == STT_OBJECT) found = look_up(linker.program(), query);
  return found.place();
}

int fail_with_errno(int error) {
  *own(__errno_location, "__errno_location")() = error;
  return -1;
}

RankProgram::RankProgram(LibrarySearch& search, RankStart start)
    : linker(search),
      streams(start.rank),
      start_(std::move(start)),
      // Containers often forbid this call.
      has_own_directory_(unshare(CLONE_FS) == 0 || start_.ranks_in_process == 1) {
  for (std::vector<std::string>* list : {&start_.arguments, &start_.environment}) {
    for (std::string& word : *list) words_.push_back(word.data());
    words_.push_back(nullptr);
  }
}

RankProgram* RankProgram::current() { return current_program; }

RankProgram& RankProgram::calling(std::string_view function) {
  if (current_program == nullptr) stop_job(fmt::format("called {}", function));
  return *current_program;
}

MainArguments RankProgram::arguments() {
  return {static_cast<int>(start_.arguments.size()), words_.data(),
          *static_cast<char***>(own_symbol("__environ"))};
}

int RankProgram::run(Comm& world) {
  speak_for_rank(start_.rank);
  linker.load();
  mpi_ = &begin_mpi_rank(world, linker.handle_copies());
  fortran_rank = &fortran_;
  const Descriptor first_directory(open(".", O_PATH | O_CLOEXEC));
  if (sigsetjmp(end_of_run_, 0) == 0) start_program();

  signals.end();
  threads.forget_main_thread();
  current_program = nullptr;
  streams.end();
  // Weft's own files, such as the timeline, are named from there.
  [[maybe_unused]] const int ignored = fchdir(first_directory.get());
  end_mpi_rank(*mpi_);
  return exit_code_;
}

void RankProgram::start_program() {
  RankProgram* none = nullptr;
  first_program.compare_exchange_strong(none, this);
  linker.tls().enter_thread();
  current_program = this;
  threads.enter_thread();
  signals.begin();

  // This is how the dynamic linker starts a second C library, for `dlmopen`.
  call_own("__libc_early_init", AnyArgument{0});
  linker.tls().lend_values_to_other_threads();
  MainArguments first = arguments();
  first.environment = first.words + first.count + 1;
  linker.construct(linker.c_library(), first);
  // `putc` and its kin take no lock until their library knows of a second thread. It starts none
  // itself, and a sibling that helps with a kernel is one too.
  call_own("_IO_enable_locks", AnyArgument{0});
  streams.begin(linker.c_library());
  own(on_exit, "on_exit")(end_exit, this);
  call_own("__cxa_at_quick_exit", reinterpret_cast<AnyArgument>(&end_quick_exit), nullptr);

  const LoadedObject& executable = linker.executable();
  executable.call_all(DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ, first);
  linker.construct_libraries(first);
  // The entry point passes `main` to `__libc_start_main`, which is replaced by `run_main`.
  executable.at<void()>(executable.file.header().e_entry)();
  std::abort();
}

void RankProgram::run_main(int (*main)(int, char**, char**),
                           void (*construct)(int, char**, char**)) {
  own(on_exit, "on_exit")(
      [](int /*code*/, void* linker) { static_cast<RankLinker*>(linker)->destruct(); }, &linker);
  if (const MainArguments given = arguments(); construct != nullptr) {
    construct(given.count, given.words, given.environment);
  } else {
    linker.executable().run_constructors(given);
  }
  const MainArguments given = arguments();
  own(exit, "exit")(main(given.count, given.words, given.environment));
  std::abort();
}

void RankProgram::adopt_thread() {
  linker.tls().enter_thread();
  current_program = this;
  speak_for_rank(start_.rank);
  call_own("__ctype_init", AnyArgument{0});
  join_mpi_rank(*mpi_);
  fortran_rank = &fortran_;
  threads.enter_thread();
}

void RankProgram::exit_now(int code) {
  code &= 0xff;
  if (is_forked_process()) _exit(code);
  if (!is_exiting_.exchange(true)) {
    exit_code_ = code;
    ++exited_programs;
    const MpiPhase phase = mpi_phase(*mpi_);
    if (phase == MpiPhase::initialized || (phase == MpiPhase::before_init && code != 0))
      fail_job(code, phase);
    threads.stop_others(linker.copies());
  }
  threads.stop_this_thread();
  return_from_run();
}

void RankProgram::return_from_run() { siglongjmp(end_of_run_, 1); }

void RankProgram::fail_job(int code, MpiPhase phase) {
  const auto deadline = std::chrono::steady_clock::now() + patience_for_siblings;
  static std::atomic<bool> another_failed_first{false};
  if (another_failed_first.exchange(true)) {
    for (;;) pause();
  }
  while (exited_programs < start_.ranks_in_process && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  stop_job(fmt::format("exited with code {}{}", code,
                       phase == MpiPhase::initialized ? " without calling MPI_Finalize" : ""),
           code);
}

}  // namespace weft::detail
