#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <weft/event.hpp>

#include "lib/util/bytes.hpp"

namespace weft::detail {

/// What one member says in one step of a collective. A small value shares the line of its flag.
struct alignas(separation_bytes) Slot {
  static constexpr std::int64_t inline_bytes = 48;
  static constexpr std::int64_t max_bytes = 4096;

  enum class Form : std::uint8_t {
    data,     ///< It carries `bytes` bytes.
    exposed,  ///< It carries the address of the member's `Collective`.
    signal,   ///< It carries nothing.
  };

  [[nodiscard]] const std::byte* data() const {
    return bytes <= inline_bytes ? payload.data()
                                 : read_unaligned<const std::byte*>(payload.data());
  }

  std::atomic<std::uint64_t> step;  ///< Stored last, with release, which publishes the rest.
  std::int32_t bytes;
  std::uint16_t signature;
  Form form;
  alignas(16) std::array<std::byte, inline_bytes> payload;
};
static_assert(offsetof(Slot, payload) + Slot::inline_bytes == cache_line_bytes);

/// What memory a member has in a collective, as bits.
enum MemoryUse : std::uint8_t {
  only_host = 0,  ///< It runs the host's algorithm without looking at the others' memory.
  adapts = 1,     ///< It has device memory, or empty buffers that may be a device's.
  some_host = 2,
  some_device = 4,
};

/// One member's part of a shared segment. Only that member writes here.
///
/// The slots are a ring, so the root of a broadcast can run ahead of its readers. A member reuses a
/// slot once every member's `finished` has passed the step that last used it: they store that with
/// release after their last read, and it loads them with acquire.
struct alignas(separation_bytes) SlotRing {
  static constexpr std::uint64_t depth = 16;

  struct alignas(separation_bytes) Page {
    std::array<std::byte, Slot::max_bytes> bytes;
  };
  using Pages = std::array<Page, depth>;

  std::array<Slot, depth> slots{};
  alignas(separation_bytes) std::atomic<std::uint64_t> finished{0};
  /// The number of collectives that the member has begun, above the `MemoryUse` of the last. It
  /// publishes nothing else, so it is relaxed.
  std::atomic<std::uint64_t> declared{0};
  /// In a collective that stays in queue order, the end of the member's work before each slot.
  /// It is empty if there has been none since the slot before.
  alignas(separation_bytes) std::array<Event, depth> events;
  std::unique_ptr<Pages> pages;  ///< For slots that pass one line. Made at first use.
};

/// Where the members of one local group meet.
using SharedSegment = std::vector<SlotRing>;

inline SharedSegment make_shared_segment(std::size_t members, std::uint64_t first_step) {
  SharedSegment segment(members);
  for (SlotRing& ring : segment) {
    ring.finished = first_step;
    for (Slot& slot : ring.slots) slot.step = first_step;
  }
  return segment;
}

}  // namespace weft::detail
