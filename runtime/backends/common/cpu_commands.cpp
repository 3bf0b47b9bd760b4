#include "runtime/backends/common/cpu_commands.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include "runtime/interface/layouts.hpp"

namespace weft::detail {
namespace {

/// Enough work to be worth another core.
constexpr std::int64_t piece_bytes = std::int64_t{64} << 10;
constexpr std::int64_t piece_elements = std::int64_t{8} << 10;

std::int64_t pieces_of(std::int64_t count, std::int64_t piece) { return (count - 1) / piece + 1; }

template <class Word>
void fill_words(char* to, std::int64_t count, const void* pattern) {
  const auto word = load_unaligned<Word>(pattern, 0);
  for (std::int64_t i = 0; i < count; ++i) store_unaligned(to, i, word);
}

}  // namespace

std::int64_t CopyTask::pieces() const { return pieces_of(bytes, piece_bytes); }

void CopyTask::operator()(std::int64_t begin, std::int64_t end) const {
  const std::int64_t offset = begin * piece_bytes;
  std::memcpy(static_cast<char*>(to) + offset, static_cast<const char*>(from) + offset,
              std::min(end * piece_bytes, bytes) - offset);
}

std::int64_t StridedCopyTask::pieces() const { return pieces_of(copy.bytes, piece_bytes); }

void StridedCopyTask::operator()(std::int64_t begin, std::int64_t end) const {
  const std::int64_t offset = begin * piece_bytes;
  copy_on_host({copy.to.first, &copy.to.layout, copy.to.skip_bytes + offset},
               {copy.from.first, &copy.from.layout, copy.from.skip_bytes + offset},
               std::min(end * piece_bytes, copy.bytes) - offset);
}

std::int64_t FillTask::pieces() const { return pieces_of(fill.count, piece_bytes); }

void FillTask::operator()(std::int64_t begin, std::int64_t end) const {
  const std::int64_t count = std::min(end * piece_bytes, fill.count) - begin * piece_bytes;
  char* to = static_cast<char*>(fill.to) + begin * piece_bytes * fill.stride_bytes;
  const std::int64_t dense_bytes = fill.pattern_bytes == fill.stride_bytes ? fill.pattern_bytes : 0;
  if (dense_bytes == 1) {
    std::memset(to, fill.pattern[0], count);
  } else if (dense_bytes == 4) {
    fill_words<std::uint32_t>(to, count, fill.pattern);
  } else if (dense_bytes == 8) {
    fill_words<std::uint64_t>(to, count, fill.pattern);
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * fill.stride_bytes, fill.pattern, fill.pattern_bytes);
    }
  }
}

std::int64_t FoldTask::pieces() const { return pieces_of(fold.count, piece_elements); }

void FoldTask::operator()(std::int64_t begin, std::int64_t end) const {
  const Reduction& reduction = builtin_reduction(fold.type, fold.op);
  // The total of a strip stays in the first-level cache until every input has been read.
  alignas(64) std::array<char, 8192> total;
  const std::int64_t strip = std::ssize(total) / reduction.element_bytes;
  const std::int64_t last = std::min(end * piece_elements, fold.count);
  for (std::int64_t first = begin * piece_elements; first < last; first += strip) {
    const std::int64_t count = std::min(strip, last - first);
    const std::int64_t offset = first * reduction.element_bytes;
    const char* result = static_cast<const char*>(fold.inputs[0]) + offset;
    for (int i = 1; i < fold.input_count; ++i) {
      reduction.combine(nullptr, total.data(), result,
                        static_cast<const char*>(fold.inputs[i]) + offset, count);
      result = total.data();
    }
    for (int i = 0; i < fold.output_count; ++i) {
      char* output = static_cast<char*>(fold.outputs[i]) + offset;
      if (output != result) std::memcpy(output, result, count * reduction.element_bytes);
    }
  }
}

void move_on_host(const ElementMove& move) {
  const auto offset_of = [&](const std::int64_t* indices, std::int64_t place) {
    return (indices != nullptr ? indices[place] : place) * move.element_bytes;
  };
  const auto source = [&](std::int64_t place) {
    return static_cast<const char*>(move.from) + offset_of(move.from_indices, place);
  };
  for (std::int64_t i = 0; i < move.count; ++i) {
    char* const to = static_cast<char*>(move.to) + offset_of(move.to_indices, i);
    if (move.term_starts == nullptr) {
      std::memcpy(to, source(i), move.element_bytes);
      continue;
    }
    const Reduction& add = builtin_reduction(move.type, BuiltinOp::sum);
    std::int64_t term = move.term_starts[i];
    if (move.replaces) std::memcpy(to, source(term++), move.element_bytes);
    for (; term < move.term_starts[i + 1]; ++term)
      add.combine(nullptr, to, to, source(term), move.element_bytes / add.element_bytes);
  }
}

void MoveTask::operator()(std::int64_t, std::int64_t) const {
  for (std::int64_t i = 0; i < list.count; ++i) move_on_host(list.moves[i].move);
}

void SortTask::operator()(std::int64_t, std::int64_t) const {
  Sort pass = sort;
  for (int shift = 0; shift < sort.key_bits; shift += 8) {
    std::array<std::int64_t, 256> next{};
    for (std::int64_t i = 0; i < sort.count; ++i) ++next[(pass.keys[i] >> shift) & 255];
    if (next[(pass.keys[0] >> shift) & 255] == sort.count) continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::int64_t{0});
    for (std::int64_t i = 0; i < sort.count; ++i) {
      const std::int64_t place = next[(pass.keys[i] >> shift) & 255]++;
      pass.spare_keys[place] = pass.keys[i];
      pass.spare_values[place] = pass.values[i];
    }
    std::swap(pass.keys, pass.spare_keys);
    std::swap(pass.values, pass.spare_values);
  }
  if (pass.values != sort.values) std::copy_n(pass.values, sort.count, sort.values);
}

}  // namespace weft::detail
