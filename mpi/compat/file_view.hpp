#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "mpi/compat/type_object.hpp"

namespace weft::detail::compat {

/// The bytes of a file that a rank sees: its filetype, repeated without end. An *offset* counts the
/// bytes of the file, and a *position* only those that are seen.
class FileView {
 public:
  struct Run {
    std::int64_t offset;
    std::int64_t bytes;
  };

  FileView(std::int64_t displacement, const TypeObject& etype, const TypeObject& filetype);

  [[nodiscard]] std::int64_t displacement() const { return displacement_; }
  [[nodiscard]] std::int64_t etype_bytes() const { return etype_bytes_; }
  /// A rank with no share of an array has such a view.
  [[nodiscard]] bool is_empty() const { return tile_->size_bytes == 0; }
  [[nodiscard]] bool is_dense() const { return tile_->is_dense; }
  [[nodiscard]] std::int64_t mean_run_bytes() const;
  /// Whether the offsets grow with the positions below `end`. They need not in a view for reading.
  [[nodiscard]] bool ascends_until(std::int64_t end) const;

  /// The contiguous bytes that begin at a position.
  [[nodiscard]] Run run_at(std::int64_t position) const;
  [[nodiscard]] std::int64_t offset_of(std::int64_t position) const {
    return run_at(position).offset;
  }
  /// The first position from `begin` on whose offset is at least this one, or else `end`.
  [[nodiscard]] std::int64_t position_of(std::int64_t offset, std::int64_t begin,
                                         std::int64_t end) const;
  /// The position of the first etype that begins at the end of such a file, or after it.
  [[nodiscard]] std::int64_t end_in(std::int64_t file_bytes) const;

  /// The layout of at least the positions below `end`, whose first byte is at `offset_of(0)`.
  [[nodiscard]] Layout layout_until(std::int64_t end) const;

 private:
  std::int64_t displacement_;
  std::int64_t etype_bytes_;
  std::shared_ptr<const TypeObject> tile_;
  std::int64_t runs_in_tile_;
  /// From a tile's first byte to the end of its last, if it ascends.
  std::optional<std::int64_t> tile_span_bytes_;
};

}  // namespace weft::detail::compat
