// Threads are started by the process's C library, which Weft and MPI need on them. Their keys are
// its too, since a thread has one table of them.

#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <memory>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/replacements.hpp"
#include "mpi/loader/traps.hpp"

extern "C" int __cxa_thread_atexit_impl(void (*destroy)(void*), void* object, void* library);

namespace weft::detail {
namespace {

struct ThreadStart {
  RankProgram& program;
  void* (*function)(void*);
  void* argument;
};

/// A thread is its rank's until it has destroyed the program's `thread_local` objects, which are
/// younger than this one.
struct ThreadAdoption {
  explicit ThreadAdoption(RankProgram& program) : program(program) { program.adopt_thread(); }
  ~ThreadAdoption() {
    program.threads.leave_thread();
    program.linker.tls().leave_thread();
  }

  RankProgram& program;
};

void* run_rank_thread(void* argument) {
  const ThreadStart start = *std::unique_ptr<ThreadStart>(static_cast<ThreadStart*>(argument));
  thread_local const ThreadAdoption adoption(start.program);
  return start.function(start.argument);
}

/// A stack also holds the thread-local storage, of which there is more than the program knows.
void enlarge_stack(pthread_attr_t& attributes) {
  void* start = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &start, &bytes);
  const bool is_programs_memory = reinterpret_cast<std::uintptr_t>(start) + bytes != 0;
  if (bytes > 0 && !is_programs_memory)
    pthread_attr_setstacksize(&attributes, bytes + 2 * plugin_tls_bytes);
}

int create_thread(pthread_t* thread, const pthread_attr_t* wanted, void* (*function)(void*),
                  void* argument) {
  auto* const start = new ThreadStart{RankProgram::calling("pthread_create"), function, argument};
  pthread_attr_t attributes{};
  if (wanted != nullptr) {
    attributes = *wanted;
  } else {
    own(pthread_getattr_default_np, "pthread_getattr_default_np")(&attributes);
  }
  enlarge_stack(attributes);
  const int error = pthread_create(thread, &attributes, run_rank_thread, start);
  if (wanted == nullptr) own(pthread_attr_destroy, "pthread_attr_destroy")(&attributes);
  if (error != 0) delete start;
  return error;
}

/// `thrd_join` takes the `int` from the same register as a pointer.
int create_c11_thread(pthread_t* thread, void* (*function)(void*), void* argument) {
  return create_thread(thread, nullptr, function, argument) == 0 ? thrd_success : thrd_error;
}

void exit_thread(void* result) {
  if (const RankProgram* program = RankProgram::current();
      program != nullptr && program->threads.is_main_thread()) {
    stop_job("called pthread_exit on its main thread, which Weft still needs");
  }
  pthread_exit(result);
}

/// The main thread's objects are destroyed by the rank's `exit`, and others when their thread ends.
int destroy_with_thread(void (*destroy)(void*), void* object, void* library) {
  const RankProgram* const program = RankProgram::current();
  if (program != nullptr && program->threads.is_main_thread())
    return own(__cxa_thread_atexit_impl, "__cxa_thread_atexit_impl")(destroy, object, library);
  return __cxa_thread_atexit_impl(destroy, object, library);
}

int create_key(pthread_key_t* key, void (*destroy)(void*)) {
  if (pthread_key_create(key, destroy) != 0)
    stop_job("called pthread_key_create, and its process has no key left. Run fewer ranks in each");
  if (RankProgram* program = RankProgram::current()) program->threads.add_key(*key);
  return 0;
}

int delete_key(pthread_key_t key) {
  if (RankProgram* program = RankProgram::current()) program->threads.remove_key(key);
  return pthread_key_delete(key);
}

}  // namespace

std::vector<Replacement> thread_replacements() {
  return {{"pthread_create", create_thread},
          {"thrd_create", create_c11_thread},
          {"pthread_exit", exit_thread},
          {"thrd_exit", exit_thread},
          {"__cxa_thread_atexit_impl", destroy_with_thread},
          {"pthread_key_create", create_key},
          {"__pthread_key_create", create_key},
          {"pthread_key_delete", delete_key},
          {"pthread_getspecific", pthread_getspecific},
          {"__pthread_getspecific", pthread_getspecific},
          {"pthread_setspecific", pthread_setspecific},
          {"__pthread_setspecific", pthread_setspecific},
          {"tss_create", create_key},
          {"tss_delete", delete_key},
          {"tss_get", tss_get},
          {"tss_set", tss_set}};
}

}  // namespace weft::detail
