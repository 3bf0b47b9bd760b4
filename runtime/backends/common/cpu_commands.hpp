#pragma once

// The built-in commands as CPU kernels: `task(begin, end)` runs a range of `task.pieces()`.

#include <cstdint>

#include "runtime/interface/commands.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {

struct CopyTask {
  void* to;
  const void* from;
  std::int64_t bytes;

  [[nodiscard]] std::int64_t pieces() const;
  void operator()(std::int64_t begin, std::int64_t end) const;
};

struct StridedCopyTask {
  StridedCopy copy;

  [[nodiscard]] std::int64_t pieces() const;
  void operator()(std::int64_t begin, std::int64_t end) const;
};

struct FillTask {
  Fill fill;

  [[nodiscard]] std::int64_t pieces() const;
  void operator()(std::int64_t begin, std::int64_t end) const;
};

struct FoldTask {
  Fold fold;

  [[nodiscard]] std::int64_t pieces() const;
  void operator()(std::int64_t begin, std::int64_t end) const;
};

/// In one piece.
struct MoveTask {
  MoveList list;

  [[nodiscard]] static std::int64_t pieces() { return 1; }
  void operator()(std::int64_t begin, std::int64_t end) const;
};

void move_on_host(const ElementMove& move);

/// A radix sort, in one piece.
struct SortTask {
  Sort sort;

  [[nodiscard]] static std::int64_t pieces() { return 1; }
  void operator()(std::int64_t begin, std::int64_t end) const;
};

}  // namespace weft::detail
