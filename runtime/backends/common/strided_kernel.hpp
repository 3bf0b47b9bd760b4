#pragma once

// The copy between two layouts. An item moves one word, and finds it in each buffer from its place
// in the data, so neighbouring items touch neighbouring addresses wherever a run allows.

#include <cstdint>

#include "runtime/backends/common/move_kernels.hpp"
#include "runtime/interface/commands.hpp"

namespace weft::detail {

/// Has the bits of every address and distance that a word must divide.
inline std::int64_t alignment_bits(const StridedCopy::Side& side) {
  std::int64_t bits = address_bits(side.first) | side.skip_bytes | side.layout.cell_bytes;
  for (const Layout::Loop& loop : side.layout.loops) bits |= loop.stride_bytes;
  return bits;
}

/// A layout as nested loops over words, of which the cell is the innermost. `Index` can count them.
template <class Index>
class WordLoops {
 public:
  WordLoops(const StridedCopy::Side& side, std::int64_t word_bytes)
      : first_(static_cast<char*>(side.first)),
        skipped_(static_cast<Index>(side.skip_bytes / word_bytes)) {
    const Layout& layout = side.layout;
    if (layout.cell_bytes > word_bytes || layout.loop_count == 0)
      add({layout.cell_bytes / word_bytes, word_bytes});
    for (int i = 0; i < layout.loop_count; ++i) add(layout.loops[i]);
  }

  [[nodiscard]] WEFT_FUNCTION char* address_of(Index item) const {
    char* address = first_;
    Index rest = skipped_ + item;
    // With a constant bound the compiler unrolls this, and the arrays stay among the arguments.
    for (int i = 0; i < most_loops; ++i) {
      const bool is_outermost = i + 1 == loop_count_;
      const Index outer = is_outermost ? 0 : rest / counts_[i];
      address += static_cast<std::int64_t>(rest - outer * counts_[i]) * strides_bytes_[i];
      if (is_outermost) break;
      rest = outer;
    }
    return address;
  }

 private:
  static constexpr int most_loops = Layout::max_loops + 1;

  void add(const Layout::Loop& loop) {
    counts_[loop_count_] = static_cast<Index>(loop.count);
    strides_bytes_[loop_count_++] = loop.stride_bytes;
  }

  char* first_;
  Index skipped_;
  int loop_count_ = 0;
  Index counts_[most_loops] = {};                // NOLINT(modernize-avoid-c-arrays)
  std::int64_t strides_bytes_[most_loops] = {};  // NOLINT(modernize-avoid-c-arrays)
};

template <class Index>
struct CopyStridedWords {
  CopyStridedWords(const StridedCopy& copy, std::int64_t word_bytes)
      : to(copy.to, word_bytes), from(copy.from, word_bytes), word{word_bytes, 1} {}

  WEFT_FUNCTION void operator()(std::int64_t item) const {
    const auto index = static_cast<Index>(item);
    word.copy_word(to.address_of(index), from.address_of(index));
  }

  WordLoops<Index> to;
  WordLoops<Index> from;
  WordLayout word;
};

}  // namespace weft::detail
