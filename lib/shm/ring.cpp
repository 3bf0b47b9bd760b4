#include "lib/shm/ring.hpp"

#include <algorithm>
#include <bit>
#include <new>

namespace weft::detail {
namespace {

// A process has a ring for each pair of threads, and most of them carry little.
constexpr std::uint32_t least_cell_count = 4;
constexpr std::uint32_t least_area_bytes = 128;
// In a small ring the producer must often load the consumer's counts, and each time misses the
// cache. Once it has done so this often, the ring is busy, and grows to these sizes.
constexpr std::uint32_t busy_refreshes = 64;
constexpr std::uint32_t busy_cell_count = 32;
constexpr std::uint32_t busy_area_bytes = 16 << 10;
// A segment doubles in whichever way it was full, up to these sizes. Past them a backlog is a chain
// of segments, which are freed as it drains.
constexpr std::uint32_t max_cell_count = 2048;
constexpr std::uint32_t max_area_bytes = 512 << 10;

}  // namespace

Ring::Ring(std::uint32_t first_count)
    : producer_(new_segment(least_cell_count, least_area_bytes, first_count,
                            first_count & ~std::uint32_t{cache_line_bytes - 1})) {
  consumer_.cells_read = first_count;
  enter(producer_.segment);
}

Ring::~Ring() {
  while (pop([](const Header& /*header*/, const std::byte* /*payload*/) {})) {
  }
  ::operator delete(consumer_.segment, std::align_val_t{alignof(Segment)});
}

void Ring::push_long(const Header& header, const void* payload) {
  const auto bytes = round_up<std::uint32_t>(header.payload_bytes, cache_line_bytes);
  if (producer_.cells_written == producer_.cells_limit || !area_has_room(bytes)) make_room(bytes);

  const auto next_place = [&] {
    return producer_.area +
           ((producer_.area_written + padding_for(bytes)) & (producer_.area_bytes - 1));
  };
  std::byte* place = next_place();
  producer_.area_written += padding_for(bytes) + bytes;
  std::memcpy(place, payload, header.payload_bytes);
  const Spill spill{place, producer_.area_written};
  publish(header, &spill, sizeof(spill));
  prepare_cells();

  // The next message is probably as long. Taking its lines now, while this one travels, takes that
  // wait out of its latency.
  if (!area_has_room(bytes)) refresh_limits();
  if (area_has_room(bytes)) own_lines(next_place(), std::min(bytes, 4096U));
}

// Owning several cells at once makes a stream of messages wait once for all their lines, instead of
// once for each. The very next cell is skipped, since the consumer may be polling it.
void Ring::own_next_cells() {
  if (free_cells() < cells_owned_ahead) refresh_limits();
  const std::uint32_t count = std::min(free_cells(), cells_owned_ahead);
  const std::uint32_t next = producer_.cells_written;
  const std::uint32_t mask = producer_.cell_mask;
  Cell* cells = producer_.cells;
  for (std::uint32_t i = 1; i <= count; ++i) own_lines(cells[(next + i) & mask].payload.data(), 1);
}

std::uint32_t Ring::padding_for(std::uint32_t bytes) const {
  const std::uint32_t to_end =
      producer_.area_bytes - (producer_.area_written & (producer_.area_bytes - 1));
  return bytes > to_end ? to_end : 0;
}

bool Ring::area_has_room(std::uint32_t bytes) const {
  return bytes == 0 ||
         (bytes <= producer_.area_bytes &&
          padding_for(bytes) + bytes <= producer_.area_limit - producer_.area_written);
}

void Ring::refresh_limits() {
  const std::uint32_t cells_read = producer_.segment->cells_read.load(std::memory_order_acquire);
  const std::uint32_t area_read = producer_.segment->area_read.load(std::memory_order_acquire);
  if (producer_.cells_written - cells_read > busy_cell_count / 2 ||
      producer_.area_written - area_read > busy_area_bytes / 2) {
    usage_.saw_backlog = true;
  }
  // Once the ring is busy, a part that is too small for that is not told of freed space. It then
  // fills up, and `make_room` replaces it with a larger one.
  const bool quiet = ++usage_.refreshes < busy_refreshes;
  if (producer_.cell_mask >= busy_cell_count - 1 || quiet)
    producer_.cells_limit = cells_read + producer_.cell_mask;
  if (producer_.area_bytes >= busy_area_bytes || quiet)
    producer_.area_limit = area_read + producer_.area_bytes;
}

void Ring::make_room(std::uint32_t bytes) {
  refresh_limits();
  // A ring that is nearly full would look at the consumer's counts on almost every push.
  const std::uint32_t cell_count = producer_.cell_mask + 1;
  const bool needs_cells = free_cells() <= (cell_count < max_cell_count ? cell_count / 4 : 0);
  const bool needs_area = !area_has_room(bytes);
  if (!needs_cells && !needs_area) return;

  const auto doubled = [this](std::uint32_t size, std::uint32_t busy_size, std::uint32_t most) {
    return std::clamp(2 * size, usage_.refreshes < busy_refreshes ? 0 : busy_size, most);
  };
  const std::uint32_t area_bytes =
      needs_area ? doubled(producer_.area_bytes, busy_area_bytes, max_area_bytes)
                 : producer_.area_bytes;
  jump(needs_cells ? doubled(cell_count, busy_cell_count, max_cell_count) : cell_count,
       std::max(area_bytes, 2 * std::bit_ceil(bytes)));
}

void Ring::trim() {
  const std::uint32_t cell_count = producer_.cell_mask + 1;
  if (cell_count == least_cell_count && producer_.area_bytes == least_area_bytes) return;
  const bool is_large = cell_count > busy_cell_count || producer_.area_bytes > busy_area_bytes;
  const bool needed =
      is_large ? usage_.saw_backlog : producer_.cells_written != usage_.written_at_trim;
  usage_.idle_trims = needed ? 0 : usage_.idle_trims + 1;
  usage_.saw_backlog = false;
  usage_.written_at_trim = producer_.cells_written;
  if (usage_.idle_trims < usage_.patience) return;
  jump(least_cell_count, least_area_bytes);
  usage_ = {.patience = 2 * usage_.patience};
}

void Ring::jump(std::uint32_t cell_count, std::uint32_t area_bytes) {
  const Producer next =
      new_segment(cell_count, area_bytes, producer_.cells_written + 1, producer_.area_written);
  const void* address = next.segment;
  publish(make_header({}, Kind::jump, 0), static_cast<const void*>(&address), sizeof(address));
  producer_ = next;
}

Ring::Producer Ring::new_segment(std::uint32_t cell_count, std::uint32_t area_bytes,
                                 std::uint32_t cells_written, std::uint32_t area_written) {
  void* memory = ::operator new(sizeof(Segment) + cell_count * sizeof(Cell) + area_bytes,
                                std::align_val_t{alignof(Segment)});
  auto* segment = new (memory) Segment{{cells_written}, {area_written}, cell_count};
  Cell* cells = segment->cells();
  for (std::uint32_t i = 0; i < cell_count; ++i) new (cells + i) Cell{{}, {}, {cells_written}};
  return {.segment = segment,
          .cells = cells,
          .area = reinterpret_cast<std::byte*>(cells + cell_count),
          .cell_mask = cell_count - 1,
          .area_bytes = area_bytes,
          .cells_written = cells_written,
          .cells_limit = cells_written + cell_count - 1,
          .area_written = area_written,
          .area_limit = area_written + area_bytes};
}

void Ring::enter(Segment* segment) {
  consumer_.segment = segment;
  consumer_.cells = segment->cells();
  consumer_.cell_mask = segment->cell_count - 1;
}

void Ring::follow_jump(const Cell& cell) {
  Segment* finished = consumer_.segment;
  enter(static_cast<Segment*>(read_unaligned<void*>(cell.payload.data())));
  ++consumer_.cells_read;
  ::operator delete(finished, std::align_val_t{alignof(Segment)});
}

}  // namespace weft::detail
