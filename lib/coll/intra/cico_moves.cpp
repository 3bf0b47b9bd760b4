// But for the broadcast, these have a single crew, so a member's number is its rank.

#include "lib/coll/inter/inter_algorithms.hpp"
#include "lib/coll/intra/intra_algorithms.hpp"

namespace weft::detail::posted {
namespace {

// A note with a block for each other rank is a table of where the blocks end, and then the blocks.
using BlockEnd = std::uint16_t;

std::int64_t table_bytes(const Collective& c) { return c.size() * std::int64_t{sizeof(BlockEnd)}; }

/// Posts the input's blocks, or if they do not fit exposes them. Returns whether they fitted.
bool post_blocks(Collective& c) {
  std::int64_t bytes = table_bytes(c);
  for (int rank = 0; rank < c.size() && bytes <= Note::max_bytes; ++rank) {
    if (rank != c.me()) bytes += length(c.input.block(rank));
  }
  if (bytes > Note::max_bytes) {
    c.post_exposed();
    return false;
  }
  std::byte* draft = c.crew.draft(bytes);
  auto end = static_cast<BlockEnd>(table_bytes(c));
  for (int rank = 0; rank < c.size(); ++rank) {
    const Bytes block = rank != c.me() ? c.input.block(rank) : Bytes();
    copy_host(draft + end, block.data(), length(block));
    end += block.size();
    std::memcpy(draft + rank * sizeof(end), &end, sizeof(end));
  }
  c.post(Note::Form::data, bytes);
  return true;
}

bool is_exposed(const Collective& c, int rank) { return c.note(rank).form == Note::Form::exposed; }

/// This rank's block of what another has given to `post_blocks`.
std::span<const std::byte> block_from(const Collective& c, int rank) {
  if (is_exposed(c, rank)) return c.exposed_by(rank).input.block(c.me());
  const std::byte* data = c.note(rank).data();
  const auto end_of = [&](int block) {
    return read_unaligned<BlockEnd>(data + block * sizeof(BlockEnd));
  };
  return {data + (c.me() == 0 ? table_bytes(c) : end_of(c.me() - 1)), data + end_of(c.me())};
}

std::span<const std::byte> data_from(const Collective& c, int rank) {
  const Note& note = c.note(rank);
  return {note.data(), static_cast<std::size_t>(note.bytes)};
}

}  // namespace

Task broadcast(Collective& c) {
  const Bytes data = c.output.whole();
  if (c.speaks() && c.crews() > 1) co_await across::broadcast(c, data);

  c.crew.next_step();
  if (c.speaks()) {
    co_await c.room();
    c.post_data(data.data(), length(data));
  } else {
    co_await c.note_of(c.speaker());
    copy_host(data.data(), c.data_of(c.speaker(), length(data)), length(data));
  }
}

// A short block is posted. A long one is written into the root's output by its owner.
Task gather(Collective& c) {
  c.crew.next_step();
  co_await c.room();
  if (c.is_root()) {
    c.post_exposed();
    c.copy_block(c.output.block(c.me()), c.input.whole(), c.me());
    co_await c.all_notes();
    for (int rank = 0; rank < c.size(); ++rank) {
      if (rank != c.me() && c.note(rank).form == Note::Form::data)
        c.copy_block(c.output.block(rank), data_from(c, rank), rank);
    }
  } else if (c.input.bytes <= Note::max_bytes) {
    c.post_data(c.input.data, c.input.bytes);
  } else {
    co_await c.note_of(c.root);
    c.copy_block(c.exposed_by(c.root).output.block(c.me()), c.input.whole(), c.root);
    c.post(Note::Form::signal);
  }
}

Task scatter(Collective& c) {
  c.crew.next_step();
  if (c.is_root()) {
    co_await c.room();
    const bool fitted = post_blocks(c);
    c.copy_block(c.output.whole(), c.input.block(c.me()), c.me());
    if (!fitted) co_await c.all_notes();
    co_return;
  }
  co_await c.note_of(c.root);
  c.copy_block(c.output.whole(), block_from(c, c.root), c.root);
  if (is_exposed(c, c.root)) {
    co_await c.room();
    c.post(Note::Form::signal);
  }
}

Task allgather(Collective& c) {
  c.crew.next_step();
  co_await c.room();
  bool any_exposed = c.input.bytes > Note::max_bytes;
  any_exposed ? c.post_exposed() : c.post_data(c.input.data, c.input.bytes);
  c.copy_block(c.output.block(c.me()), c.input.whole(), c.me());
  co_await c.all_notes();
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
  c.crew.next_step();
  co_await c.room();
  bool any_exposed = !post_blocks(c);
  c.copy_block(c.output.block(c.me()), c.input.block(c.me()), c.me());
  co_await c.all_notes();
  for (int rank = 0; rank < c.size(); ++rank) {
    if (rank == c.me()) continue;
    c.copy_block(c.output.block(rank), block_from(c, rank), rank);
    any_exposed = any_exposed || is_exposed(c, rank);
  }
  if (any_exposed) co_await c.meet();
}

}  // namespace weft::detail::posted
