#include "mpi/compat/staging.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "lib/coll/run/fastest_path.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail::compat {
namespace {

// A message to the rank itself reaches any memory, after the work that is queued for it.
void copy_buffer(MpiCall& call, const Buffer& to, const Buffer& from) {
  if (to.bytes == 0) return;
  Endpoint& endpoint = call.endpoint();
  if (!endpoint.devices().in_device_memory(to) && !endpoint.devices().in_device_memory(from))
    return copy_on_host({to.data, to.layout}, {from.data, from.layout}, to.bytes);
  const Envelope own{for_collectives(call.rank.self->communicator->context()),
                     endpoint.world_rank(), 1};
  Operation* const receive = &start_receive(endpoint, own, to, {});
  Operation* const send = start_send(
      endpoint, {own.context, own.source, own.tag, from, {}, SendMode::standard, Awaited::now});
  for (Operation* operation : {receive, send}) {
    if (operation == nullptr) continue;
    wait_for(*operation, call.origin);
    destroy(*operation);
  }
}

bool are_contiguous(const TypedBlocks& blocks) {
  return std::ranges::all_of(blocks, &TypedData::is_contiguous);
}

}  // namespace

void pack_data(MpiCall& call, const Buffer& packed, const TypedData& data) {
  Layout layout;
  copy_buffer(call, packed, data.buffer(layout));
}

void unpack_data(MpiCall& call, const TypedData& data, const Buffer& packed) {
  Layout layout;
  copy_buffer(call, data.buffer(layout), packed);
}

TypedBlocks even_blocks(MpiCall& call, int blocks, const void* address, int count,
                        MPI_Datatype type, std::int64_t step) {
  TypedBlocks result(&call.pool());
  result.reserve(blocks);
  for (int i = 0; i < blocks; ++i)
    result.push_back(call.data(address, count, type).part(i * step, count));
  return result;
}

TypedBlocks blocks_of(MpiCall& call, int blocks, const void* address, const int* counts,
                      const int* offsets, MPI_Datatype type) {
  if (blocks > 0 && (counts == nullptr || offsets == nullptr))
    refuse(MPI_ERR_ARG, "an array of counts or displacements is null");
  TypedBlocks result(&call.pool());
  result.reserve(blocks);
  for (int i = 0; i < blocks; ++i)
    result.push_back(call.data(address, counts[i], type).part(offsets[i], counts[i]));
  return result;
}

std::byte* Staging::allocate(std::int64_t bytes) {
  return copies_.emplace_back(call_->pool(), bytes).data();
}

Buffer Staging::with_layout(const TypedData& data) {
  types_.push_back(data.type->shared_from_this());
  return data.buffer(*new (allocate(sizeof(Layout))) Layout);
}

Buffer Staging::copy_of(const TypedData& data) {
  const Buffer packed = scratch_for(data);
  pack_data(*call_, packed, data);
  return packed;
}

Buffer Staging::deferred(const TypedData& data, const Buffer& packed) {
  types_.push_back(data.type->shared_from_this());
  outputs_.push_back({data, packed});
  return packed;
}

Staging::Divided Staging::divide(const TypedBlocks& blocks, bool packs) {
  const std::size_t size = blocks.size();
  auto* const counts = reinterpret_cast<std::int64_t*>(allocate(2 * size * sizeof(std::int64_t)));
  std::int64_t* const offsets = counts + size;
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = 0;
  for (std::size_t i = 0; i < size; ++i) {
    counts[i] = blocks[i].bytes();
    offsets[i] = packs ? end : reinterpret_cast<std::intptr_t>(blocks[i].first());
    if (counts[i] == 0) continue;
    begin = std::min(begin, offsets[i]);
    end = std::max(end, offsets[i] + counts[i]);
  }
  begin = std::min(begin, end);
  for (std::size_t i = 0; i < size; ++i) offsets[i] -= begin;
  return {{packs ? allocate(end) : displaced(nullptr, begin), end - begin, 1,
           blocks.front().type->code, packs},
          {{counts, size}, {offsets, size}, true}};
}

Staging::Divided Staging::input(const TypedBlocks& blocks, bool must_copy) {
  const bool packs = must_copy || !are_contiguous(blocks);
  const Divided divided = divide(blocks, packs);
  for (std::size_t i = 0; packs && i < blocks.size(); ++i) {
    pack_data(*call_, blocks[i].packed_at(divided.buffer.data + divided.division.offsets[i], true),
              blocks[i]);
  }
  return divided;
}

Staging::Divided Staging::output(const TypedBlocks& blocks) {
  const bool packs = !are_contiguous(blocks);
  const Divided divided = divide(blocks, packs);
  for (std::size_t i = 0; packs && i < blocks.size(); ++i)
    deferred(blocks[i],
             blocks[i].packed_at(divided.buffer.data + divided.division.offsets[i], true));
  return divided;
}

void Staging::run(CommObject& comm, const CollectiveCall& collective, RequestOut request,
                  const std::shared_ptr<const void>& state) {
  MpiCall& call = *call_;
  if (request.handle == nullptr) {
    const auto perform = has_layouts(collective) ? perform_collective : perform_fastest;
    perform(*comm.communicator, collective, call.origin, nullptr);
    next(call);
    return;
  }
  Operation& started =
      start_collective(*comm.communicator, collective, call.origin, nullptr, state);
  auto sequel = copies_.empty() ? nullptr : std::make_unique<Staging>(std::move(*this));
  *request.handle = RequestObject::make(call, comm, &started, std::move(sequel)).handle;
}

Operation* Staging::next(MpiCall& call) {
  for (const Output& each : outputs_) unpack_data(call, each.data, each.packed);
  return nullptr;
}

}  // namespace weft::detail::compat
