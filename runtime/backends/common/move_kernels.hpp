#pragma once

// Fills, gathers and scatters. An item handles one word of one element, so that neighbouring items
// touch neighbouring addresses whatever the element's size.

#include <cstdint>

#include "runtime/interface/builtin_types.hpp"
#include "runtime/interface/commands.hpp"

namespace weft::detail {

/// How elements are cut into words.
struct WordLayout {
  std::int64_t word_bytes;
  std::int64_t words_per_element;

  struct Position {
    std::int64_t element;
    std::int64_t offset_bytes;
  };
  [[nodiscard]] WEFT_FUNCTION Position position_of(std::int64_t item) const {
    const std::int64_t element = words_per_element == 1 ? item : item / words_per_element;
    return {element, (item - element * words_per_element) * word_bytes};
  }

  /// For words of 1, 4 or 8 bytes.
  WEFT_FUNCTION void copy_word(void* to, const void* from) const {
    if (word_bytes == 8) {
      *static_cast<std::uint64_t*>(to) = *static_cast<const std::uint64_t*>(from);
    } else if (word_bytes == 4) {
      *static_cast<std::uint32_t*>(to) = *static_cast<const std::uint32_t*>(from);
    } else {
      *static_cast<std::uint8_t*>(to) = *static_cast<const std::uint8_t*>(from);
    }
  }
};

struct FillWords {
  Fill fill;
  WordLayout layout;

  WEFT_FUNCTION void operator()(std::int64_t item) const {
    const WordLayout::Position at = layout.position_of(item);
    layout.copy_word(static_cast<char*>(fill.to) + at.element * fill.stride_bytes + at.offset_bytes,
                     fill.pattern + at.offset_bytes);
  }
};

struct MoveWords {
  MoveList list;

  /// The last move that starts at or before the item.
  [[nodiscard]] WEFT_FUNCTION const ListedMove& move_of(std::int64_t item) const {
    std::int64_t low = 0;
    for (std::int64_t high = list.count; high - low > 1;) {
      const std::int64_t middle = (low + high) / 2;
      if (list.moves[middle].first_item <= item) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return list.moves[low];
  }

  WEFT_FUNCTION void operator()(std::int64_t item) const {
    const ListedMove& listed = move_of(item);
    const ElementMove& move = listed.move;
    const WordLayout layout{listed.word_bytes, listed.words_per_element};
    const WordLayout::Position at = layout.position_of(item - listed.first_item);
    const auto offset_of = [&](const std::int64_t* indices, std::int64_t place) {
      return (indices != nullptr ? indices[place] : place) * move.element_bytes + at.offset_bytes;
    };
    const auto source = [&](std::int64_t place) -> const void* {
      return static_cast<const char*>(move.from) + offset_of(move.from_indices, place);
    };
    void* const to = static_cast<char*>(move.to) + offset_of(move.to_indices, at.element);

    if (move.term_starts == nullptr) return layout.copy_word(to, source(at.element));
    visit_real_type(move.type, [&](auto zero) {
      using T = decltype(zero);
      std::int64_t term = move.term_starts[at.element];
      const std::int64_t end = move.term_starts[at.element + 1];
      T total = *static_cast<const T*>(move.replaces ? source(term++) : to);
      for (; term < end; ++term) total = Sum{}(total, *static_cast<const T*>(source(term)));
      *static_cast<T*>(to) = total;
    });
  }
};

}  // namespace weft::detail
