#include "mpi/loader/static_tls.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <system_error>

#include <weft/detail/alignment.hpp>
#include <weft/error.hpp>

#include "mpi/loader/placeholder.hpp"

// A descriptor's function gets the descriptor in %rax, answers there, and may change nothing else.
asm(R"(
  .pushsection .text
  .globl weft_tls_descriptor
  .hidden weft_tls_descriptor
weft_tls_descriptor:
  endbr64
  movq 8(%rax), %rax
  ret
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] void weft_tls_descriptor();

namespace weft::detail {
namespace {

constexpr const char* tls_library_name = "weft-exec-tls";
constexpr const char* saved_preload = "_WEFT_EXEC_PRELOAD";

/// The process's room. It is set before there are threads.
struct TlsRoom {
  std::size_t bytes = 0;
  std::size_t alignment = 0;
  std::byte* first_values = nullptr;
};
constinit TlsRoom tls_room;

}  // namespace

std::byte* thread_pointer() { return static_cast<std::byte*>(__builtin_thread_pointer()); }

void* tls_address(const TlsIndex* index) {
  return static_cast<std::byte*>(__builtin_thread_pointer()) + index->block + index->variable;
}

void* tls_descriptor_function() { return reinterpret_cast<void*>(&weft_tls_descriptor); }

std::size_t StaticTls::allocate(const Elf64_Phdr& segment) {
  const std::size_t alignment = std::max<std::size_t>(segment.p_align, 1);
  // A block starts as far past a multiple of its alignment as its image does.
  const std::size_t skew = segment.p_vaddr % alignment;
  alignment_ = std::max(alignment_, alignment);
  used_bytes_ = round_up(used_bytes_ + segment.p_memsz + skew, alignment) - skew;
  return used_bytes_;
}

bool StaticTls::fits() const {
  return used_bytes_ <= tls_room.bytes && alignment_ <= tls_room.alignment;
}

std::size_t StaticTls::room_bytes() const {
  return round_up(used_bytes_ + plugin_tls_bytes, alignment_);
}

// The launcher has no thread-local storage of its own, so the first library gets the place.
void StaticTls::restart_with_room(char** arguments, bool has_code_on_stack,
                                  const std::vector<std::string>& libraries) const {
  const Descriptor library =
      make_tls_library(tls_library_name, room_bytes(), alignment_, has_code_on_stack);
  std::string preload = fresh_path_to(library);
  for (const std::string& other : libraries) preload += ":" + other;
  if (const char* users = std::getenv("LD_PRELOAD")) setenv(saved_preload, users, 1);
  setenv("LD_PRELOAD", preload.c_str(), 1);
  execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments);
  throw std::system_error(errno, std::generic_category(), "restarting weft-exec");
}

bool StaticTls::take_restart_mark() {
  const char* const variable = std::getenv("LD_PRELOAD");
  const std::string preload = variable != nullptr ? variable : "";
  if (!preload.starts_with(fmt::format("/proc/{}/", getpid()))) return false;
  if (const char* users = std::getenv(saved_preload)) {
    setenv("LD_PRELOAD", users, 1);
    unsetenv(saved_preload);
  } else {
    unsetenv("LD_PRELOAD");
  }
  return true;
}

void StaticTls::claim_room() const {
  const std::size_t bytes = room_bytes();
  auto* const library = static_cast<link_map*>(dlopen(tls_library_name, RTLD_NOW | RTLD_NOLOAD));
  void* block = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_TLS_DATA, static_cast<void*>(&block)) != 0 ||
      block != thread_pointer() - bytes) {
    throw UsageError(
        "the place for the program's thread-local storage could not be reserved. weft-exec needs "
        "/proc, and cannot run under LD_AUDIT");
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  tls_room = {bytes, alignment_, reinterpret_cast<std::byte*>(library->l_addr + tls_image_address)};
}

void StaticTls::TlsBlock::fill(std::byte* thread) const {
  std::memcpy(thread - offset, values.data(), values.size());
  std::memset(thread - offset + values.size(), 0, bytes - values.size());
}

void StaticTls::add_block(std::size_t offset, std::size_t bytes,
                          std::span<const std::byte> values) {
  const std::scoped_lock lock(mutex_);
  blocks_.push_back({offset, bytes, values});
  for (std::byte* thread : thread_pointers_) blocks_.back().fill(thread);
}

void StaticTls::enter_thread() {
  const std::scoped_lock lock(mutex_);
  thread_pointers_.push_back(thread_pointer());
  for (const TlsBlock& block : blocks_) block.fill(thread_pointer());
}

void StaticTls::leave_thread() {
  const std::scoped_lock lock(mutex_);
  std::erase(thread_pointers_, thread_pointer());
}

void StaticTls::lend_values_to_other_threads() const {
  static std::once_flag once;
  std::call_once(once, [&] {
    std::memcpy(tls_room.first_values + tls_room.bytes - used_bytes_,
                thread_pointer() - used_bytes_, used_bytes_);
  });
}

}  // namespace weft::detail
