#include "lib/halo/round.hpp"

#include <fmt/format.h>

#include "lib/p2p/buffer_overlap.hpp"
#include "lib/util/bytes.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail::halo {
namespace {

std::uint64_t mixed_into(std::uint64_t signature, std::uint64_t value) {
  const std::uint64_t product = (signature ^ value) * 0x9e3779b97f4a7c15U;
  return product ^ (product >> 29U);
}

std::string fault_in_sizes(std::span<const Field> fields, std::int64_t entries) {
  for (std::size_t f = 0; f < fields.size(); ++f) {
    const Buffer& buffer = fields[f].buffer;
    const std::int64_t width = fields[f].width;
    if (width < 1 || width > how_many(std::int64_t{1} << 31, buffer.element_bytes)) {
      return fmt::format("field {} has the width {}", f, width);
    }
    const std::int64_t held = how_many(buffer.bytes, width * buffer.element_bytes);
    if (held < entries) {
      return fmt::format("field {} has {} entries, but the plan uses index {}", f, held,
                         entries - 1);
    }
    if (buffer.layout != nullptr && overlaps_itself(*buffer.layout)) {
      return fmt::format("the strides of field {} put two of its elements in one place", f);
    }
    for (std::size_t earlier = 0; earlier < f; ++earlier) {
      if (buffers_overlap(buffer, fields[earlier].buffer)) {
        return fmt::format("fields {} and {} overlap", earlier, f);
      }
    }
  }
  return {};
}

/// Pinned memory goes with either side, and unified memory stays with the device if it can.
std::string locate_fields(std::span<const Field> fields, const Runner& runner, bool& on_device) {
  bool host = false;
  bool device = false;
  bool unified = false;
  for (const Field& field : fields) {
    const Location location =
        field.buffer.on_host ? Location{Memory::host, -1} : locate(runner, field.buffer.data);
    if (location.memory == Memory::device && location.device != runner.device()) {
      return fmt::format("a field is on device {}, but the rank's device is {}", location.device,
                         runner.device());
    }
    host = host || location.memory == Memory::host;
    device = device || location.memory == Memory::device;
    unified = unified || location.memory == Memory::unified;
  }
  if (host && device) return "some fields are in host memory and some in device memory";
  on_device = device || (unified && !host);
  return {};
}

}  // namespace

std::string Round::describe(ExchangeMode new_mode, std::span<const Field> new_fields,
                            const AgreedLists& links, const Runner* asynchronous_runner) {
  if (new_fields.empty() || new_fields.size() > storage.size()) {
    return fmt::format("an exchange has 1 to {} fields, not {}", max_fields, new_fields.size());
  }
  if (new_mode == ExchangeMode::update && links.receives_twice != no_rank) {
    return fmt::format("rank {} receives twice into one entry, which only a sum can do",
                       links.receives_twice);
  }
  on_device = false;
  std::string fault = fault_in_sizes(new_fields, links.entries);
  if (fault.empty() && asynchronous_runner != nullptr && links.entries > 0) {
    fault = locate_fields(new_fields, *asynchronous_runner, on_device);
  }
  if (!fault.empty()) return fault;

  mode = new_mode;
  signature = mixed_into(1, static_cast<std::uint64_t>(mode) << 8U);
  entry_bytes = 0;
  disagreeing_rank = no_rank;
  count = 0;
  for (const Field& field : new_fields) {
    const std::int64_t bytes = field.width * field.buffer.element_bytes;
    storage[count++] = {field.buffer.data, bytes, entry_bytes, field.scalar};
    entry_bytes += bytes;
    signature = mixed_into(signature, static_cast<std::uint64_t>(bytes) << 8U |
                                          static_cast<std::uint64_t>(field.scalar));
  }
  return {};
}

}  // namespace weft::detail::halo
