#pragma once

// Fills, gathers and scatters. An item handles one word of one element, so that neighbouring items
// touch neighbouring addresses whatever the element's size.

#include <cstdint>

#include <weft/exact_sum.hpp>

#include "runtime/interface/builtin_types.hpp"
#include "runtime/interface/commands.hpp"
#include "runtime/interface/messaging.hpp"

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
  ElementMove move;
  WordLayout layout;

  [[nodiscard]] WEFT_FUNCTION std::int64_t offset_in(const std::int64_t* indices,
                                                     WordLayout::Position at) const {
    const std::int64_t element = indices != nullptr ? indices[at.element] : at.element;
    return element * move.element_bytes + at.offset_bytes;
  }
  [[nodiscard]] WEFT_FUNCTION void* to(WordLayout::Position at) const {
    return static_cast<char*>(move.to) + offset_in(move.to_indices, at);
  }
  [[nodiscard]] WEFT_FUNCTION const void* from(WordLayout::Position at) const {
    return static_cast<const char*>(move.from) + offset_in(move.from_indices, at);
  }

  WEFT_FUNCTION void operator()(std::int64_t item) const {
    const WordLayout::Position at = layout.position_of(item);
    layout.copy_word(to(at), from(at));
  }
};

/// A word is one value of a type that is not complex.
struct AddWords : MoveWords {
  WEFT_FUNCTION void operator()(std::int64_t item) const {
    const WordLayout::Position at = layout.position_of(item);
    void* const total = to(at);
    const void* const term = from(at);
    if (move.accumulate == ScalarType::exact_sum) {
      *static_cast<ExactSum*>(total) += *static_cast<const ExactSum*>(term);
    } else if (move.accumulate == ScalarType::boolean) {
      *static_cast<std::uint8_t*>(total) |= *static_cast<const std::uint8_t*>(term);
    } else {
      visit_real_type(move.accumulate, [&](auto zero) {
        using T = decltype(zero);
        *static_cast<T*>(total) = Sum{}(*static_cast<T*>(total), *static_cast<const T*>(term));
      });
    }
  }
};

}  // namespace weft::detail
