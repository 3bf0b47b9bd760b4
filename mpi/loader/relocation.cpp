#include "mpi/loader/relocation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <weft/error.hpp>

#include "mpi/loader/replacements.hpp"
#include "mpi/loader/static_tls.hpp"
#include "mpi/loader/traps.hpp"
#include "mpi/loader/weft_libraries.hpp"

namespace weft::detail {
namespace {

// The packed form of relative relocations, which <elf.h> has only since glibc 2.36.
constexpr Elf64_Sxword relr_size_tag = 35;
constexpr Elf64_Sxword relr_tag = 36;

template <class Value>
void store_word(void* place, Value value) {
  static_assert(sizeof(value) == sizeof(Elf64_Addr));
  std::memcpy(place, static_cast<const void*>(&value), sizeof(value));
}

/// An even entry is the address of a word. An odd one has a bit for each of the next 63 words.
void apply_packed_relocations(const LoadedObject& object) {
  const Elf64_Addr base = object.handle->l_addr;
  Elf64_Addr next = 0;
  for (const Elf64_Xword entry : object.file.table<Elf64_Xword>(relr_tag, relr_size_tag)) {
    if (entry % 2 == 0) {
      *object.at<Elf64_Addr>(entry) += base;
      next = entry + sizeof(Elf64_Addr);
      continue;
    }
    for (int bit = 1; bit < 64; ++bit, next += sizeof(Elf64_Addr)) {
      if ((entry >> bit) % 2 != 0) *object.at<Elf64_Addr>(next) += base;
    }
  }
}

/// The distance from the thread pointer to the block of the object that has this variable.
std::ptrdiff_t tls_block_of(const Definition& variable) {
  if (!is_copied(variable.object->role)) {
    throw UsageError(fmt::format("ranks cannot use the thread-local variable {} of {}",
                                 variable.object->file.name_of(*variable.symbol),
                                 variable.object->file.path()));
  }
  return -static_cast<std::ptrdiff_t>(variable.object->tls_offset);
}

/// Gives false for a relocation of another kind.
bool apply_tls_relocation(void* place, const Elf64_Rela& entry, const Definition& variable) {
  const std::ptrdiff_t within = variable.symbol->st_value + entry.r_addend;
  switch (ELF64_R_TYPE(entry.r_info)) {
    case R_X86_64_DTPMOD64:
      store_word(place, tls_block_of(variable));
      return true;
    case R_X86_64_DTPOFF64:
      store_word(place, within);
      return true;
    case R_X86_64_TPOFF64:
      store_word(place, tls_block_of(variable) + within);
      return true;
    case R_X86_64_TLSDESC:
      store_word(place, tls_descriptor_function());
      store_word(static_cast<Elf64_Addr*>(place) + 1, tls_block_of(variable) + within);
      return true;
    default:
      return false;
  }
}

void store_address(const LoadedObject& object, const Elf64_Rela& entry, void* address) {
  const Elf64_Sxword addend = ELF64_R_TYPE(entry.r_info) == R_X86_64_64 ? entry.r_addend : 0;
  store_word(object.at(entry.r_offset), reinterpret_cast<Elf64_Addr>(address) + addend);
}

void* call_resolver(void* resolver) { return reinterpret_cast<void* (*)()>(resolver)(); }

}  // namespace

Definition look_up(std::span<LoadedObject* const> objects, const SymbolQuery& query) {
  for (LoadedObject* object : objects) {
    if (const Elf64_Sym* symbol = object->file.find(query)) return {object, symbol};
  }
  return {};
}

void* address_for_program(const Definition& definition) {
  const int type = definition.type();
  if (type == STT_TLS)
    return thread_pointer() + tls_block_of(definition) + definition.symbol->st_value;
  void* const place = definition.place();
  if (type != STT_FUNC && type != STT_GNU_IFUNC) return place;

  const std::string_view name = definition.object->file.name_of(*definition.symbol);
  switch (definition.object->role) {
    case LibraryRole::site_mpi:
    case LibraryRole::other_bindings:
    case LibraryRole::copied_bindings:
      if (void* const function = stand_in_for(definition.object->role, name, place))
        return function;
      return trap(fmt::format("called {}, which weft-exec does not implement", name));
    case LibraryRole::c_library:
    case LibraryRole::dynamic_linker:
      if (void* const function = find_replacement(name)) return function;
      break;
    case LibraryRole::own:
      if (void* const function = exception_state_function(definition.object->file, name))
        return function;
      break;
    case LibraryRole::shared:
      break;
  }
  return type == STT_GNU_IFUNC ? call_resolver(place) : place;
}

Definition Relocator::unify(const Definition& definition) {
  if (!definition || ELF64_ST_BIND(definition.symbol->st_info) != STB_GNU_UNIQUE) return definition;
  const std::string_view name = definition.object->file.name_of(*definition.symbol);
  const auto [entry, is_new] = unique_.try_emplace(name, definition);
  if (is_new) unfinished_unique_.push_back(name);
  entry->second.object->stays = true;
  return entry->second;
}

Definition Relocator::resolve(LoadedObject& object, std::size_t index,
                              std::span<LoadedObject* const> scope) {
  const Elf64_Sym& symbol = object.file.symbol(index);
  const bool is_own =
      symbol.st_shndx != SHN_UNDEF && ELF64_ST_VISIBILITY(symbol.st_other) != STV_DEFAULT;
  if (is_own || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return {&object, &symbol};
  const Definition found = unify(look_up(scope, object.file.query_for(index)));
  if (found) object.bind_to(*found.object);
  return found;
}

void Relocator::relocate(LoadedObject& object, const SearchList& scope, bool lazy) {
  SearchList order = scope;
  if (object.file.has_flag(DF_SYMBOLIC, DT_SYMBOLIC)) order.insert(order.begin(), &object);
  if (object.file.has_flag(DF_BIND_NOW, DT_BIND_NOW)) lazy = false;

  apply_packed_relocations(object);
  // Linkers sort relocations by symbol.
  std::size_t last_index = 0;
  Definition last = resolve(object, 0, order);
  for (const std::span<const Elf64_Rela> table : object.file.relocations()) {
    for (const Elf64_Rela& entry : table) {
      const std::size_t index = ELF64_R_SYM(entry.r_info);
      if (ELF64_R_TYPE(entry.r_info) == R_X86_64_RELATIVE) {
        store_word(object.at(entry.r_offset), object.at(entry.r_addend));
      } else if (ELF64_R_TYPE(entry.r_info) == R_X86_64_COPY) {
        SearchList others = scope;
        std::erase(others, &object);
        apply(object, entry, look_up(others, object.file.query_for(index)), false);
      } else {
        if (index != last_index) last = resolve(object, last_index = index, order);
        apply(object, entry, last, lazy);
      }
    }
  }
}

void Relocator::apply(LoadedObject& object, const Elf64_Rela& entry, const Definition& definition,
                      bool lazy) {
  const unsigned kind = ELF64_R_TYPE(entry.r_info);
  if (!definition) {
    const Elf64_Sym& wanted = object.file.symbol(ELF64_R_SYM(entry.r_info));
    const std::string_view name = object.file.name_of(wanted);
    if (ELF64_ST_BIND(wanted.st_info) == STB_WEAK) {
      if (kind != R_X86_64_COPY) store_address(object, entry, nullptr);
    } else if (lazy && kind == R_X86_64_JUMP_SLOT) {
      store_address(object, entry,
                    trap(fmt::format("called {}, which no library defined when {} was loaded", name,
                                     object.file.path())));
    } else {
      throw UsageError(fmt::format("{}: undefined symbol: {}", object.file.path(), name));
    }
    return;
  }

  if (kind == R_X86_64_COPY) {
    copies_.push_back({&object, &entry, definition});
  } else if (kind == R_X86_64_IRELATIVE) {
    indirect_.push_back({&object, &entry, {}});
  } else if (kind == R_X86_64_64 || kind == R_X86_64_GLOB_DAT || kind == R_X86_64_JUMP_SLOT) {
    if (definition.type() == STT_GNU_IFUNC) {
      indirect_.push_back({&object, &entry, definition});
    } else {
      store_address(object, entry, address_for_program(definition));
    }
  } else if (kind != R_X86_64_NONE &&
             !apply_tls_relocation(object.at(entry.r_offset), entry, definition)) {
    throw UsageError(fmt::format("{} has a relocation of type {}. Compile all of it with -fPIC",
                                 object.file.path(), kind));
  }
}

void Relocator::copy_data(const Postponed& copy) {
  const Elf64_Sym& room = copy.object->file.symbol(ELF64_R_SYM(copy.entry->r_info));
  void* const place = copy.object->at(copy.entry->r_offset);
  void* const original = copy.definition.place();
  std::memcpy(place, original, std::min(room.st_size, copy.definition.symbol->st_size));
  if (copy.definition.object->role != LibraryRole::site_mpi ||
      !copy.object->file.name_of(room).starts_with("ompi_") || room.st_size < sizeof(void*)) {
    return;
  }
  store_word(place, original);
  handles_.copies.push_back({place, original});
  const auto [lowest, highest] =
      std::ranges::minmax(handles_.copies, {}, &HandleCopies::Copy::in_program);
  handles_.first_address = reinterpret_cast<std::uintptr_t>(lowest.in_program);
  handles_.span_bytes =
      reinterpret_cast<std::uintptr_t>(highest.in_program) + 1 - handles_.first_address;
}

void Relocator::finish() {
  // A resolver may read a variable that the executable has copied, and such a variable may hold
  // what a resolver gives. So the data is copied both before and after.
  for (const Postponed& copy : copies_) copy_data(copy);
  for (const auto& [object, entry, definition] : indirect_) {
    store_address(
        *object, *entry,
        definition ? address_for_program(definition) : call_resolver(object->at(entry->r_addend)));
  }
  for (const Postponed& copy : copies_) {
    if (is_copied(copy.definition.object->role)) copy_data(copy);
  }
  unfinished_unique_.clear();
  cancel();
}

void Relocator::cancel() {
  for (const std::string_view name : unfinished_unique_) unique_.erase(name);
  unfinished_unique_ = {};
  copies_.clear();
  indirect_.clear();
}

}  // namespace weft::detail
