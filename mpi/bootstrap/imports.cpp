#include "mpi/bootstrap/imports.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <vector>

namespace weft::detail {
namespace {

/// The program or a library, as the dynamic linker has mapped it.
class MappedObject {
 public:
  explicit MappedObject(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  /// Whether an address lies in a segment of that type, with those flags.
  [[nodiscard]] bool holds(const void* pointer, unsigned type, unsigned flags) const {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(pointer) - base_;
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_type == type && (segment.p_flags & flags) == flags &&
          address - segment.p_vaddr < segment.p_memsz)
        return true;
    }
    return false;
  }

  void redirect(const Redirection& function) const {
    const auto names_function = [&](const Elf64_Rela& relocation) {
      const Elf64_Sym& symbol = table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
      return symbol.st_shndx == SHN_UNDEF && symbol.st_name != 0 &&
             std::strcmp(table<char>(DT_STRTAB) + symbol.st_name, function.name) == 0;
    };
    // A call goes through the second table if it was compiled with -fno-plt.
    for (const auto relocations :
         {relocations_at(DT_JMPREL, DT_PLTRELSZ), relocations_at(DT_RELA, DT_RELASZ)}) {
      for (const Elf64_Rela& relocation : relocations) {
        if (ELF64_R_SYM(relocation.r_info) != 0 && names_function(relocation))
          store(at<void*>(base_ + relocation.r_offset), function.replacement);
      }
    }
  }

  [[nodiscard]] bool has_known_format() const {
    return sizeof(void*) == 8 && entry(DT_PLTREL) != DT_REL;
  }

 private:
  template <class T>
  static T* at(std::uintptr_t address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  /// A value of the dynamic section, or zero.
  [[nodiscard]] std::uintptr_t entry(int tag) const {
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* each = at<ElfW(Dyn)>(base_ + segment.p_vaddr); each->d_tag != DT_NULL;
           ++each) {
        if (each->d_tag == tag) return each->d_un.d_val;
      }
    }
    return 0;
  }

  // The dynamic linker has added the base to an address, unless the section is read-only.
  template <class T>
  [[nodiscard]] const T* table(int tag) const {
    const std::uintptr_t address = entry(tag);
    return at<T>(address < base_ ? base_ + address : address);
  }

  [[nodiscard]] std::span<const Elf64_Rela> relocations_at(int tag, int size_tag) const {
    return {table<Elf64_Rela>(tag), entry(size_tag) / sizeof(Elf64_Rela)};
  }

  void store(void** slot, void* value) const {
    if (!holds(slot, PT_LOAD, PF_W)) return;
    const std::uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
    char* const page = at<char>(reinterpret_cast<std::uintptr_t>(slot) / page_bytes * page_bytes);
    // The last page of that segment stays writable if it holds other data too.
    const bool is_sealed = holds(page + page_bytes - 1, PT_GNU_RELRO, 0);
    if (is_sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
    std::atomic_ref(*slot).store(value);
    if (is_sealed) mprotect(page, page_bytes, PROT_READ);
  }

  std::uintptr_t base_;
  std::span<const ElfW(Phdr)> segments_;
};

}  // namespace

void redirect_imports(std::span<const Redirection> redirections) {
  std::vector<Redirection> wanted;
  for (const Redirection& function : redirections) {
    if (dlsym(RTLD_DEFAULT, function.name) == function.original) wanted.push_back(function);
  }
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*bytes*/, void* state) {
        const MappedObject object(*info);
        const bool is_weft = object.holds(reinterpret_cast<void*>(redirect_imports), PT_LOAD, 0);
        if (is_weft || !object.has_known_format()) return 0;
        for (const Redirection& function : *static_cast<std::vector<Redirection>*>(state))
          object.redirect(function);
        return 0;
      },
      &wanted);
}

}  // namespace weft::detail
