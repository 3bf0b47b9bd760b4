// Datatypes. The site's MPI builds them, and a rank decodes each once, when it first carries data.

#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include <weft/detail/buffer.hpp>
#include <weft/detail/reduction.hpp>

#include "mpi/compat/entry_points.hpp"
#include "mpi/compat/site_abi.hpp"
#include "runtime/interface/layouts.hpp"

namespace weft::detail::compat {

/// A reduction, and whatever its state is.
struct BoundOperator {
  Reduction reduction{};
  std::shared_ptr<const void> state;
};

struct TypeObject : std::enable_shared_from_this<TypeObject> {
  /// If so, a pending operation on it needs this object.
  [[nodiscard]] bool has_list() const { return layout.parts != nullptr; }

  std::int64_t size_bytes = 0;
  /// Any number of items are one run of bytes.
  bool is_dense = false;
  /// That of all its basic elements, or `bytes` if they differ.
  TypeCode code = TypeCode::bytes;
  std::int32_t element_bytes = 1;
  Layout layout;  ///< Of one item.
  LayoutStore store;

  std::int64_t lower_bound = 0;
  std::int64_t extent = 0;
  std::int64_t true_lower_bound = 0;
  std::int64_t true_extent = 0;
  MPI_Datatype handle{};  ///< The program's.
  MPI_Datatype site_handle{};
  /// What Weft's own reductions call it, if it is predefined.
  ScalarType scalar = ScalarType::none;
  /// An operator has been given its handle, so the site must keep that while anything holds this.
  mutable bool is_known_to_operator = false;
  /// The predefined operators that have been used on it, by their place in the list of those.
  mutable std::vector<BoundOperator> operators;
};

[[nodiscard]] bool is_predefined_type(MPI_Datatype site_handle);
/// Refuses a type that is null or not committed.
std::shared_ptr<TypeObject> decode_type(MPI_Datatype site_handle);

/// The types that one rank has decoded, by the program's handles.
class TypeTable {
 public:
  explicit TypeTable(const HandleCopies& handles) : handles_(handles) {}

  [[nodiscard]] const TypeObject& find(MPI_Datatype handle) {
    const Recent& recent = recent_[slot_of(handle)];
    return recent.type != nullptr && recent.handle == handle ? *recent.type : find_any(handle);
  }
  /// Null unless it is decoded already.
  [[nodiscard]] const TypeObject* find_decoded(MPI_Datatype handle) const;
  /// Frees a derived type at the site, as soon as no pending reduction needs it there.
  void release(MPI_Datatype handle);

 private:
  struct Recent {
    MPI_Datatype handle{};
    const TypeObject* type = nullptr;
  };
  static constexpr int slot_bits = 6;

  static std::size_t slot_of(MPI_Datatype handle) {
    return bits_of(handle) * 0x9e3779b97f4a7c15U >> (64 - slot_bits);
  }
  [[gnu::noinline]] const TypeObject& find_any(MPI_Datatype handle);
  /// The site may give the handle to another type. Pending operations keep the object.
  void forget(MPI_Datatype handle);

  std::array<Recent, std::size_t{1} << slot_bits> recent_;
  std::unordered_map<MPI_Datatype, std::shared_ptr<const TypeObject>> all_;
  std::vector<MPI_Datatype> released_;
  const HandleCopies& handles_;
};

/// An address plus a distance. The address may be `MPI_BOTTOM`, to which nothing can be added.
inline std::byte* displaced(const void* address, std::int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) + bytes);
}

/// MPI's way to name a buffer.
struct TypedData {
  [[nodiscard]] std::int64_t bytes() const { return count * type->size_bytes; }
  [[nodiscard]] bool is_contiguous() const {
    return type->is_dense || count == 0 || (count == 1 && type->layout.is_run());
  }
  /// The first byte that travels.
  [[nodiscard]] std::byte* first() const { return displaced(address, type->layout.offset_bytes); }
  /// The same items, packed at another address.
  [[nodiscard]] Buffer packed_at(std::byte* packed, bool on_host = false) const {
    return {packed, bytes(), type->element_bytes, type->code, on_host};
  }
  /// For data that is contiguous.
  [[nodiscard]] Buffer run() const { return packed_at(first()); }
  /// For any data. The result may point to `storage`.
  [[nodiscard]] Buffer buffer(Layout& storage) const {
    Buffer buffer = run();
    if (is_contiguous()) return buffer;
    storage = repeated(type->layout, count, type->extent);
    if (!storage.is_run()) buffer.layout = &storage;
    return buffer;
  }
  /// The `items` that begin at item `start`.
  [[nodiscard]] TypedData part(std::int64_t start, std::int64_t items) const {
    return {displaced(address, start * type->extent), items, type};
  }

  std::byte* address;
  std::int64_t count;
  const TypeObject* type;
};

}  // namespace weft::detail::compat
