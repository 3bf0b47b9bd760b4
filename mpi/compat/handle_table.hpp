// The handles of the objects that are Weft's. Each is a small number, whatever type the site's MPI
// gives it, and Fortran knows it by the same number.

#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/error.hpp>

#include "mpi/compat/site_abi.hpp"

namespace weft::detail::compat {

enum class ObjectKind : std::uint8_t {
  comm,
  group,
  request,
  message,
  op,
  error_handler,
  window,
  file
};
inline constexpr std::size_t object_kinds = 8;
inline constexpr std::uint32_t numbers_per_kind = 1U << 26;

/// The numbers lie between 2^29 and 2^30. Open MPI has no object at such an address, and MPICH has
/// only null handles there, which are multiples of `numbers_per_kind`.
constexpr std::uint32_t first_number_of(ObjectKind kind) {
  return (8 + static_cast<std::uint32_t>(kind)) * numbers_per_kind + 1;
}

/// One rank's live objects of one kind. It does not own them.
///
/// One thread changes it at a time. Others may look up a live handle meanwhile, as programs do with
/// `MPI_Comm_rank`, so an array that has been outgrown is kept.
template <class Object, class Handle, ObjectKind kind>
class HandleTable {
 public:
  /// Null for any handle but that of a live object.
  [[nodiscard]] Object* find(Handle handle) const {
    const std::uintptr_t index = bits_of(handle) - first_number_of(kind);
    if (index >= capacity_.load(std::memory_order_acquire)) return nullptr;
    return slots_.load(std::memory_order_acquire)[index];
  }

  [[nodiscard]] Handle add(Object& object) {
    Handle handle = reserve();
    fill(handle, object);
    return handle;
  }
  /// A handle that finds nothing until it is filled.
  [[nodiscard]] Handle reserve() {
    if (vacant_.empty()) [[unlikely]]
      grow();
    const std::uint32_t index = vacant_.back();
    vacant_.pop_back();
    return handle_with<Handle>(first_number_of(kind) + index);
  }
  void fill(Handle handle, Object& object) {
    slots_.load(std::memory_order_relaxed)[bits_of(handle) - first_number_of(kind)] = &object;
  }
  void remove(Handle handle) {
    const auto index = static_cast<std::uint32_t>(bits_of(handle) - first_number_of(kind));
    slots_.load(std::memory_order_relaxed)[index] = nullptr;
    vacant_.push_back(index);
  }

  [[nodiscard]] std::vector<Object*> all() const {
    std::vector<Object*> objects = arrays_.empty() ? std::vector<Object*>() : arrays_.back();
    std::erase(objects, nullptr);
    return objects;
  }

 private:
  [[gnu::noinline]] void grow() {
    const std::uint32_t before = capacity_.load(std::memory_order_relaxed);
    const std::uint32_t after = std::min(std::max(16U, 2 * before), numbers_per_kind - 1);
    if (after == before) throw Error("the rank holds 2^26 handles of one kind, and must free some");
    std::vector<Object*>& slots = arrays_.emplace_back(after);
    std::copy_n(slots_.load(std::memory_order_relaxed), before, slots.begin());
    for (std::uint32_t index = after; index > before; --index) vacant_.push_back(index - 1);
    slots_.store(slots.data(), std::memory_order_release);
    capacity_.store(after, std::memory_order_release);
  }

  std::atomic<Object**> slots_{nullptr};
  std::atomic<std::uint32_t> capacity_{0};
  std::vector<std::uint32_t> vacant_;
  std::vector<std::vector<Object*>> arrays_;  ///< The last one is in use.
};

/// What has an error handler: a communicator, a window or a file. Each of those has a `kind`, and a
/// function `of` that looks up a handle.
struct ErrorOwner {
  /// The site's handle of a predefined one, or else that of an `ErrorHandler`.
  MPI_Errhandler error_handler = MPI_ERRORS_ARE_FATAL;
  std::uintptr_t handle_bits = 0;  ///< The owner's handle, as the program knows it.
};

}  // namespace weft::detail::compat
