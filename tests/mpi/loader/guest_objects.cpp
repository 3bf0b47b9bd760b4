// What the dynamic linker gives a process.

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <thread>

#include "tests/mpi/loader/guest.hpp"
#include "tests/mpi/loader/guest_library.hpp"

namespace {

int program_number = 5;
thread_local int* program_pointer = &program_number;
/// More than a dynamic linker keeps spare.
alignas(256) thread_local std::array<int, 50'000> program_array{3};

[[gnu::constructor]] void construct_program() { library_text += " program"; }

std::filesystem::path path_with(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return info.dli_fname;
}

std::string file_with(const void* address) { return path_with(address).filename(); }

void globals() {
  // If these lay in their libraries, there would be no copy relocations to test.
  show("copied", file_with(&library_number), file_with(&std::cout), file_with(OBJECT_OF_MPI));
  show("first", library_number, library_pointer, library_text);
  program_number += my_rank();
  library_number += 10 * my_rank();
  inline_counter() += my_rank();
  if (my_rank() % 2 == 1) std::cout << std::hex;
  meet();
  show("globals", program_number, library_sum(), library_indirect());
  std::cout << my_rank() << " cout " << 255 << std::dec << '\n';
  try {
    library_throw();
  } catch (const LibraryError& error) {
    show("caught", error.what());
  }
}

void use_tls(const char* label) {
  program_array.back() += my_rank();
  library_tls += my_rank();
  meet();
  show(label, program_array.front(), program_array.back(), program_pointer == &program_number,
       reinterpret_cast<std::uintptr_t>(&program_array) % 256, library_sum(),
       library_static_tls(my_rank()));
}

void tls() {
  use_tls("main thread");
  // The second thread is likely to get the first one's memory.
  for (int round = 0; round < 2; ++round) {
    std::thread([] { std::thread(use_tls, "grandchild").join(); }).join();
  }
}

void plugins() {
  std::promise<int (*)(int)> opened;
  std::thread older([&] { show("older thread", opened.get_future().get()(0)); });
  show("not yet", dlopen("libguest-plugin.so", RTLD_NOW | RTLD_NOLOAD) == nullptr);
  void* plugin = dlopen("libguest-plugin.so", RTLD_NOW);
  const auto add = reinterpret_cast<int (*)(int)>(dlsym(plugin, "plugin_add"));
  add(my_rank());
  meet();
  show("plug-in", add(1), library_text, dlsym(RTLD_DEFAULT, "plugin_add") == nullptr);
  opened.set_value(add);
  older.join();

  dlclose(plugin);
  plugin = dlopen("libguest-plugin.so", RTLD_LAZY | RTLD_GLOBAL);
  show("again", reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "plugin_add"))(1), library_text);
  show("same", dlsym(plugin, "library_tls") == &library_tls,
       dlsym(dlopen(nullptr, RTLD_NOW), "library_number") == &library_number,
       dlsym(RTLD_NEXT, "library_number") == &library_number);
  show("missing", dlopen("libabsent.so", RTLD_NOW) == nullptr);
  show("cause", std::string(dlerror(), 44));
  show("told once", dlerror() == nullptr);
  show("no symbol", dlsym(plugin, "absent") == nullptr);
  show("has a cause", dlerror() != nullptr);
}

/// A library finds its installation by its own path.
void library_path() {
  const std::filesystem::path path = path_with(reinterpret_cast<void*>(&library_sum));
  show("installed in", path.parent_path().parent_path());
  std::array<char, PATH_MAX> origin{};
  dlinfo(dlopen(path.c_str(), RTLD_NOW), RTLD_DI_ORIGIN, origin.data());
  show("origin", std::filesystem::canonical(origin.data()));
}

void filter_libraries() {
  for (const std::string kind : {"filter", "auxiliary", "alone"}) {
    void* const library = dlopen(("libguest-" + kind + ".so").c_str(), RTLD_NOW);
    show("answered by", reinterpret_cast<const char* (*)()>(dlsym(library, "filtered_name"))());
  }
}

/// A program builds a library that it has failed to open. The library path has the working folder.
void late_library() {
  const std::string name = "liblate" + std::to_string(my_rank()) + ".so";
  show("before", dlopen(name.c_str(), RTLD_NOW) != nullptr);
  const std::filesystem::path library = path_with(reinterpret_cast<void*>(&library_sum));
  std::filesystem::copy_file(library.parent_path() / "libguest-second.so", name);
  show("after", dlopen(name.c_str(), RTLD_NOW) != nullptr);
}

/// Plug-ins that are open at the end are destroyed in the order in which they were opened,
/// unless the second uses the first one's variable.
void destructor_order() {
  const int flags = RTLD_NOW | (my_rank() % 2 == 0 ? RTLD_LOCAL : RTLD_GLOBAL);
  for (const char* name : {"libguest-first.so", "libguest-second.so"})
    *static_cast<int*>(dlsym(dlopen(name, flags), "farewell_rank")) = my_rank();
}

void handles() {
  MPI_Op check_type = MPI_OP_NULL;
  MPI_Op_create(
      [](void* in, void* out, int* /*count*/, MPI_Datatype* type) {
        if (*type == MPI_DOUBLE) *static_cast<double*>(out) += *static_cast<double*>(in);
      },
      1, &check_type);
  double sum = my_rank() + 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, library_double(), check_type, MPI_COMM_WORLD);
  MPI_Op_free(&check_type);
  show("handles", sum, library_double() == MPI_DOUBLE, check_type == MPI_OP_NULL);
}

void other_names() {
  int size = 0;
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  show("profiling name", size);
  for (void* library : {RTLD_DEFAULT, RTLD_NEXT, dlopen(MPI_LIBRARY, RTLD_NOW)}) {
    int rank = -1;
    reinterpret_cast<decltype(&MPI_Comm_rank)>(dlsym(library, "PMPI_Comm_rank"))(MPI_COMM_WORLD,
                                                                                 &rank);
    show("looked up", rank);
  }
}

/// Prints the line of /proc/self/maps for the library's code.
void code_pages() {
  const auto code = reinterpret_cast<std::uintptr_t>(&library_sum);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::uintptr_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    if (std::stoull(line, nullptr, 16) <= code && code < end)
      show("code", line.substr(line.find(' ') + 1, 4), line.substr(line.find('/')));
  }
}

void openmp_team() {
  void* const runtime = dlopen("libgomp.so.1", RTLD_NOW);
  std::atomic<int> members = 0;
  using Parallel = void(void (*)(void*), void*, unsigned, unsigned);
  reinterpret_cast<Parallel*>(dlsym(runtime, "GOMP_parallel"))(
      [](void* count) { ++*static_cast<std::atomic<int>*>(count); }, &members, 0, 0);
  show("team", members.load());
}

}  // namespace

Scenarios object_scenarios() {
  return {{"globals", globals},
          {"tls", tls},
          {"plugins", plugins},
          {"handles", handles},
          {"other-names", other_names},
          {"code-pages", code_pages},
          {"openmp", openmp_team},
          {"library-path", library_path},
          {"late-library", late_library},
          {"destructor-order", destructor_order},
          {"filter-libraries", filter_libraries}};
}
