#include "mpi/loader/elf_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include <weft/error.hpp>

namespace weft::detail {
namespace {

/// In `DT_VERSYM`, this bit marks a version that is not the default.
constexpr Elf64_Versym hidden_version = 0x8000;

std::uint32_t sysv_hash(std::string_view name) {
  std::uint32_t hash = 0;
  for (const unsigned char letter : name) {
    hash = (hash << 4) + letter;
    hash = (hash ^ ((hash & 0xf0000000) >> 24)) & 0x0fffffff;
  }
  return hash;
}

bool is_exported(const Elf64_Sym& symbol) {
  return symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
}

}  // namespace

SymbolQuery::SymbolQuery(std::string_view name, std::string_view version, Prefer prefer)
    : name(name), version(version), prefer(prefer) {
  for (const unsigned char letter : name) gnu_hash = gnu_hash * 33 + letter;
}

ElfFile::ElfFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  map_contents();
  const Elf64_Phdr* const section = segment(PT_DYNAMIC);
  if (section == nullptr) return;
  dynamic_ = {at<Elf64_Dyn>(section->p_vaddr, section->p_filesz),
              section->p_filesz / sizeof(Elf64_Dyn)};
  dynamic_ =
      dynamic_.first(std::ranges::find(dynamic_, DT_NULL, &Elf64_Dyn::d_tag) - dynamic_.begin());
  strings_ = at<char>(dynamic(DT_STRTAB), dynamic(DT_STRSZ));
  symbols_ = at<Elf64_Sym>(dynamic(DT_SYMTAB));
  if (const Elf64_Addr hash = dynamic(DT_GNU_HASH)) gnu_hash_ = at<std::uint32_t>(hash);
  if (const Elf64_Addr hash = dynamic(DT_HASH)) sysv_hash_ = at<std::uint32_t>(hash);
  read_versions();
}

void ElfFile::map_contents() {
  const auto refuse_unreadable = [&] {
    throw UsageError(fmt::format("cannot read {}: {}", path_, std::strerror(errno)));
  };
  struct stat status{};
  if (descriptor() < 0 || fstat(descriptor(), &status) != 0) refuse_unreadable();
  const std::size_t size = status.st_size;
  Elf64_Ehdr start{};
  if (pread(descriptor(), &start, sizeof(start), 0) != sizeof(start) ||
      std::memcmp(start.e_ident, ELFMAG, SELFMAG) != 0) {
    throw UsageError(fmt::format("{} is not an ELF program or library", path_));
  }
  if (start.e_ident[EI_CLASS] != ELFCLASS64 || start.e_machine != EM_X86_64)
    throw UsageError(fmt::format("{} was not built for x86-64", path_));

  void* const contents = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor(), 0);
  if (contents == MAP_FAILED) refuse_unreadable();
  bytes_ = {static_cast<const std::byte*>(contents), size};
  const auto lies_within = [&](std::size_t offset, std::size_t bytes) {
    return offset <= size && bytes <= size - offset;
  };
  if (!lies_within(start.e_phoff, start.e_phnum * sizeof(Elf64_Phdr))) refuse_damaged();
  segments_ = {reinterpret_cast<const Elf64_Phdr*>(bytes_.data() + start.e_phoff), start.e_phnum};
  for (const Elf64_Phdr& each : segments_) {
    if (each.p_type == PT_LOAD && !lies_within(each.p_offset, each.p_filesz)) refuse_damaged();
  }
}

void ElfFile::read_versions() {
  if (dynamic(DT_VERSYM) == 0) return;
  symbol_versions_ = at<Elf64_Versym>(dynamic(DT_VERSYM));
  const auto name_version = [&](std::size_t number, Elf64_Word name) {
    number &= ~hidden_version;
    version_names_.resize(std::max(version_names_.size(), number + 1));
    version_names_[number] = strings_ + name;
  };

  Elf64_Addr address = dynamic(DT_VERDEF);
  for (std::size_t left = dynamic(DT_VERDEFNUM); left > 0; --left) {
    const auto& defined = *at<Elf64_Verdef>(address);
    if ((defined.vd_flags & VER_FLG_BASE) == 0)
      name_version(defined.vd_ndx, at<Elf64_Verdaux>(address + defined.vd_aux)->vda_name);
    address += defined.vd_next;
  }
  address = dynamic(DT_VERNEED);
  for (std::size_t left = dynamic(DT_VERNEEDNUM); left > 0; --left) {
    const auto& library = *at<Elf64_Verneed>(address);
    Elf64_Addr entry = address + library.vn_aux;
    for (int count = 0; count < library.vn_cnt; ++count) {
      const auto& wanted = *at<Elf64_Vernaux>(entry);
      name_version(wanted.vna_other, wanted.vna_name);
      entry += wanted.vna_next;
    }
    address += library.vn_next;
  }
}

void ElfFile::refuse_damaged() const {
  throw UsageError(fmt::format("{} is damaged or cut short", path_));
}

