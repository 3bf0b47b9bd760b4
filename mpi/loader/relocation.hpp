#pragma once

#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "mpi/compat/entry_points.hpp"
#include "mpi/loader/loaded_object.hpp"

namespace weft::detail {

/// The objects that a symbol is looked for in, in order.
using SearchList = std::vector<LoadedObject*>;

Definition look_up(std::span<LoadedObject* const> objects, const SymbolQuery& query);

/// What a program gets for a definition. Here the functions of MPI become Weft's, or traps, and
/// some of the C library's are replaced.
void* address_for_program(const Definition& definition);

/// Applies the relocations of one rank's copies, as the x86-64 psABI defines them.
class Relocator {
 public:
  /// Applies those that call no code and copy no data. With `lazy`, a missing function is an error
  /// only when it is called. Throws `UsageError`.
  void relocate(LoadedObject& object, const SearchList& scope, bool lazy);
  /// Applies the rest, for all the objects that were given to `relocate`, in that order.
  void finish();
  /// Drops what `finish` would do, after a failure.
  void cancel();

  /// A rank has one definition of a `STB_GNU_UNIQUE` symbol, even across plug-ins that do not see
  /// each other. This gives that one, and any other kind of definition as it is.
  Definition unify(const Definition& definition);

  [[nodiscard]] const HandleCopies& handle_copies() const { return handles_; }

 private:
  /// A relocation that waits for `finish`.
  struct Postponed {
    LoadedObject* object;
    const Elf64_Rela* entry;
    Definition definition;
  };

  Definition resolve(LoadedObject& object, std::size_t index, std::span<LoadedObject* const> scope);
  void apply(LoadedObject& object, const Elf64_Rela& entry, const Definition& definition,
             bool lazy);
  void copy_data(const Postponed& copy);

  std::vector<Postponed> copies_;
  std::vector<Postponed> indirect_;
  std::unordered_map<std::string_view, Definition> unique_;
  std::vector<std::string_view> unfinished_unique_;
  HandleCopies handles_;
};

}  // namespace weft::detail
