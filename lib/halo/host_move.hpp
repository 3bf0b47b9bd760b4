#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/detail/reduction.hpp>

namespace weft::detail::halo {

/// Moves entries between two arrays in host memory: `to[to_indices[i]] = from[from_indices[i]]`.
/// Lists that are mostly runs with a fixed step, as a grid's faces are, are kept as those runs.
class HostMove {
 public:
  HostMove() = default;
  /// A null list stands for 0, 1, 2 and so on. The lists must outlive the move.
  HostMove(const std::int64_t* to_indices, const std::int64_t* from_indices, std::int64_t count);

  void copy(std::byte* to, const std::byte* from, std::int64_t entry_bytes) const;
  /// Copies what the places [begin, end) of the lists name.
  void copy_part(std::byte* to, const std::byte* from, std::int64_t entry_bytes, std::int64_t begin,
                 std::int64_t end) const;
  /// An entry is one or more values of `type`, which is an integer or real type.
  void add(std::byte* to, const std::byte* from, std::int64_t entry_bytes, ScalarType type) const;

  [[nodiscard]] std::int64_t count() const { return count_; }
  /// The mean number of entries that are adjacent in both arrays.
  [[nodiscard]] std::int64_t mean_stretch() const { return count_ / stretches_; }
  [[nodiscard]] bool is_one_stretch() const { return stretches_ == 1; }

 private:
  struct Run {
    std::int64_t to, from, count, to_step, from_step;
    /// It is repeated so many times, each this far from the last.
    std::int64_t rows = 1, to_pitch = 0, from_pitch = 0;
    std::int64_t first = 0;  ///< Its place in the lists.
  };

  /// Some runs, and some places of the lists.
  struct Part {
    std::span<const Run> runs;
    std::int64_t begin = 0, end = 0;
  };

  [[nodiscard]] Part whole() const { return {runs_, 0, runs_.empty() ? count_ : 0}; }
  void copy(std::byte* to, const std::byte* from, std::int64_t entry_bytes, const Part& part) const;

  void join_rows();

  /// Calls `move(to, from, bytes)` for each entry or stretch. `Size` is an integer, or a constant
  /// that lets the compiler inline the move.
  template <class Size, class Move>
  void visit(std::byte* to, const std::byte* from, Size entry_bytes, const Part& part,
             Move move) const;
  template <class T>
  void add_as(std::byte* to, const std::byte* from, std::int64_t entry_bytes) const;

  const std::int64_t* to_indices_ = nullptr;
  const std::int64_t* from_indices_ = nullptr;
  std::int64_t count_ = 0;
  std::int64_t stretches_ = 1;
  std::vector<Run> runs_;  ///< Empty if the lists are too irregular to gain from them.
};

}  // namespace weft::detail::halo
