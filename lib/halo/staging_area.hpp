#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/array.hpp>
#include <weft/run_queue.hpp>

#include "lib/halo/pack_buffer.hpp"
#include "lib/halo/round.hpp"
#include "lib/util/bytes.hpp"

namespace weft::detail::halo {

/// Room for some entries of each field, field after field. It only ever grows.
class StagingArea {
 public:
  /// `queue` is empty on a back end that has only host memory.
  void reserve(RunQueue& queue, Memory memory, std::int64_t entries, const Round& round) {
    rows_ = round_up(entries, Allocation::alignment);
    if (bytes(round) > capacity_bytes_) grow(queue, memory, bytes(round));
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::int64_t bytes(const Round& round) const { return rows_ * round.entry_bytes; }
  [[nodiscard]] std::byte* at(const RoundField& field, std::int64_t entry) const {
    return data_ + rows_ * field.bytes_before + entry * field.entry_bytes;
  }

 private:
  [[gnu::noinline]] void grow(RunQueue& queue, Memory memory, std::int64_t bytes) {
    if (queue) {
      pooled_ = Array<std::byte>(queue, bytes, memory);
      data_ = pooled_.data();
    } else {
      plain_.grow_to(bytes);
      data_ = plain_.data();
    }
    capacity_bytes_ = bytes;
  }

  PackBuffer plain_;
  Array<std::byte> pooled_;
  std::byte* data_ = nullptr;
  std::int64_t capacity_bytes_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace weft::detail::halo
