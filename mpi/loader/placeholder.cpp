#include "mpi/loader/placeholder.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <span>
#include <system_error>
#include <vector>

#include <weft/error.hpp>

namespace weft::detail {
namespace {

/// The holes of the file take no memory, and it has no name that could be left behind.
Descriptor make_sparse_file(std::size_t bytes, unsigned flags) {
  Descriptor file(memfd_create("weft-exec", flags));
  if (file.get() < 0 || ftruncate(file.get(), bytes) != 0)
    throw std::system_error(errno, std::generic_category(), "memfd_create");
  return file;
}

void write_at(const Descriptor& file, std::size_t offset, const void* data, std::size_t bytes) {
  if (pwrite(file.get(), data, bytes, offset) != static_cast<ssize_t>(bytes))
    throw std::system_error(errno, std::generic_category(), "writing to a file in memory");
}

Elf64_Ehdr library_header(std::size_t segments_offset, std::size_t segments) {
  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_type = ET_DYN;
  header.e_machine = EM_X86_64;
  header.e_version = EV_CURRENT;
  header.e_phoff = segments_offset;
  header.e_ehsize = sizeof(Elf64_Ehdr);
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_phnum = segments;
  return header;
}

Descriptor make_placeholder(const ElfFile& original) {
  std::vector<Elf64_Phdr> segments(original.segments().begin(), original.segments().end());
  std::size_t bytes = 0;
  for (Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD) bytes = std::max(bytes, segment.p_offset + segment.p_filesz);
    constexpr std::array<Elf64_Word, 5> kept{PT_LOAD, PT_DYNAMIC, PT_PHDR, PT_GNU_EH_FRAME,
                                             PT_GNU_STACK};
    if (std::ranges::count(kept, segment.p_type) == 0) segment.p_type = PT_NULL;
  }
  Descriptor file = make_sparse_file(bytes, MFD_CLOEXEC);
  const Elf64_Ehdr header = library_header(original.header().e_phoff, segments.size());
  write_at(file, 0, &header, sizeof(header));
  write_at(file, header.e_phoff, segments.data(), std::span(segments).size_bytes());

  // `dladdr` needs the symbols. The linker reads the sizes of their hash table while it loads.
  const Elf64_Sxword hash_tag = original.dynamic(DT_GNU_HASH) != 0 ? DT_GNU_HASH : DT_HASH;
  const Elf64_Addr hash = original.dynamic(hash_tag);
  const std::size_t sizes_bytes = hash_tag == DT_GNU_HASH ? 16 : 8;
  write_at(file, original.offset_of(hash), original.at<char>(hash, sizes_bytes), sizes_bytes);
  std::vector<Elf64_Dyn> entries;
  for (const Elf64_Sxword tag :
       std::array<Elf64_Sxword, 5>{hash_tag, DT_SYMTAB, DT_SYMENT, DT_STRTAB, DT_STRSZ}) {
    entries.push_back({tag, {original.dynamic(tag)}});
  }
  write_at(file, original.segment(PT_DYNAMIC)->p_offset, entries.data(),
           std::span(entries).size_bytes());
  return file;
}

LibraryHandle load_from(const Descriptor& file) {
  return LibraryHandle(static_cast<link_map*>(dlopen(fresh_path_to(file).c_str(), RTLD_NOW)));
}

}  // namespace

void CloseLibrary::operator()(link_map* library) const { dlclose(library); }

std::string fresh_path_to(const Descriptor& descriptor) {
  // `dlopen` would answer a path that it has seen with the same library, and descriptors are
  // reused. So a count is spelt out in steps that lead nowhere.
  static std::atomic<unsigned> paths{0};
  std::string steps;
  for (unsigned bits = paths++; bits != 0; bits /= 2) steps += bits % 2 != 0 ? "./" : "/";
  return fmt::format("/proc/{}/fd/{}{}", getpid(), steps, descriptor.get());
}

LibraryHandle load_placeholder(const ElfFile& file) {
  LibraryHandle library = load_from(make_placeholder(file));
  if (!library) {
    throw UsageError(
        fmt::format("no room for a copy of {} (see `ulimit -v` and `sysctl vm.max_map_count`): {}",
                    file.path(), dlerror()));
  }
  // The extra step keeps the process's own `dlopen` from taking this copy for the file. It comes
  // first, since programs find their installation by the last steps. Another thread may be reading
  // the old name, so that is not freed.
  library->l_name = strdup(("/." + file.path()).c_str());
  return library;
}

// gdb reads only the new entries after a library is loaded, but all of them after one is unloaded.
void announce_libraries() { load_from(make_tls_library("", 0, 1, false)); }

Descriptor make_tls_library(const char* soname, std::size_t bytes, std::size_t alignment,
                            bool has_code_on_stack) {
  struct Contents {
    Elf64_Ehdr header;
    std::array<Elf64_Phdr, 4> segments;
    std::array<Elf64_Dyn, 6> dynamic;
    Elf64_Sym null_symbol;
    std::array<char, 64> strings;
  } contents{};
  const std::size_t file_bytes = tls_image_address + bytes;
  const auto segment = [](Elf64_Word type, std::size_t start, std::size_t size, std::size_t align) {
    return Elf64_Phdr{type, PF_R | PF_W, start, start, start, size, size, align};
  };
  contents.header = library_header(offsetof(Contents, segments), contents.segments.size());
  contents.segments = {
      segment(PT_LOAD, 0, file_bytes, sysconf(_SC_PAGESIZE)),
      segment(PT_DYNAMIC, offsetof(Contents, dynamic), sizeof(contents.dynamic), 8),
      segment(PT_TLS, tls_image_address, bytes, alignment), segment(PT_GNU_STACK, 0, 0, 16)};
  if (has_code_on_stack) contents.segments.back().p_flags |= PF_X;
  contents.dynamic = {{{DT_SONAME, {1}},
                       {DT_SYMTAB, {offsetof(Contents, null_symbol)}},
                       {DT_SYMENT, {sizeof(Elf64_Sym)}},
                       {DT_STRTAB, {offsetof(Contents, strings)}},
                       {DT_STRSZ, {sizeof(contents.strings)}},
                       {DT_NULL, {0}}}};
  std::string_view(soname).copy(&contents.strings[1], contents.strings.size() - 2);
  Descriptor file = make_sparse_file(file_bytes, 0);
  write_at(file, 0, &contents, sizeof(contents));
  return file;
}

}  // namespace weft::detail
