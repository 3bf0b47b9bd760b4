// But for the broadcast, these have a single local group, so a member's number is its rank.

#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/intra/intra_algorithms.hpp"

namespace weft::detail::cico {
namespace {

// A slot with a block for each other rank is a table of where the blocks end, and then the blocks.
using BlockEnd = std::uint16_t;

constexpr std::int64_t most_prefetched_bytes = 1024;

std::int64_t table_bytes(const Collective& c) { return c.size() * std::int64_t{sizeof(BlockEnd)}; }

/// Copies the input's blocks into a slot, or exposes them if they do not fit. Returns whether they
/// fitted.
bool publish_blocks(Collective& c) {
  std::int64_t bytes = table_bytes(c);
  for (int rank = 0; rank < c.size() && bytes <= Slot::max_bytes; ++rank) {
    if (rank != c.me()) bytes += length(c.input.block(rank));
  }
  if (bytes > Slot::max_bytes) {
    c.publish_exposed();
    return false;
  }
  std::byte* draft = c.local.draft(bytes);
  auto end = static_cast<BlockEnd>(table_bytes(c));
  for (int rank = 0; rank < c.size(); ++rank) {
    const Bytes block = rank != c.me() ? c.input.block(rank) : Bytes();
    copy_host(draft + end, block.data(), length(block));
    end += block.size();
    std::memcpy(draft + rank * sizeof(end), &end, sizeof(end));
  }
  c.publish(Slot::Form::data, bytes);
  return true;
}

bool is_exposed(const Collective& c, int rank) { return c.slot(rank).form == Slot::Form::exposed; }

/// This rank's block of what another has given to `publish_blocks`.
std::span<const std::byte> block_from(const Collective& c, int rank) {
  if (is_exposed(c, rank)) return c.exposed_by(rank).input.block(c.me());
  const Slot& slot = c.slot(rank);
  const std::byte* data = slot.data();
  // Otherwise the block's lines would not be asked for until the table's had come.
  if (slot.bytes <= most_prefetched_bytes) {
    for (std::int64_t offset = cache_line_bytes; offset < slot.bytes; offset += cache_line_bytes)
      __builtin_prefetch(data + offset);
  }
  const auto end_of = [&](int block) {
    return read_unaligned<BlockEnd>(data + block * sizeof(BlockEnd));
  };
  return {data + (c.me() == 0 ? table_bytes(c) : end_of(c.me() - 1)), data + end_of(c.me())};
}

std::span<const std::byte> data_from(const Collective& c, int rank) {
  const Slot& slot = c.slot(rank);
  return {slot.data(), static_cast<std::size_t>(slot.bytes)};
}

}  // namespace

Task broadcast(Collective& c) {
  const Bytes data = c.output.whole();
  if (c.leads() && c.groups() > 1) co_await inter::broadcast(c, data);

  c.local.next_step();
  if (c.leads()) {
    co_await c.room();
    c.publish_data(data.data(), length(data));
  } else {
    co_await c.slot_of(c.leader());
    copy_host(data.data(), c.data_of(c.leader(), length(data)), length(data));
  }
}

// A short block goes through its owner's slot. A long one is written into the root's output by its
// owner.
Task gather(Collective& c) {
  c.local.next_step();
  co_await c.room();
  if (c.is_root()) {
    c.publish_exposed();
    c.copy_block(c.output.block(c.me()), c.input.whole(), c.me());
    co_await c.all_slots();
    for (int rank = 0; rank < c.size(); ++rank) {
      if (rank != c.me() && c.slot(rank).form == Slot::Form::data)
        c.copy_block(c.output.block(rank), data_from(c, rank), rank);
    }
  } else if (c.input.bytes <= Slot::max_bytes) {
    c.publish_data(c.input.data, c.input.bytes);
  } else {
    co_await c.slot_of(c.root);
    c.copy_block(c.exposed_by(c.root).output.block(c.me()), c.input.whole(), c.root);
    c.publish(Slot::Form::signal);
  }
}

Task scatter(Collective& c) {
  c.local.next_step();
  if (c.is_root()) {
    co_await c.room();
    const bool fitted = publish_blocks(c);
    c.copy_block(c.output.whole(), c.input.block(c.me()), c.me());
    if (!fitted) co_await c.all_slots();
    co_return;
  }
  co_await c.slot_of(c.root);
  c.copy_block(c.output.whole(), block_from(c, c.root), c.root);
  if (is_exposed(c, c.root)) {
    co_await c.room();
    c.publish(Slot::Form::signal);
  }
}

Task allgather(Collective& c) {
  c.local.next_step();
  co_await c.room();
  bool any_exposed = c.input.bytes > Slot::max_bytes;
  if (any_exposed) {
    c.publish_exposed();
  } else {
    c.publish_data(c.input.data, c.input.bytes);
  }
  c.copy_block(c.output.block(c.me()), c.input.whole(), c.me());
  co_await c.all_slots();
  for (int rank = 0; rank < c.size(); ++rank) {
    if (rank == c.me()) continue;
    const bool exposed = is_exposed(c, rank);
    c.copy_block(c.output.block(rank),
                 exposed ? c.exposed_by(rank).input.whole() : data_from(c, rank), rank);
    any_exposed = any_exposed || exposed;
  }
  if (any_exposed) co_await c.meet();
}

Task alltoall(Collective& c) {
  c.local.next_step();
  co_await c.room();
  bool any_exposed = !publish_blocks(c);
  c.copy_block(c.output.block(c.me()), c.input.block(c.me()), c.me());
  co_await c.all_slots();
  for (int rank = 0; rank < c.size(); ++rank) {
    if (rank == c.me()) continue;
    c.copy_block(c.output.block(rank), block_from(c, rank), rank);
    any_exposed = any_exposed || is_exposed(c, rank);
  }
  if (any_exposed) co_await c.meet();
}

}  // namespace weft::detail::cico
