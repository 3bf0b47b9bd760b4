#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "lib/util/bytes.hpp"
#include "lib/wire/header.hpp"

namespace weft::detail {

/// A queue of messages from one producer to one consumer, with no lock and no read-modify-write.
///
/// A message takes one cell, which is one cache line. The producer publishes it by storing the
/// cell's stamp last, with release; the consumer polls that stamp with acquire. A stamp is the
/// count of cells written, so what is left from the lap before never looks new. Payloads that do
/// not fit in the cell go in a circular area beside the cells.
///
/// The consumer gives space back by storing its own counts with release. The producer loads them,
/// with acquire, only when the space that it knows of runs low. If there is none, it starts a new
/// segment and writes a jump to it in a cell kept for that. So a push never waits.
/// A ring starts with half a kilobyte, and `trim` takes it back there by the same kind of jump.
///
/// The producer also scribbles on free space, to own its lines early. That is safe since the
/// consumer reads only the stamp of an unpublished cell, and finds the area only through cells.
class Ring {
 public:
  static constexpr std::uint32_t inline_bytes = 36;
  static constexpr std::uint32_t cells_owned_ahead = 8;

  /// The counters start at `first_count`.
  explicit Ring(std::uint32_t first_count);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  /// For the producer.
  void push(const Header& header, const void* payload) {
    if (header.payload_bytes > inline_bytes) {
      push_long(header, payload);
      return;
    }
    if (producer_.cells_written == producer_.cells_limit) make_room(0);
    publish(header, payload, header.payload_bytes);
    prepare_cells();
  }

  /// For the producer. Pushes at most `max_short_bytes`, if there is known to be room.
  bool push_short(const Header& header, const std::byte* payload) {
    if (producer_.cells_written == producer_.cells_limit) return false;
    Cell& cell = next_cell();
    write_header(&cell.header, header);
    copy_short(cell.payload.data(), payload, header.payload_bytes);
    stamp(cell);
    prepare_cells();
    return true;
  }

  /// For the producer, at intervals. Shrinks a ring that has not needed its size since the last
  /// call; the consumer frees the memory when it next pops. Each shrinking doubles the number of
  /// such calls that the next takes, so a loop of bursts soon stops allocating, whatever its
  /// period.
  void trim();

  /// For the consumer. Calls `handle(header, payload)` on the oldest message, if there is one.
  template <class Handle>
  bool pop(Handle handle) {
    return pop_if([&](const Header& header, const std::byte* payload) {
      handle(header, payload);
      return true;
    });
  }
  /// The same, but the message stays if `handle` returns false.
  template <class Handle>
  bool pop_if(Handle handle) {
    const Cell* cell = nullptr;
    while (true) {
      cell = &consumer_.cells[consumer_.cells_read & consumer_.cell_mask];
      if (cell->stamp.load(std::memory_order_acquire) != consumer_.cells_read + 1) return false;
      if (cell->header.kind != Kind::jump) break;
      follow_jump(*cell);
    }

    Segment& segment = *consumer_.segment;
    const bool is_long = cell->header.payload_bytes > inline_bytes;
    const auto spill = read_unaligned<Spill>(cell->payload.data());
    if (!handle(cell->header, is_long ? spill.data : cell->payload.data())) return false;
    if (is_long) segment.area_read.store(spill.end, std::memory_order_release);
    segment.cells_read.store(++consumer_.cells_read, std::memory_order_release);
    return true;
  }

  /// For the consumer.
  [[nodiscard]] bool empty() const {
    return consumer_.cells[consumer_.cells_read & consumer_.cell_mask].stamp.load(
               std::memory_order_relaxed) != consumer_.cells_read + 1;
  }

 private:
  struct alignas(cache_line_bytes) Cell {
    Header header;
    std::array<std::byte, inline_bytes> payload;
    std::atomic<std::uint32_t> stamp;
  };
  static_assert(sizeof(Cell) == cache_line_bytes);

  /// What the cell of a long message holds.
  struct Spill {
    const std::byte* data;
    std::uint32_t end;
  };

  /// Its cells and its area follow it in one allocation. The consumer frees it.
  struct alignas(separation_bytes) Segment {
    std::atomic<std::uint32_t> cells_read;
    std::atomic<std::uint32_t> area_read;
    std::uint32_t cell_count;

    [[nodiscard]] Cell* cells() { return reinterpret_cast<Cell*>(this + 1); }
  };

  struct Producer {
    Segment* segment = nullptr;
    Cell* cells = nullptr;
    std::byte* area = nullptr;
    std::uint32_t cell_mask = 0;
    std::uint32_t area_bytes = 0;
    std::uint32_t cells_written = 0;
    std::uint32_t cells_limit = 0;  ///< Only a jump may be written at this count.
    std::uint32_t area_written = 0;
    std::uint32_t area_limit = 0;
  };

  /// What the producer remembers from one segment to the next.
  struct Usage {
    std::uint32_t patience = 1;  ///< The ring shrinks after this many `idle_trims`.
    std::uint32_t idle_trims = 0;
    std::uint32_t written_at_trim = 0;
    std::uint32_t refreshes = 0;  ///< Since the ring last shrank.
    bool saw_backlog = false;     ///< Since the last `trim`.
  };

  struct Consumer {
    Segment* segment = nullptr;
    const Cell* cells = nullptr;
    std::uint32_t cell_mask = 0;
    std::uint32_t cells_read = 0;
  };

  /// The free cells, as of the producer's last look at the consumer's count.
  [[nodiscard]] std::uint32_t free_cells() const {
    return producer_.cells_limit - producer_.cells_written;
  }
  Cell& next_cell() { return producer_.cells[producer_.cells_written & producer_.cell_mask]; }
  void publish(const Header& header, const void* content, std::uint32_t bytes) {
    Cell& cell = next_cell();
    write_header(&cell.header, header);
    copy_host(cell.payload.data(), content, bytes);
    stamp(cell);
  }
  void stamp(Cell& cell) { cell.stamp.store(++producer_.cells_written, std::memory_order_release); }
  /// Follows each message. It must not follow a jump, which lets the consumer free the segment.
  void prepare_cells() {
    if (producer_.cells_written % cells_owned_ahead == 0) own_next_cells();
  }
  [[gnu::noinline]] void own_next_cells();

  [[gnu::noinline]] void push_long(const Header& header, const void* payload);
  /// The bytes to skip so that a payload does not straddle the end of the area.
  [[nodiscard]] std::uint32_t padding_for(std::uint32_t bytes) const;
  [[nodiscard]] bool area_has_room(std::uint32_t bytes) const;
  void refresh_limits();
  [[gnu::noinline]] void make_room(std::uint32_t bytes);
  void jump(std::uint32_t cell_count, std::uint32_t area_bytes);
  static Producer new_segment(std::uint32_t cell_count, std::uint32_t area_bytes,
                              std::uint32_t cells_written, std::uint32_t area_written);
  void enter(Segment* segment);
  [[gnu::noinline]] void follow_jump(const Cell& cell);

  alignas(separation_bytes) Producer producer_;
  Usage usage_;
  alignas(separation_bytes) Consumer consumer_;
};

}  // namespace weft::detail
