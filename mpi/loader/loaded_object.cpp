#include "mpi/loader/loaded_object.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>

#include <weft/error.hpp>

namespace weft::detail {
namespace {

/// That of x86-64.
constexpr Elf64_Addr elf_page_bytes = 4096;

Elf64_Addr page_start(Elf64_Addr address) { return address / elf_page_bytes * elf_page_bytes; }

int access_of(const Elf64_Phdr& segment) {
  return ((segment.p_flags & PF_R) != 0 ? PROT_READ : 0) |
         ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
         ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
}

/// The placeholder already has the zeroed pages that follow the file's.
void map_segment(const LoadedObject& object, const Elf64_Phdr& segment) {
  const Elf64_Addr start = page_start(segment.p_vaddr);
  const Elf64_Addr end = segment.p_vaddr + segment.p_filesz;
  if (mmap(object.at(start), end - start, access_of(segment), MAP_PRIVATE | MAP_FIXED,
           object.file.descriptor(), page_start(segment.p_offset)) == MAP_FAILED) {
    throw UsageError(fmt::format("cannot map {}: {}", object.file.path(), std::strerror(errno)));
  }
  if (segment.p_memsz > segment.p_filesz && (segment.p_flags & PF_W) != 0)
    std::memset(object.at(end), 0, page_start(end + elf_page_bytes - 1) - end);
}

template <class Function>
std::span<Function* const> functions_of(const LoadedObject& object, Elf64_Sxword start,
                                        Elf64_Sxword size) {
  return {object.at<Function* const>(object.file.dynamic(start)),
          object.file.dynamic(size) / sizeof(Function*)};
}

using Constructor = void(int, char**, char**);

}  // namespace

void LoadedObject::map() {
  if (!is_copied(role)) {
    handle.reset(static_cast<link_map*>(dlopen(file.path().c_str(), RTLD_LAZY)));
    if (!handle) throw UsageError(dlerror());
    return;
  }
  const Elf64_Phdr* const dynamic = file.segment(PT_DYNAMIC);
  if (file.header().e_type != ET_DYN || dynamic == nullptr || (dynamic->p_flags & PF_W) == 0)
    throw UsageError(fmt::format("{} is not an ordinary shared library", file.path()));
  handle = load_placeholder(file);
  // The dynamic linker keeps pointers to these entries.
  const std::vector<char> entries(at<char>(dynamic->p_vaddr),
                                  at<char>(dynamic->p_vaddr + dynamic->p_filesz));
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type == PT_LOAD && segment.p_filesz > 0) map_segment(*this, segment);
  }
  std::ranges::copy(entries, at<char>(dynamic->p_vaddr));
}

void LoadedObject::protect_relro(int access) const {
  if (const Elf64_Phdr* const relro = file.segment(PT_GNU_RELRO)) {
    const Elf64_Addr start = page_start(relro->p_vaddr);
    mprotect(at(start), page_start(relro->p_vaddr + relro->p_memsz) - start, access);
  }
}

void LoadedObject::redirect_pointers(void* from, void* to) const {
  protect_relro(PROT_READ | PROT_WRITE);
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const auto word_at = [&](Elf64_Addr address) { return at<void*>(0) + address / sizeof(void*); };
    std::replace(word_at(segment.p_vaddr), word_at(segment.p_vaddr + segment.p_filesz), from, to);
  }
  protect_relro(PROT_READ);
}

void LoadedObject::bind_to(LoadedObject& other) {
  if (&other == this) return;
  other.stays = true;
  if (other.root != root && other.root->is_plugin && std::ranges::count(bound_plugins, &other) == 0)
    bound_plugins.push_back(&other);
}

void LoadedObject::call_all(Elf64_Sxword start, Elf64_Sxword size,
                            const MainArguments& arguments) const {
  for (Constructor* function : functions_of<Constructor>(*this, start, size))
    function(arguments.count, arguments.words, arguments.environment);
}

void LoadedObject::run_constructors(const MainArguments& arguments) const {
  if (const Elf64_Addr first = file.dynamic(DT_INIT))
    at<Constructor>(first)(arguments.count, arguments.words, arguments.environment);
  call_all(DT_INIT_ARRAY, DT_INIT_ARRAYSZ, arguments);
}

void LoadedObject::run_destructors() const {
  const auto functions = functions_of<void()>(*this, DT_FINI_ARRAY, DT_FINI_ARRAYSZ);
  std::for_each(functions.rbegin(), functions.rend(), [](auto* function) { function(); });
  if (const Elf64_Addr last = file.dynamic(DT_FINI)) at<void()>(last)();
}

bool LoadedObject::holds(const void* pointer) const {
  const Elf64_Addr address = reinterpret_cast<Elf64_Addr>(pointer) - handle->l_addr;
  return std::ranges::any_of(file.segments(), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz;
  });
}

void* Definition::place() const {
  if (const auto own = object->own_pointers.find(symbol); own != object->own_pointers.end())
    return static_cast<void*>(&own->second);
  return object->at(symbol->st_value - (symbol->st_shndx == SHN_ABS ? object->handle->l_addr : 0));
}

}  // namespace weft::detail
