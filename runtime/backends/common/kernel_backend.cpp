#include "runtime/backends/common/kernel_backend.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

#include <weft/detail/device_launch.hpp>

#include "runtime/backends/common/fold_kernels.hpp"
#include "runtime/backends/common/move_kernels.hpp"
#include "runtime/backends/common/strided_kernel.hpp"

namespace weft::detail {
namespace {

template <class Kernel>
void submit_builtin(const Stream& stream, std::int64_t items, const Kernel& kernel) {
  if (items == 0) return;
  if (const char* reason = submit_range(stream.native, items, kernel)) {
    throw DeviceError(std::string("a built-in kernel failed to launch: ") + reason);
  }
}

void fill_words(const Stream& stream, const Fill& fill) {
  const std::int64_t word_bytes =
      widest_word_bytes(fill.pattern_bytes | address_bits(fill.to) | fill.stride_bytes);
  const WordLayout layout{word_bytes, fill.pattern_bytes / word_bytes};
  submit_builtin(stream, fill.count * layout.words_per_element, FillWords{fill, layout});
}

template <class T>
void fold_packets(const Stream& stream, const Fold& fold) {
  std::int64_t bits = 0;
  for (int i = 0; i < fold.input_count; ++i) bits |= address_bits(fold.inputs[i]);
  for (int i = 0; i < fold.output_count; ++i) bits |= address_bits(fold.outputs[i]);
  FoldPackets<T> kernel{fold, bits % 16 == 0 ? fold.count / FoldPackets<T>::lanes : 0};
  if (fold.type == ScalarType::boolean) kernel.fold.op = operator_on_bytes(fold.op);
  submit_builtin(stream, kernel.items(), kernel);
}

}  // namespace

void KernelBackend::copy_strided(const Stream& stream, const StridedCopy& copy) {
  const std::int64_t word_bytes =
      widest_word_bytes(copy.bytes | alignment_bits(copy.to) | alignment_bits(copy.from));
  const std::int64_t words = copy.bytes / word_bytes;
  // A GPU divides 32 bits several times as fast as 64.
  if (std::max(copy.to.layout.bytes, copy.from.layout.bytes) / word_bytes <= UINT32_MAX) {
    submit_builtin(stream, words, CopyStridedWords<std::uint32_t>(copy, word_bytes));
  } else {
    submit_builtin(stream, words, CopyStridedWords<std::uint64_t>(copy, word_bytes));
  }
}

void KernelBackend::fill(const Stream& stream, const Fill& fill) {
  const std::int64_t bytes = fill.pattern_bytes;
  if (bytes != fill.stride_bytes || 8 % bytes != 0 || address_bits(fill.to) % 8 != 0) {
    fill_words(stream, fill);
    return;
  }
  // Small elements go eight bytes at a time, and then the few that are left.
  Fill bulk{fill.to, fill.count * bytes / 8, 8, 8, {}};
  for (int i = 0; i < 8; ++i) bulk.pattern[i] = fill.pattern[i % bytes];
  fill_words(stream, bulk);
  Fill rest = fill;
  rest.to = static_cast<char*>(fill.to) + bulk.count * 8;
  rest.count -= bulk.count * 8 / bytes;
  fill_words(stream, rest);
}

void KernelBackend::fold(const Stream& stream, const Fold& fold) {
  if (is_locating(fold.op)) return submit_builtin(stream, fold.count, FoldLocated{fold});
  switch (fold.type) {
    case ScalarType::int8:
      return fold_packets<std::int8_t>(stream, fold);
    case ScalarType::int16:
      return fold_packets<std::int16_t>(stream, fold);
    case ScalarType::int32:
      return fold_packets<std::int32_t>(stream, fold);
    case ScalarType::int64:
      return fold_packets<std::int64_t>(stream, fold);
    case ScalarType::boolean:
    case ScalarType::uint8:
      return fold_packets<std::uint8_t>(stream, fold);
    case ScalarType::uint16:
      return fold_packets<std::uint16_t>(stream, fold);
    case ScalarType::uint32:
      return fold_packets<std::uint32_t>(stream, fold);
    case ScalarType::uint64:
      return fold_packets<std::uint64_t>(stream, fold);
    case ScalarType::float32:
      return fold_packets<float>(stream, fold);
    case ScalarType::float64:
      return fold_packets<double>(stream, fold);
    case ScalarType::complex64:
      return fold_packets<PlainComplex<float>>(stream, fold);
    case ScalarType::complex128:
      return fold_packets<PlainComplex<double>>(stream, fold);
    case ScalarType::exact_sum:
      return submit_builtin(stream, fold.count, FoldExactSums{fold});
    case ScalarType::none:
      throw UsageError("a device cannot reduce a type that it does not know");
  }
}

void KernelBackend::move(const Stream& stream, const MoveList& list) {
  submit_builtin(stream, list.items, MoveWords{list});
}

}  // namespace weft::detail
