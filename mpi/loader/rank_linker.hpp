#pragma once

#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/fortran/fortran_rank.hpp"
#include "mpi/loader/library_search.hpp"
#include "mpi/loader/loaded_object.hpp"
#include "mpi/loader/relocation.hpp"
#include "mpi/loader/static_tls.hpp"

namespace weft::detail {

/// The dynamic linker of one rank. It binds symbols and orders constructors by glibc's rules, but
/// sees only the rank's own objects, and takes no lock that other ranks need. What cannot be loaded
/// throws `UsageError`.
class RankLinker {
 public:
  /// Finds the program's libraries, and loads nothing yet.
  explicit RankLinker(LibrarySearch& search);

  /// The executable, and then its libraries in the order in which symbols are looked for.
  [[nodiscard]] const SearchList& program() const { return program_; }
  [[nodiscard]] LoadedObject& executable() const { return *program_.front(); }
  [[nodiscard]] LoadedObject& c_library() const { return *c_library_; }
  [[nodiscard]] StaticTls& tls() { return tls_; }
  [[nodiscard]] const HandleCopies& handle_copies() const { return relocator_.handle_copies(); }
  [[nodiscard]] const FortranSentinels& sentinels() const { return sentinels_; }

  /// The names in `LD_PRELOAD` that the process should load for itself too. A profiler of MPI is
  /// only the ranks', or it would take Weft's own calls for another rank's.
  [[nodiscard]] std::vector<std::string> preloads_for_process();

  /// Maps and relocates the program.
  void load();
  /// Runs the constructors of `root` and of what it needs, unless they have run.
  void construct(LoadedObject& root, const MainArguments& arguments);
  /// The same for all but the executable.
  void construct_libraries(const MainArguments& arguments);
  /// Runs the destructors of all objects, as `exit` does.
  void destruct();

  // The functions of <dlfcn.h>. `caller` is an address in the code that calls them.
  void* open(const char* name, int flags, const void* caller, const MainArguments& arguments);
  void* find(void* handle, const SymbolQuery& query, const void* caller);
  void close(void* handle);

  /// The rank's own copies.
  [[nodiscard]] std::vector<const LoadedObject*> copies();

 private:
  LoadedObject* named(std::string_view name);
  LoadedObject* loaded_from(const ElfFile& file);
  LoadedObject& add(const ElfFile& wanted, std::string_view name);
  void add_dependencies(LoadedObject& root);
  LoadedObject& load_plugin(const ElfFile& file, std::string_view name, int flags);
  void link(LoadedObject& root, bool lazy);
  [[nodiscard]] SearchList scope_of(const LoadedObject& object) const;
  LoadedObject& holder_of(const void* code);
  LoadedObject& with_handle(void* handle);

  LibrarySearch& search_;
  std::recursive_mutex mutex_;  ///< Held by the functions of <dlfcn.h>, whose constructors nest.
  std::list<LoadedObject> objects_;
  std::list<LoadedObject> closed_;  ///< They stay in memory.
  SearchList program_;
  SearchList global_;  ///< The program, and what was opened with `RTLD_GLOBAL`.
  LoadedObject* c_library_ = nullptr;
  Relocator relocator_;
  StaticTls tls_;
  FortranSentinels sentinels_;
};

}  // namespace weft::detail