const Elf64_Ehdr& ElfFile::header() const {
  return *reinterpret_cast<const Elf64_Ehdr*>(bytes_.data());
}

const Elf64_Phdr* ElfFile::segment(Elf64_Word type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

std::size_t ElfFile::offset_of(Elf64_Addr address, std::size_t bytes) const {
  for (const Elf64_Phdr& each : segments_) {
    const std::size_t skipped = address - each.p_vaddr;
    if (each.p_type == PT_LOAD && skipped < each.p_filesz && bytes <= each.p_filesz - skipped)
      return each.p_offset + skipped;
  }
  refuse_damaged();
}

Elf64_Xword ElfFile::dynamic(Elf64_Sxword tag) const {
  const auto found = std::ranges::find(dynamic_, tag, &Elf64_Dyn::d_tag);
  return found == dynamic_.end() ? 0 : found->d_un.d_val;
}

bool ElfFile::has_flag(Elf64_Xword flag, Elf64_Sxword older_tag) const {
  return (dynamic(DT_FLAGS) & flag) != 0 ||
         std::ranges::count(dynamic_, older_tag, &Elf64_Dyn::d_tag) > 0;
}

std::string_view ElfFile::text(Elf64_Sxword tag) const {
  const Elf64_Xword offset = dynamic(tag);
  return offset == 0 ? "" : strings_ + offset;
}

std::vector<std::string_view> ElfFile::texts(Elf64_Sxword tag) const {
  std::vector<std::string_view> names;
  for (const Elf64_Dyn& entry : dynamic_) {
    if (entry.d_tag == tag) names.emplace_back(strings_ + entry.d_un.d_val);
  }
  return names;
}

std::vector<std::span<const Elf64_Rela>> ElfFile::relocations() const {
  return {table<Elf64_Rela>(DT_RELA, DT_RELASZ), table<Elf64_Rela>(DT_JMPREL, DT_PLTRELSZ)};
}

std::string_view ElfFile::version_of(std::size_t index) const {
  if (symbol_versions_ == nullptr) return {};
  const std::size_t number = symbol_versions_[index] & ~hidden_version;
  return number < version_names_.size() ? version_names_[number] : std::string_view();
}

SymbolQuery ElfFile::query_for(std::size_t index) const {
  return SymbolQuery(name_of(symbols_[index]), version_of(index), SymbolQuery::Prefer::oldest);
}

template <class Visit>
void ElfFile::walk_hash_chain(const SymbolQuery& query, Visit visit) const {
  if (gnu_hash_ != nullptr) {
    const std::uint32_t hash = query.gnu_hash;
    const std::uint32_t bucket_count = gnu_hash_[0];
    const std::uint32_t first_hashed = gnu_hash_[1];
    const std::uint32_t filter_words = gnu_hash_[2];
    const std::uint32_t filter_shift = gnu_hash_[3];
    if (bucket_count == 0) return;
    const auto* const filter = reinterpret_cast<const std::uint64_t*>(gnu_hash_ + 4);
    const std::uint64_t word = filter[(hash / 64) & (filter_words - 1)];
    if (((word >> (hash % 64)) & (word >> ((hash >> filter_shift) % 64)) & 1) == 0) return;
    const auto* const buckets = reinterpret_cast<const std::uint32_t*>(filter + filter_words);
    // A chain holds each symbol's hash, with the lowest bit set in the last one.
    for (std::uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
      const std::uint32_t entry = buckets[bucket_count + index - first_hashed];
      if (((entry | 1) == (hash | 1) && visit(index)) || (entry & 1) != 0) return;
    }
  } else if (sysv_hash_ != nullptr && sysv_hash_[0] != 0) {
    const std::uint32_t* const buckets = sysv_hash_ + 2;
    const std::uint32_t* const next = buckets + sysv_hash_[0];
    std::uint32_t index = buckets[sysv_hash(query.name) % sysv_hash_[0]];
    while (index != 0 && !visit(index)) index = next[index];
  }
}

// The rules for versions are those of `check_match` in glibc's elf/dl-lookup.c.
const Elf64_Sym* ElfFile::find(const SymbolQuery& query) const {
  const Elf64_Sym* found = nullptr;
  walk_hash_chain(query, [&](std::size_t index) {
    const Elf64_Sym& candidate = symbols_[index];
    if (!is_exported(candidate) || name_of(candidate) != query.name) return false;
    const Elf64_Versym entry = symbol_versions_ == nullptr ? 0 : symbol_versions_[index];
    const bool is_default = (entry & hidden_version) == 0;
    const std::string_view version = version_of(index);
    bool fits = version == query.version || (version.empty() && is_default);
    if (query.version.empty()) {
      constexpr int oldest_version = 2;
      if (query.prefer == SymbolQuery::Prefer::oldest &&
          (entry & ~hidden_version) == oldest_version)
        fits = true;
      if (is_default) found = &candidate;
    }
    if (fits) found = &candidate;
    return fits;
  });
  return found;
}

}  // namespace weft::detail
