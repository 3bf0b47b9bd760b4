#include "mpi/loader/import_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace weft::detail {
namespace {

bool is_unimplemented(const Definition& definition, std::string_view name) {
  if (!definition || definition.type() != STT_FUNC) return false;
  const LibraryRole role = definition.object->role;
  // Nothing is loaded, so any address will do for the original.
  return belongs_to_mpi(role) && stand_in_for(role, name, definition.object) == nullptr;
}

/// For each function, the names of the files that import it.
std::map<std::string_view, std::set<std::string>> unimplemented_imports(const SearchList& program) {
  std::map<std::string_view, std::set<std::string>> imports;
  for (const LoadedObject* object : program) {
    // MPICH's Fortran library imports every function.
    if (!is_copied(object->role) || belongs_to_mpi(object->role)) continue;
    for (const std::span<const Elf64_Rela> table : object->file.relocations()) {
      for (const Elf64_Rela& entry : table) {
        const std::size_t index = ELF64_R_SYM(entry.r_info);
        if (index == 0 || object->file.symbol(index).st_shndx != SHN_UNDEF) continue;
        const SymbolQuery query = object->file.query_for(index);
        if (is_unimplemented(look_up(program, query), query.name))
          imports[query.name].insert(std::filesystem::path(object->file.path()).filename());
      }
    }
  }
  return imports;
}

}  // namespace

bool report_imports(const RankLinker& linker) {
  for (const bool copied : {true, false}) {
    fmt::print("{}:\n", copied ? "Private to each rank" : "Shared by the ranks of a process");
    for (const LoadedObject* object : linker.program()) {
      if (is_copied(object->role) == copied) fmt::print("  {}\n", object->file.path());
    }
  }
  const auto imports = unimplemented_imports(linker.program());
  fmt::print("{}\n", imports.empty()
                         ? "Every MPI function that it imports is implemented."
                         : "Imported but not implemented, so that a call would end the job:");
  for (const auto& [name, files] : imports) {
    fmt::print("  {:<32}", name);
    for (const std::string& file : files) fmt::print(" {}", file);
    fmt::print("\n");
  }
  const auto is_cxx_bindings = [](const LoadedObject* object) {
    const std::string_view name = object->file.text(DT_SONAME);
    return name.starts_with("libmpi_cxx.") || name.starts_with("libmpicxx.") ||
           name.starts_with("libmpichcxx.");
  };
  if (!imports.empty() && std::ranges::any_of(linker.program(), is_cxx_bindings)) {
    fmt::print(
        "mpicxx has added MPI's obsolete C++ bindings, which import many of these, used or not.\n"
        "To leave them out, compile with -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX.\n");
  }
  return imports.empty();
}

}  // namespace weft::detail
