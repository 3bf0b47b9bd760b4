#include "lib/halo/strided_fields.hpp"

#include <algorithm>
#include <cassert>

namespace weft::detail::halo {
namespace {

constexpr std::size_t most_translations = 2 * std::size_t{max_fields};

/// From the first byte of a view to the byte that has `skip_bytes` of data before it.
std::int64_t distance_to(const Layout& layout, std::int64_t skip_bytes) {
  assert(layout.parts == nullptr);
  std::int64_t distance = skip_bytes % layout.cell_bytes;
  std::int64_t cells = skip_bytes / layout.cell_bytes;
  for (const Layout::Loop& loop : std::span(layout.loops, layout.loop_count)) {
    distance += cells % loop.count * loop.stride_bytes;
    cells /= loop.count;
  }
  return distance;
}

}  // namespace

void StridedFields::add(std::size_t number, const Field& field, const Route& route,
                        std::int64_t entries) {
  if (entries == 0) return;
  if (stand_ins_.size() <= number) stand_ins_.resize(number + 1);
  StandIn& stand_in = stand_ins_[number];
  const std::int64_t bytes = entries * round_.storage[number].entry_bytes;
  if (stand_in.bytes < bytes || stand_in.on_device != round_.on_device) {
    stand_in = {round_.on_device ? Scratch{{}, {queue_, bytes, Memory::device}}
                                 : devices_.host_scratch(bytes),
                bytes, round_.on_device};
  }
  active_.push_back({field.buffer.data, stand_in.memory.data(), &translation_for(field, route)});
  round_.storage[number].data = stand_in.memory.data();
}

StridedFields::Translation& StridedFields::translation_for(const Field& field, const Route& route) {
  const Buffer& buffer = field.buffer;
  const auto found = std::ranges::find_if(translations_, [&](const Translation& each) {
    return each.route == &route && each.layout == *buffer.layout && each.width == field.width &&
           each.element_bytes == buffer.element_bytes;
  });
  if (found != translations_.end()) {
    translations_.splice(translations_.begin(), translations_, found);
    return *found;
  }
  if (translations_.size() == most_translations) {
    if (queue_) queue_.wait();  // It may still be copying the oldest one's lists.
    translations_.pop_back();
  }
  Translation& made = translations_.emplace_front(
      Translation{&route, *buffer.layout, field.width, buffer.element_bytes});
  Indices read = route.outgoing.host;
  if (round_.mode != ExchangeMode::update) append_indices(read, route.incoming.host);
  list_elements(made.read, std::move(read), made);
  list_elements(made.written, route.incoming.host, made);
  made.read.move = {made.read.in_stand_in.host.data(), made.read.in_field.host.data(),
                    std::ssize(made.read.in_field.host)};
  made.written.move = {made.written.in_field.host.data(), made.written.in_stand_in.host.data(),
                       std::ssize(made.written.in_field.host)};
  return made;
}

void StridedFields::list_elements(Elements& elements, Indices entries,
                                  const Translation& translation) {
  std::ranges::sort(entries);
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
  const std::int64_t element_bytes = translation.element_bytes;
  for (const std::int64_t entry : entries) {
    for (std::int64_t k = entry * translation.width; k < (entry + 1) * translation.width; ++k) {
      elements.in_stand_in.host.push_back(k);
      elements.in_field.host.push_back(distance_to(translation.layout, k * element_bytes) /
                                       element_bytes);
    }
  }
}

void StridedFields::load() {
  moves_.clear();  // An earlier call may have run out of memory.
  for (const auto& [field, stand_in, translation] : active_) {
    Elements& read = translation->read;
    if (!round_.on_device) {
      read.move.copy(stand_in, field, translation->element_bytes);
    } else if (const auto count = std::ssize(read.in_field.host); count > 0) {
      moves_.add({stand_in, read.in_stand_in.on_device(queue_), field,
                  read.in_field.on_device(queue_), count, translation->element_bytes});
    }
  }
  if (round_.on_device) moves_.submit(queue_, "load fields");
}

void StridedFields::store() {
  // What such a round received is unspecified, and the stand-ins may never have been written.
  if (round_.disagreeing_rank != no_rank) return;
  for (const auto& [field, stand_in, translation] : active_) {
    Elements& written = translation->written;
    if (!round_.on_device) {
      written.move.copy(field, stand_in, translation->element_bytes);
    } else if (const auto count = std::ssize(written.in_field.host); count > 0) {
      moves_.add({field, written.in_field.on_device(queue_), stand_in,
                  written.in_stand_in.on_device(queue_), count, translation->element_bytes});
    }
  }
  if (round_.on_device) moves_.submit(queue_, "store fields");
}

}  // namespace weft::detail::halo
