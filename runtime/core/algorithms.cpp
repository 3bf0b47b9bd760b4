#include <fmt/format.h>

#include <weft/algorithms.hpp>
#include <weft/detail/alignment.hpp>
#include <weft/error.hpp>

#include "runtime/core/builtin_commands.hpp"
#include "runtime/core/queue.hpp"

namespace weft::detail {

void sort_indices(RunQueue& handle, View<std::uint64_t> keys, View<std::int64_t> indices,
                  int key_bits) {
  Queue& queue = Queue::of(handle, "sort_by_key");
  Launch launch(handle, "sort_by_key", keys.size());
  const std::int64_t array_bytes = round_up(keys.size() * 8, 256);
  Sort sort{keys.data(), nullptr, indices.data(), nullptr, keys.size(), key_bits, nullptr, 0};
  sort.workspace_bytes = queue.device.backend.sort_workspace_bytes(sort);
  const TemporaryBlock scratch(queue, 2 * array_bytes + sort.workspace_bytes);
  sort.spare_keys = reinterpret_cast<std::uint64_t*>(scratch.data());
  sort.spare_values = reinterpret_cast<std::int64_t*>(scratch.data() + array_bytes);
  sort.workspace = scratch.data() + 2 * array_bytes;
  queue.device.backend.sort(queue.stream, sort);
  launch.finish();
}

void check_selection(const char* call, View<const char> input, View<const char> output) {
  if (overlap(input.data(), input.size(), output.data(), output.size())) {
    throw UsageError(fmt::format("{}: the input and the output overlap", call));
  }
}

void refuse_selection(std::int64_t selected, std::int64_t room) {
  throw UsageError(
      fmt::format("copy_if: {} elements are selected, but the output holds {}", selected, room));
}

}  // namespace weft::detail
