#include "lib/job/openmp_runtimes.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <set>
#include <string>
#include <string_view>

#include "lib/job/machine.hpp"

namespace weft::detail {
namespace {

/// By name, since a plug-in's runtime is not in the global scope.
std::vector<std::string> paths_of_openmp_runtimes() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        const std::string_view path = object->dlpi_name;
        const std::string_view file = path.substr(path.rfind('/') + 1);
        const std::string_view name = file.substr(0, file.find_first_of(".-"));
        if (name == "libgomp" || name == "libomp" || name == "libiomp5")
          static_cast<std::vector<std::string>*>(found)->emplace_back(path);
        return 0;
      },
      &paths);
  return paths;
}

/// LLVM's and Intel's runtimes have this entry point, and GNU's does not.
void* llvm_entry_point(void* library) { return dlsym(library, "__kmpc_fork_call"); }

/// Starting a second of LLVM's or Intel's runtimes aborts the process. So of several, this keeps
/// only the one that the program's calls go to, and none if each is private to a plug-in.
std::vector<void*> usable_openmp_libraries() {
  std::vector<void*> libraries;
  for (const std::string& path : paths_of_openmp_runtimes()) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) libraries.push_back(library);
  }
  if (std::ranges::count_if(libraries, llvm_entry_point) > 1) {
    std::erase_if(libraries, [global = llvm_entry_point(RTLD_DEFAULT)](void* library) {
      const void* const own = llvm_entry_point(library);
      return own != nullptr && own != global;
    });
  }
  return libraries;
}

std::vector<OpenMpRuntime> loaded_openmp_runtimes() {
  std::vector<OpenMpRuntime> runtimes;
  for (void* library : usable_openmp_libraries()) {
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(dlsym(library, name));
      return function != nullptr;
    };
    // A runtime from before OpenMP 4.5 lacks some of these.
    if (OpenMpRuntime runtime{}; find(runtime.parallel, "GOMP_parallel") &&
                                 find(runtime.get_thread_num, "omp_get_thread_num") &&
                                 find(runtime.get_level, "omp_get_level") &&
                                 find(runtime.get_max_threads, "omp_get_max_threads") &&
                                 find(runtime.set_num_threads, "omp_set_num_threads") &&
                                 find(runtime.get_num_procs, "omp_get_num_procs") &&
                                 find(runtime.get_proc_bind, "omp_get_proc_bind") &&
                                 find(runtime.get_num_places, "omp_get_num_places") &&
                                 find(runtime.get_place_num_procs, "omp_get_place_num_procs") &&
                                 find(runtime.get_place_proc_ids, "omp_get_place_proc_ids")) {
      if (llvm_entry_point(library) == nullptr)
        find(runtime.pause_resource_all, "omp_pause_resource_all");
      runtimes.push_back(runtime);
    }
  }
  return runtimes;
}

std::vector<std::vector<int>> openmp_places(const OpenMpRuntime& runtime) {
  std::vector<std::vector<int>> places(runtime.get_num_places());
  for (int place = 0; place < std::ssize(places); ++place) {
    places[place].resize(runtime.get_place_num_procs(place));
    runtime.get_place_proc_ids(place, places[place].data());
    std::ranges::sort(places[place]);
  }
  return places;
}

}  // namespace

OpenMpSurvey survey_openmp() {
  OpenMpSurvey survey{loaded_openmp_runtimes(), {}, std::numeric_limits<int>::max()};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): Weft sets none
  const char* asked = std::getenv("OMP_NUM_THREADS");
  if (survey.runtimes.empty() && asked != nullptr && std::atoi(asked) > 0)
    survey.max_threads = std::atoi(asked);
  const std::vector<int> binding = allowed_cpus();
  std::set<int> cpus(binding.begin(), binding.end());
  for (const OpenMpRuntime& runtime : survey.runtimes) {
    const std::vector<std::vector<int>> places = openmp_places(runtime);
    // Inside a region, the other places belong to the other threads.
    if (runtime.get_level() == 0 && std::ranges::find(places, binding) != places.end()) {
      for (const std::vector<int>& place : places) cpus.insert(place.begin(), place.end());
      // The places may leave CPUs out. A runtime tells only how many the process had.
      const std::vector<int> cpuset = this_machine({}).cpuset;
      if (runtime.get_num_procs() == std::ssize(cpuset)) cpus.insert(cpuset.begin(), cpuset.end());
    }
    survey.max_threads = std::min(survey.max_threads, runtime.get_max_threads());
    // LLVM's runtime binds a thread when it first meets it.
    bind_thread(binding);
  }
  survey.cpus.assign(cpus.begin(), cpus.end());
  return survey;
}

}  // namespace weft::detail
