// A queue's copy between layouts, made from back-end commands that reach only some memory.

#include <algorithm>

#include "runtime/core/layout_cursor.hpp"
#include "runtime/core/queue.hpp"
#include "runtime/interface/layouts.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t packing_scratch_bytes = std::int64_t{4} << 20;

std::byte* address_in_run(const LayoutPosition& contiguous) {
  return contiguous.first + contiguous.skip_bytes;
}

bool has_list(const LayoutPosition& position) {
  return position.layout != nullptr && position.layout->parts != nullptr;
}

StridedCopy::Side side_at(const LayoutPosition& position, std::int64_t bytes) {
  if (position.layout == nullptr) return {address_in_run(position), 0, Layout::run(bytes)};
  return {position.first, position.skip_bytes, *position.layout};
}

/// A kernel takes no list, so with one there is a kernel for each batch of equal rows.
void copy_by_kernels(Queue& queue, const LayoutPosition& to, const LayoutPosition& from,
                     std::int64_t bytes) {
  Backend& backend = queue.device.backend;
  if (!has_list(to) && !has_list(from))
    return backend.copy_strided(queue.stream, {side_at(to, bytes), side_at(from, bytes), bytes});
  for_each_batch(to, from, bytes, [&](const RowCopy& rows) {
    const Layout row = Layout::run(rows.bytes);
    backend.copy_strided(
        queue.stream,
        {{rows.to, 0, repeated(row, rows.count, rows.to_pitch_bytes)},
         {const_cast<std::byte*>(rows.from), 0, repeated(row, rows.count, rows.from_pitch_bytes)},
         rows.count * rows.bytes});
  });
}

/// One side is contiguous, and only the other is within the device's reach.
void copy_through_scratch(Queue& queue, const LayoutPosition& to, const LayoutPosition& from,
                          std::int64_t bytes) {
  const TemporaryBlock scratch(queue, std::min(bytes, packing_scratch_bytes));
  for (std::int64_t done = 0; done < bytes; done += packing_scratch_bytes) {
    const std::int64_t chunk = std::min(bytes - done, packing_scratch_bytes);
    if (to.layout == nullptr) {
      copy_by_kernels(queue, scratch.data(), from.after(done), chunk);
      queue.device.backend.copy(queue.stream, address_in_run(to) + done, scratch.data(), chunk);
    } else {
      queue.device.backend.copy(queue.stream, scratch.data(), address_in_run(from) + done, chunk);
      copy_by_kernels(queue, to.after(done), scratch.data(), chunk);
    }
  }
}

void copy_run_by_run(Queue& queue, const LayoutPosition& to, const LayoutPosition& from,
                     std::int64_t bytes) {
  for_each_batch(to, from, bytes, [&](const RowCopy& rows) {
    for (std::int64_t row = 0; row < rows.count; ++row) {
      queue.device.backend.copy(queue.stream, rows.to + row * rows.to_pitch_bytes,
                                rows.from + row * rows.from_pitch_bytes, rows.bytes);
    }
  });
}

}  // namespace

void copy_layouts(RunQueue& handle, const LayoutPosition& to, const LayoutPosition& from,
                  std::int64_t bytes) {
  if (to.layout == nullptr && from.layout == nullptr)
    return copy_bytes(handle, address_in_run(to), address_in_run(from), bytes);
  Queue& queue = Queue::of(handle, "copy");
  if (bytes == 0) return;
  Launch launch(handle, "copy", bytes);
  const bool reaches_to = queue.reaches(to.first);
  const bool reaches_from = queue.reaches(from.first);
  if (reaches_to && reaches_from) {
    copy_by_kernels(queue, to, from, bytes);
  } else if ((reaches_to && from.layout == nullptr) || (reaches_from && to.layout == nullptr)) {
    copy_through_scratch(queue, to, from, bytes);
  } else {
    copy_run_by_run(queue, to, from, bytes);
  }
  launch.finish();
}

}  // namespace weft::detail
