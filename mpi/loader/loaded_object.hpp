#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "mpi/loader/elf_file.hpp"
#include "mpi/loader/placeholder.hpp"
#include "mpi/loader/sharing.hpp"

namespace weft::detail {

/// What `main` and the constructors are called with.
struct MainArguments {
  int count = 0;
  char** words = nullptr;
  char** environment = nullptr;
};

/// An executable or a library as one rank sees it: its own copy, or the one that all share.
struct LoadedObject {
  explicit LoadedObject(const ElfFile& file) : file(file), role(role_of(file)) {}

  /// Puts it into memory. A copy maps the file itself, so the ranks share each page until they
  /// write to it. Nothing is relocated.
  void map();
  /// Sets the access to the part of a copy that is constant once it has been relocated.
  void protect_relro(int access) const;
  /// Makes each pointer to `from` in a copy's data point to `to`.
  void redirect_pointers(void* from, void* to) const;
  /// Notes that it uses a symbol of `other`, which must then outlast it.
  void bind_to(LoadedObject& other);

  /// Calls the functions in the table that these entries of the dynamic section give.
  void call_all(Elf64_Sxword start, Elf64_Sxword size, const MainArguments& arguments) const;
  void run_constructors(const MainArguments& arguments) const;
  void run_destructors() const;

  template <class T = void>
  [[nodiscard]] T* at(Elf64_Addr address) const {
    return reinterpret_cast<T*>(handle->l_addr + address);  // NOLINT(performance-no-int-to-ptr)
  }
  [[nodiscard]] bool holds(const void* pointer) const;

  const ElfFile& file;
  LibraryRole role;
  LibraryHandle handle;
  std::size_t tls_offset = 0;  ///< How far below the thread pointer its block starts.

  /// The pointer variables of a shared library that the rank has its own of.
  std::map<const Elf64_Sym*, void*> own_pointers;

  std::vector<std::string> names;  ///< Those that it has been asked for by.
  std::vector<LoadedObject*> dependencies;
  /// Those of the dependencies whose symbols take the place of its own, if it is a filter.
  std::vector<LoadedObject*> filtees;
  /// Those that were opened apart from it, and whose symbols it uses.
  std::vector<LoadedObject*> bound_plugins;
  /// The executable or the plug-in that it was loaded for. It may use all of that one's libraries.
  LoadedObject* root = nullptr;
  bool is_plugin = false;          ///< It is a root, but not the executable.
  bool prefers_own_scope = false;  ///< `RTLD_DEEPBIND`
  int opened = 0;                  ///< Calls of `dlopen` that have not been closed.
  bool stays = false;              ///< Something else may point into it, so it is never closed.
  bool constructed = false;
};

/// A symbol of an object, or none.
struct Definition {
  explicit operator bool() const { return symbol != nullptr; }
  /// Where it lies, with nothing replaced or resolved.
  [[nodiscard]] void* place() const;
  [[nodiscard]] int type() const { return ELF64_ST_TYPE(symbol->st_info); }

  LoadedObject* object = nullptr;
  const Elf64_Sym* symbol = nullptr;
};

}  // namespace weft::detail
