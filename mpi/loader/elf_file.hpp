#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/loader/descriptor.hpp"

namespace weft::detail {

struct SymbolQuery {
  /// Which of several versions a query that names none gets.
  enum class Prefer { oldest, newest };

  explicit SymbolQuery(std::string_view name, std::string_view version = {},
                       Prefer prefer = Prefer::newest);

  std::string_view name;
  std::string_view version;
  Prefer prefer;
  std::uint32_t gnu_hash = 5381;
};

/// An x86-64 executable or shared library on disk, read as the dynamic linker reads it: through its
/// segments. An "address" is relative to where the file is loaded. All ranks share one of these for
/// each file, and it stays mapped until the process ends.
class ElfFile {
 public:
  /// Throws `UsageError` if the file is something else, or damaged.
  explicit ElfFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] const Elf64_Ehdr& header() const;
  [[nodiscard]] std::span<const Elf64_Phdr> segments() const { return segments_; }
  /// The first of this type, or null.
  [[nodiscard]] const Elf64_Phdr* segment(Elf64_Word type) const;
  /// Where in the file these loaded bytes come from.
  [[nodiscard]] std::size_t offset_of(Elf64_Addr address, std::size_t bytes = 1) const;
  template <class T>
  [[nodiscard]] const T* at(Elf64_Addr address, std::size_t bytes = sizeof(T)) const {
    return reinterpret_cast<const T*>(bytes_.data() + offset_of(address, bytes));
  }

  /// An entry of the dynamic section, or zero.
  [[nodiscard]] Elf64_Xword dynamic(Elf64_Sxword tag) const;
  /// Whether `DT_FLAGS` has `flag`, or the section has the older entry that means the same.
  [[nodiscard]] bool has_flag(Elf64_Xword flag, Elf64_Sxword older_tag) const;
  /// An entry that is a string, such as `DT_SONAME`, or an empty one.
  [[nodiscard]] std::string_view text(Elf64_Sxword tag) const;
  /// The same for one that may repeat, such as `DT_NEEDED`.
  [[nodiscard]] std::vector<std::string_view> texts(Elf64_Sxword tag) const;
  /// The table that two entries give the address and the bytes of.
  template <class Entry>
  [[nodiscard]] std::span<const Entry> table(Elf64_Sxword start, Elf64_Sxword size) const {
    const std::size_t bytes = dynamic(size);
    if (bytes == 0) return {};
    return {at<Entry>(dynamic(start), bytes), bytes / sizeof(Entry)};
  }
  /// Those with addends: the general ones, and then those of the procedure linkage table.
  [[nodiscard]] std::vector<std::span<const Elf64_Rela>> relocations() const;

  [[nodiscard]] const Elf64_Sym& symbol(std::size_t index) const { return symbols_[index]; }
  [[nodiscard]] std::string_view name_of(const Elf64_Sym& symbol) const {
    return strings_ + symbol.st_name;
  }
  /// What a relocation that names this symbol asks for.
  [[nodiscard]] SymbolQuery query_for(std::size_t index) const;
  /// The definition that this file exports, or null.
  [[nodiscard]] const Elf64_Sym* find(const SymbolQuery& query) const;

 private:
  void map_contents();
  void read_versions();
  [[nodiscard]] std::string_view version_of(std::size_t index) const;
  /// Calls `visit` with each symbol index whose hash fits, until it returns true.
  template <class Visit>
  void walk_hash_chain(const SymbolQuery& query, Visit visit) const;
  [[noreturn]] void refuse_damaged() const;

  std::string path_;
  Descriptor descriptor_;
  std::span<const std::byte> bytes_;
  std::span<const Elf64_Phdr> segments_;
  std::span<const Elf64_Dyn> dynamic_;
  const char* strings_ = nullptr;
  const Elf64_Sym* symbols_ = nullptr;
  const Elf64_Versym* symbol_versions_ = nullptr;
  std::vector<std::string_view> version_names_;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* sysv_hash_ = nullptr;
};

}  // namespace weft::detail
