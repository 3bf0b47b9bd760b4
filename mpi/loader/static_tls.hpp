// Thread-local storage for the ranks' programs.
//
// On x86-64 an executable's variables lie just below the thread pointer, at offsets that are fixed
// in its code. So the process reserves that place, and lays out the executable and its libraries
// there as the dynamic linker would. A thread belongs to one rank, so all ranks use the same room,
// and it does not grow with their number.

#pragma once

#include <elf.h>

#include <cstddef>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace weft::detail {

std::byte* thread_pointer();

/// The room beyond what the program needs at its start, for the libraries that it opens.
inline constexpr std::size_t plugin_tls_bytes = std::size_t{128} << 10;

/// One rank's use of the room.
class StaticTls {
 public:
  /// Gives how far below the thread pointer a `PT_TLS` segment starts.
  std::size_t allocate(const Elf64_Phdr& segment);
  /// Whether the process has room for all that has been allocated.
  [[nodiscard]] bool fits() const;

  /// Only the dynamic linker can reserve room, and only while a process starts. So this replaces
  /// the process by a new run of `arguments`, with enough for what has been allocated. Since
  /// glibc 2.41, that is also the only time at which it makes stacks executable. The new run
  /// preloads only `libraries` for itself.
  [[noreturn]] void restart_with_room(char** arguments, bool has_code_on_stack,
                                      const std::vector<std::string>& libraries) const;
  /// Whether this is that new run. It gives `LD_PRELOAD` back the value that the user set.
  static bool take_restart_mark();
  /// In the new run, before there are threads: finds the room.
  void claim_room() const;

  /// Gives a block its first values, in the threads that have entered and in those that will.
  void add_block(std::size_t offset, std::size_t bytes, std::span<const std::byte> values);
  void enter_thread();
  void leave_thread();

  /// Threads that belong to no rank, such as a GPU driver's, may call back into a program. From
  /// now on they start with the calling thread's present values. Only the first call counts.
  void lend_values_to_other_threads() const;

 private:
  struct TlsBlock {
    void fill(std::byte* thread) const;

    std::size_t offset;
    std::size_t bytes;
    std::span<const std::byte> values;  ///< Zeros follow.
  };

  [[nodiscard]] std::size_t room_bytes() const;

  std::size_t used_bytes_ = 0;
  std::size_t alignment_ = 4096;  ///< At least a page, for the libraries that are opened later.
  std::mutex mutex_;              ///< Guards the two lists.
  std::vector<TlsBlock> blocks_;
  std::vector<std::byte*> thread_pointers_;
};

/// The two words that code passes to `__tls_get_addr`. Here the first holds no module's number,
/// but the distance of its block from the thread pointer.
struct TlsIndex {
  std::ptrdiff_t block;
  std::ptrdiff_t variable;
};
void* tls_address(const TlsIndex* index);

/// The function of a TLS descriptor whose second word is the distance from the thread pointer.
void* tls_descriptor_function();

}  // namespace weft::detail
