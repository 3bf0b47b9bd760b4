#include "mpi/compat/file_access.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

namespace weft::detail::compat {
namespace {

/// The most that passes through a rank's scratch memory at a time.
constexpr std::int64_t file_chunk_bytes = 1 << 20;
/// Copying a piece of this length takes about as long as a call to a local file system.
constexpr std::int64_t long_piece_bytes = 32 << 10;
/// Ranks divide a file at multiples of this, so that each has pages of its own, and enough of them.
constexpr std::int64_t file_share_unit_bytes = 64 << 10;
constexpr std::int64_t no_offset = std::numeric_limits<std::int64_t>::max();

std::optional<PosixFile::Lock> lock_for(const FileMover& mover, std::int64_t offset,
                                        std::int64_t bytes) {
  if (!mover.must_lock) return std::nullopt;
  return std::optional<PosixFile::Lock>(std::in_place, mover.file,
                                        mover.direction == FileDirection::write, offset, bytes);
}

Bytes room_in(std::vector<std::byte>& scratch, std::int64_t bytes) {
  if (std::ssize(scratch) < bytes) scratch.resize(bytes);
  return bytes_at(scratch.data(), bytes);
}

/// One system call for each run of the view.
void move_runs(const FileMover& mover, FileAccess& access) {
  const bool is_packed = access.memory.layout == nullptr;
  std::vector<std::byte> scratch;
  for (std::int64_t position = access.begin; position < access.end;) {
    const FileView::Run run = access.view->run_at(position);
    const LayoutPosition memory = access.memory.after(position - access.begin);
    const std::int64_t bytes = std::min(run.bytes, access.end - position);
    const Bytes piece = is_packed ? bytes_at(memory.first + memory.skip_bytes, bytes)
                                  : room_in(scratch, std::min(bytes, file_chunk_bytes));
    if (mover.direction == FileDirection::write) {
      if (!is_packed) copy_on_host(piece.data(), memory, length(piece));
      mover.file.write(run.offset, piece);
    } else {
      const std::int64_t found = mover.file.read(run.offset, piece);
      if (!is_packed) copy_on_host(memory, piece.data(), found);
      if (found < length(piece)) access.end = position + found;
    }
    position += length(piece);
  }
}

/// Keeps an image of one chunk of the file after another, between which and the ranks' buffers the
/// pieces are copied.
class ChunkMerger {
 public:
  ChunkMerger(const FileMover& mover, std::span<const FileAccess> accesses)
      : mover_(mover), remaining_(accesses.begin(), accesses.end()) {}

  void move_range(std::int64_t begin, std::int64_t end) {
    for (FileAccess& access : remaining_) split_off(access, begin);
    // A chunk begins at the next piece, so a long gap costs nothing.
    for (begin = next_offset(); begin < end; begin = next_offset())
      move_chunk(begin, std::min(end, round_up(begin + 1, file_chunk_bytes)));
  }

 private:
  /// Takes what lies below `offset` out of the access, and returns it.
  static FileAccess split_off(FileAccess& access, std::int64_t offset) {
    FileAccess front = access;
    front.end = access.begin = access.view->position_of(offset, access.begin, access.end);
    access.memory = access.memory.after(front.end - front.begin);
    return front;
  }

  [[nodiscard]] std::int64_t next_offset() const {
    std::int64_t next = no_offset;
    for (const FileAccess& access : remaining_) {
      if (access.begin < access.end) next = std::min(next, access.view->offset_of(access.begin));
    }
    return next;
  }

  void move_chunk(std::int64_t offset, std::int64_t limit) {
    std::vector<FileAccess> parts;
    std::int64_t end = offset;
    std::int64_t pieces = 0;
    for (FileAccess& access : remaining_) {
      const FileAccess part = split_off(access, limit);
      if (part.begin == part.end) continue;
      parts.push_back(part);
      end = std::max(end, part.view->offset_of(part.end - 1) + 1);
      pieces += 1 + (part.end - part.begin) / part.view->mean_run_bytes();
    }
    const auto lock = lock_for(mover_, offset, end - offset);
    if (pieces * long_piece_bytes < end - offset) {
      for (FileAccess& part : parts) move_runs(mover_, part);
    } else {
      move_through_image(parts, offset, room_in(image_, end - offset));
    }
  }

