#pragma once

#include <cstddef>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include <weft/detail/layout.hpp>

#include "mpi/transport/library.hpp"

namespace weft::detail {

/// MPI's datatypes for the layouts that a process has used lately. Any thread may use it.
class DatatypeCache {
 public:
  /// Calls `use(type)` with a committed type of bytes, which another thread may free afterwards.
  /// MPI allows that while a transfer is pending. The layout has no list, and fits in one piece.
  template <class Use>
  void with_type_of(const Layout& layout, Use use) {
    {
      const std::shared_lock reading(mutex_);
      if (const Entry* entry = find(layout)) return use(entry->type);
    }
    const std::unique_lock writing(mutex_);
    const Entry* entry = find(layout);
    use((entry != nullptr ? *entry : add(layout)).type);
  }

  /// Frees them all. It must come before MPI ends.
  void clear() noexcept;

 private:
  static constexpr std::size_t most_entries = 64;

  struct Entry {
    Layout layout;
    MPI_Datatype type;
  };

  [[nodiscard]] const Entry* find(const Layout& layout) const;
  const Entry& add(const Layout& layout);

  std::shared_mutex mutex_;
  std::vector<Entry> entries_;
  std::size_t oldest_ = 0;
};

}  // namespace weft::detail
