// The host's copier, from any layout to any other.

#include <cstring>

#include "runtime/core/layout_cursor.hpp"
#include "runtime/interface/layouts.hpp"

namespace weft::detail {
namespace {

// A row of a small face is copied in less time than it takes to call `memcpy`.
constexpr std::int64_t step_bytes = 64;
constexpr std::int64_t most_steps = 4;

/// The last step may overlap the one before. In pieces larger than a register, g++ may choose a
/// string instruction.
template <std::int64_t piece_bytes, std::int64_t steps>
[[gnu::always_inline]] inline void copy_in_steps(RowCopy rows) {
  using Piece [[gnu::vector_size(piece_bytes)]] = char;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int64_t first = step + 1 < steps ? step * step_bytes : rows.bytes - step_bytes;
      for (std::int64_t at = 0; at < step_bytes; at += piece_bytes) {
        Piece piece;
        std::memcpy(&piece, rows.from + row * rows.from_pitch_bytes + first + at, piece_bytes);
        std::memcpy(rows.to + row * rows.to_pitch_bytes + first + at, &piece, piece_bytes);
      }
    }
  }
}

template <std::int64_t piece_bytes>
[[gnu::always_inline]] inline void copy_short_rows(const RowCopy& rows) {
  switch ((rows.bytes - 1) / step_bytes) {
    case 0:
      return copy_in_steps<piece_bytes, 1>(rows);
    case 1:
      return copy_in_steps<piece_bytes, 2>(rows);
    case 2:
      return copy_in_steps<piece_bytes, 3>(rows);
    default:
      return copy_in_steps<piece_bytes, most_steps>(rows);
  }
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void copy_short_rows_avx2(const RowCopy& rows) {
  copy_short_rows<32>(rows);
}
#endif

/// For rows of at least one word and less than two. The second move overlaps the first.
template <std::int64_t word_bytes>
void copy_words(RowCopy rows) {
  const std::int64_t tail = rows.bytes - word_bytes;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    std::byte* const to = rows.to + row * rows.to_pitch_bytes;
    const std::byte* const from = rows.from + row * rows.from_pitch_bytes;
    std::memcpy(to, from, word_bytes);
    if (tail > 0) std::memcpy(to + tail, from + tail, word_bytes);
  }
}

/// The processor's own prefetching starts afresh in each row, so this asks for the start of the
/// next. In shorter rows that gets in the way of the row that is being copied.
void copy_long_rows(RowCopy rows) {
  constexpr std::int64_t least_prefetched_row_bytes = 1024;
  const std::int64_t prefetched_bytes = rows.bytes >= least_prefetched_row_bytes ? 512 : 0;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const std::byte* const from = rows.from + row * rows.from_pitch_bytes;
    for (std::int64_t at = 0; at < prefetched_bytes && row + 1 < rows.count; at += step_bytes)
      __builtin_prefetch(from + rows.from_pitch_bytes + at);
    std::memcpy(rows.to + row * rows.to_pitch_bytes, from, static_cast<std::size_t>(rows.bytes));
  }
}

}  // namespace

void copy_rows(const RowCopy& rows) {
  if (rows.bytes > most_steps * step_bytes) return copy_long_rows(rows);
  if (rows.bytes >= step_bytes) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return copy_short_rows_avx2(rows);
#endif
    return copy_short_rows<16>(rows);
  }
  if (rows.bytes >= 32) return copy_words<32>(rows);
  if (rows.bytes >= 16) return copy_words<16>(rows);
  if (rows.bytes >= 8) return copy_words<8>(rows);
  if (rows.bytes >= 4) return copy_words<4>(rows);
  if (rows.bytes >= 2) return copy_words<2>(rows);
  if (rows.bytes == 1) copy_words<1>(rows);
}

void copy_on_host(const LayoutPosition& to, const LayoutPosition& from, std::int64_t bytes) {
  for_each_batch(to, from, bytes, [](const RowCopy& rows) { copy_rows(rows); });
}

}  // namespace weft::detail