  void move_through_image(std::span<const FileAccess> parts, std::int64_t offset, Bytes image) {
    const bool writes = mover_.direction == FileDirection::write;
    // Only a file that has been cut since the call began has fewer bytes.
    const Bytes zeroed =
        writes ? room_in(written_, length(image)) : image.subspan(mover_.file.read(offset, image));
    std::ranges::fill(zeroed, std::byte{});

    for (const FileAccess& part : parts) {
      const Layout layout = part.view->layout_until(part.end);
      const auto within = [&](Bytes chunk) {
        return LayoutPosition(displaced(chunk.data(), part.view->offset_of(0) - offset), &layout,
                              part.begin);
      };
      const std::int64_t bytes = part.end - part.begin;
      if (writes) {
        static const auto& marks = *new std::vector(file_chunk_bytes, std::byte{1});
        copy_on_host(within(image), part.memory, bytes);
        copy_on_host(within(zeroed), marks.data(), bytes);
      } else {
        copy_on_host(part.memory, within(image), bytes);
      }
    }
    if (writes) write_marked(offset, image);
  }

  // The gaps are never written, since they may be another process's.
  void write_marked(std::int64_t offset, Bytes image) const {
    const auto next = [&](int mark, std::int64_t from) -> std::int64_t {
      const void* const found = std::memchr(written_.data() + from, mark, length(image) - from);
      return found != nullptr ? static_cast<const std::byte*>(found) - written_.data()
                              : length(image);
    };
    for (std::int64_t begin = 0; begin < length(image);) {
      const std::int64_t end = next(0, begin);
      mover_.file.write(offset + begin, image.subspan(begin, end - begin));
      begin = next(1, end);
    }
  }

  const FileMover& mover_;
  std::vector<FileAccess> remaining_;
  std::vector<std::byte> image_;
  std::vector<std::byte> written_;  ///< 1 for each byte of the image that a rank has given.
};

}  // namespace

bool FileAccess::gains_from_merging() const {
  return begin < end && std::min(view->mean_run_bytes(), end - begin) < long_piece_bytes &&
         view->ascends_until(end) && view->offset_of(begin) >= 0;
}

void FileMover::move_alone(FileAccess& access) const {
  if (access.begin == access.end) return;
  const FileView::Run first = access.view->run_at(access.begin);
  const std::int64_t bytes = access.end - access.begin;
  const bool is_one_run = bytes <= first.bytes;
  const auto lock = is_one_run ? lock_for(*this, first.offset, bytes) : lock_for(*this, 0, 0);
  if (direction == FileDirection::write || is_one_run || !access.gains_from_merging())
    return move_runs(*this, access);
  access.stop_at_end_of(file);
  FileMover{file, direction, false}.move_merged({&access, 1}, 0, 1);
}

void FileMover::move_merged(std::span<const FileAccess> accesses, int share, int shares) const {
  std::int64_t begin = no_offset;
  std::int64_t end = 0;
  for (const FileAccess& access : accesses) {
    if (access.begin == access.end) continue;
    begin = std::min(begin, access.view->offset_of(access.begin));
    end = std::max(end, access.view->offset_of(access.end - 1) + 1);
  }
  if (begin >= end) return;
  begin -= begin % file_share_unit_bytes;
  const std::int64_t each =
      round_up(divide_up(end - begin, std::int64_t{shares}), file_share_unit_bytes);
  ChunkMerger(*this, accesses).move_range(begin + share * each, begin + (share + 1) * each);
}

}  // namespace weft::detail::compat
