#pragma once

#include <vector>

// Weft links no OpenMP runtime, but works with those that the program or a plug-in has loaded.
namespace weft::detail {

/// The entry points of GNU's, LLVM's or Intel's runtime. All three have GNU's call for a region.
struct OpenMpRuntime {
  void (*parallel)(void (*body)(void*), void* state, unsigned threads, unsigned flags);
  int (*get_thread_num)();
  int (*get_level)();
  int (*get_max_threads)();
  void (*set_num_threads)(int threads);
  int (*get_num_procs)();
  int (*get_proc_bind)();
  int (*get_num_places)();
  int (*get_place_num_procs)(int place);
  void (*get_place_proc_ids)(int place, int* cpus);
  /// Only GNU's has it here, from GCC 9 on. It ends the threads of the caller's pool.
  int (*pause_resource_all)(int kind);

  /// Whether it pins its threads, as it does under `OMP_PROC_BIND` or `OMP_PLACES`.
  [[nodiscard]] bool binds() const { return get_proc_bind() != 0; }
};

/// What OpenMP means for a team that the calling thread starts.
struct OpenMpSurvey {
  std::vector<OpenMpRuntime> runtimes;  ///< They stay loaded.
  /// The calling thread's binding, or what that was before a runtime pinned the thread to a place.
  std::vector<int> cpus;
  /// The size that the program has asked for its teams, as by `OMP_NUM_THREADS`.
  int max_threads;
};

/// It also starts LLVM's runtime, which takes the binding of its first caller for the process's.
OpenMpSurvey survey_openmp();

}  // namespace weft::detail
