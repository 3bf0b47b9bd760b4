#include "lib/coll/run/packed_operands.hpp"

#include "lib/comm/misuse.hpp"
#include "lib/p2p/buffer_overlap.hpp"

namespace weft::detail {
namespace {

bool reads_input(CollectiveKind kind, bool is_root) {
  return is_root || (kind != CollectiveKind::broadcast && !has(kind, scatters));
}

bool writes_output(CollectiveKind kind, bool is_root) {
  if (kind == CollectiveKind::broadcast) return !is_root;
  return is_root || (kind != CollectiveKind::reduce && kind != CollectiveKind::gather &&
                     kind != CollectiveKind::gatherv);
}

/// Calls `visit(offset_bytes, bytes)` for the parts of a buffer that belong to the collective. What
/// lies between uneven blocks does not.
template <class Visit>
void for_each_stretch(const Blocks& blocks, int ranks, Visit visit) {
  Extent open{0, blocks.extents == nullptr ? blocks.bytes : 0};
  for (int rank = 0; blocks.extents != nullptr && rank < ranks; ++rank) {
    const Extent& next = blocks.extents[rank];
    if (next.bytes == 0) continue;
    if (next.offset_bytes != open.offset_bytes + open.bytes) {
      if (open.bytes > 0) visit(open.offset_bytes, open.bytes);
      open = {next.offset_bytes, 0};
    }
    open.bytes += next.bytes;
  }
  if (open.bytes > 0) visit(open.offset_bytes, open.bytes);
}

bool is_all_used(const Blocks& blocks, int ranks) {
  std::int64_t used_bytes = 0;
  for_each_stretch(blocks, ranks, [&](std::int64_t, std::int64_t bytes) { used_bytes += bytes; });
  return used_bytes == blocks.bytes;
}

/// Whether `part` is this rank's block of `whole`, which `blocks` divides.
bool is_own_block(const Buffer& part, const Buffer& whole, const Blocks& blocks, int me) {
  if (blocks.block_bytes == 0 && blocks.extents == nullptr) return false;
  const Bytes block = blocks.block(me);
  return length(block) == part.bytes &&
         same_addresses(start_of(part), start_of(whole).after(block.data() - blocks.data),
                        part.bytes);
}

}  // namespace

PackedOperands::PackedOperands(Communicator& communicator, const CollectiveCall& described,
                               const Call& call)
    : endpoint_(communicator.endpoint()), call_(described) {
  const bool is_root = communicator.me() == described.root;
  const bool broadcasts = described.kind == CollectiveKind::broadcast;
  const bool reads = reads_input(described.kind, is_root);
  const bool writes = writes_output(described.kind, is_root);
  if (writes) check_output_layout(communicator, call, "output", described.output);
  replace(call_.input, input_, reads, nullptr);
  const bool in_place =
      reads && input_.buffer.layout != nullptr && is_same_buffer(described.input, described.output);
  replace(call_.output, output_, writes, in_place ? &call_.input : nullptr);
  if (broadcasts && is_root) call_.output = call_.input;
  if (broadcasts && !is_root) call_.input = call_.output;
}

// A buffer that is used in place shares the copy of its `twin`.
void PackedOperands::replace(Buffer& given, Operand& operand, bool is_used, const Buffer* twin) {
  if (is_used) operand.buffer = given;
  const Layout* const layout = std::exchange(given.layout, nullptr);
  if (!is_used || layout == nullptr) return;
  operand.layout = *layout;
  operand.buffer.layout = &operand.layout;
  Devices& devices = endpoint_.devices();
  operand.on_device = devices.in_device_memory(given);
  given.on_host = !operand.on_device;
  if (twin != nullptr) {
    given.data = twin->data;
    return;
  }
  if (operand.on_device) {
    operand.copy.array = Array<std::byte>(devices.collective_queue(), given.bytes, Memory::device);
  } else {
    operand.copy = devices.host_scratch(given.bytes);
  }
  given.data = operand.copy.data();
}

// With a copy on either side, all input is read before any output is written, so no overlap can do
// harm. One that might lie between uneven blocks is therefore let through.
void PackedOperands::check_overlap(const Collective& c) const {
  const Buffer& in = input_.buffer;
  const Buffer& out = output_.buffer;
  if (call_.input.data == call_.output.data || !buffers_overlap(in, out)) return;
  if (!is_all_used(c.input, c.size()) || !is_all_used(c.output, c.size())) return;
  const bool has_own_block =
      c.kind != CollectiveKind::alltoall && c.kind != CollectiveKind::alltoallv;
  if (has_own_block &&
      (is_own_block(in, out, c.output, c.me()) || is_own_block(out, in, c.input, c.me())))
    return;
  if (c.kind == CollectiveKind::reduce_scatter &&
      same_addresses(start_of(in), start_of(out), out.bytes))
    return;
  misuse(c.communicator, c.call, "input and output overlap");
}

void PackedOperands::copy(const Operand& operand, const LayoutPosition& to,
                          const LayoutPosition& from, std::int64_t bytes) const {
  if (operand.on_device) {
    copy_layouts(endpoint_.devices().collective_queue(), to, from, bytes);
  } else {
    copy_on_host(to, from, bytes);
  }
}

Task PackedOperands::pack(Collective& c) {
  Devices& devices = endpoint_.devices();
  const bool uses_queue = input_.on_device || output_.on_device;
  if (uses_queue) devices.collective_queue().wait(c.device->ready);
  if (input_.buffer.layout != nullptr) {
    if (!input_.on_device && c.device != nullptr) co_await devices.passed(c.device->ready);
    for_each_stretch(c.input, c.size(), [&](std::int64_t offset, std::int64_t bytes) {
      copy(input_, call_.input.data + offset, start_of(input_.buffer).after(offset), bytes);
    });
  }
  if (uses_queue) devices.collective_queue().record(c.device->ready);
}

Task PackedOperands::unpack(Collective& c) {
  Devices& devices = endpoint_.devices();
  // The copies are freed in the order of this queue, so it waits for all that uses them.
  if (input_.on_device || output_.on_device) devices.collective_queue().wait(c.device->finished);
  if (output_.buffer.layout == nullptr) co_return;
  for_each_stretch(c.output, c.size(), [&](std::int64_t offset, std::int64_t bytes) {
    copy(output_, start_of(output_.buffer).after(offset), call_.output.data + offset, bytes);
  });
  if (!output_.on_device) co_return;
  devices.collective_queue().record(c.device->finished);
  if (!c.device->queue) co_await devices.passed(c.device->finished);
}

}  // namespace weft::detail
