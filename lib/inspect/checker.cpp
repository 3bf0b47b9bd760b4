#include "lib/inspect/checker.hpp"

#include <array>

#include "lib/comm/misuse.hpp"

namespace weft::detail {

void Checker::enter(const Call& call) {
  const std::thread::id me = std::this_thread::get_id();
  std::thread::id user;
  // Relaxed, so that the check does not itself order the threads and hide their race from a tool.
  if (!user_.compare_exchange_strong(user, me, std::memory_order_relaxed) && user != me) {
    endpoint_.fail(
        fmt::format("{}{}: two threads are using the rank at once", call.name, place_of(call)));
  }
  ++depth_;
}

void Checker::leave() {
  if (--depth_ == 0) user_.store({}, std::memory_order_relaxed);
}

void Checker::check_receive_buffer(const Communicator& communicator, const Call& call,
                                   const Buffer& data) const {
  // Pending buffers do not overlap, so only the last that starts before the end can reach this one.
  auto before = pending_.lower_bound(data.data + data.bytes);
  if (before == pending_.begin()) return;
  const Operation& other = *(--before)->second;
  if (overlap(bytes_at(other.data, other.bytes), bytes_at(data.data, data.bytes))) {
    misuse(communicator, call, "the buffer overlaps that of the pending {}{}", other.call.name,
           place_of(other.call));
  }
}

void Checker::add_pending(const Operation& receive) {
  if (receive.bytes > 0) pending_.emplace(receive.data, &receive);
}

void Checker::remove_pending(const Operation& receive) {
  if (receive.bytes > 0) pending_.erase(receive.data);
}

bool types_conflict(const Operation& receive) {
  return receive.message_type != receive.element_type && receive.message_type != TypeCode::bytes &&
         receive.element_type != TypeCode::bytes;
}

void check_element_type(const Communicator& communicator, const Call& call,
                        const Operation& receive, int source) {
  if (types_conflict(receive)) {
    misuse(communicator, call, "rank {} sent {} with tag {}, but the buffer holds {}", source,
           name_of(receive.message_type), receive.envelope.tag, name_of(receive.element_type));
  }
}

std::string name_of(TypeCode type) {
  if (type == TypeCode::bytes) return "bytes";
  constexpr std::array families{"objects", "signed integers", "unsigned integers", "floats"};
  const auto code = static_cast<unsigned>(type);
  return fmt::format("{}-byte {}", code % (1U << type_size_bits), families[code >> type_size_bits]);
}

}  // namespace weft::detail
