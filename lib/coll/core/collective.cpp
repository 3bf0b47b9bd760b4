#include "lib/coll/core/collective.hpp"

#include <fmt/format.h>

#include <array>

#include "lib/coll/core/arguments.hpp"
#include "lib/inspect/inspector.hpp"

namespace weft::detail {
namespace {

bool is_reduction(CollectiveKind kind) {
  return kind >= CollectiveKind::allreduce && kind <= CollectiveKind::exscan;
}

/// Whether the result has the same bits in any order of operands.
bool order_is_free(const CollectiveCall& call) {
  const ScalarType type = call.reduction.type;
  const bool is_exact =
      (type >= ScalarType::boolean && type <= ScalarType::uint64) || type == ScalarType::exact_sum;
  return is_exact && call.reduction.op != BuiltinOp::none && call.kind != CollectiveKind::scan &&
         call.kind != CollectiveKind::exscan;
}

Crew& crew_for(Communicator& communicator, const CollectiveCall& call) {
  return communicator.membership().by_run() != nullptr && is_reduction(call.kind) &&
                 !order_is_free(call)
             ? communicator.by_run()
             : communicator.by_process();
}

}  // namespace

const char* nonblocking_name(CollectiveKind kind) {
  static constexpr std::array names{"ibarrier",        "ibroadcast",  "iallreduce", "ireduce",
                                    "ireduce_scatter", "iscan",       "iexscan",    "igather",
                                    "iscatter",        "iallgather",  "ialltoall",  "igatherv",
                                    "iscatterv",       "iallgatherv", "ialltoallv"};
  static_assert(names.size() == static_cast<std::size_t>(CollectiveKind::alltoallv) + 1);
  return names[static_cast<std::size_t>(kind)];
}

std::uint16_t signature_of(const CollectiveCall& call) {
  const bool is_even = call.kind <= CollectiveKind::alltoall;
  const Buffer& same_in_all = call.kind == CollectiveKind::scatter ? call.output : call.input;
  const std::uint64_t bytes = is_even ? same_in_all.bytes : 0;
  // Calls that differ in just one small number never share a signature.
  const auto type = static_cast<std::uint64_t>(call.reduction.type);
  return static_cast<std::uint16_t>((bytes * 0x9e3779b97f4a7c15 >> 48) +
                                    static_cast<std::uint64_t>(call.kind) * 0x1235 +
                                    static_cast<std::uint64_t>(call.reduction.op) * 0x2f4b +
                                    type * 0x6d07 + static_cast<std::uint64_t>(call.root) * 0x9e37);
}

Collective::Collective(Communicator& on, const CollectiveCall& described, const Call& origin,
                       RunQueue* queue, bool blocking)
    : communicator(on),
      crew(crew_for(on, described)),
      call(origin),
      kind(described.kind),
      root(described.root),
      reduction(described.reduction),
      mover(on.rank()),
      element_type(described.input.type),
      element_bytes(described.input.element_bytes),
      rank_(on.rank()),
      signature_(signature_of(described)),
      blocking_(blocking) {
  if (kind != CollectiveKind::barrier)
    read_arguments(on, described, origin, input, output, extents_);
  if (rank_.devices().asynchronous()) describe_memory(described, queue);
}

void Collective::describe_memory(const CollectiveCall& described, RunQueue* queue) {
  Devices& devices = rank_.devices();
  const bool input_on_device = input.bytes > 0 && devices.in_device_memory(described.input);
  const bool output_on_device = output.bytes > 0 && devices.in_device_memory(described.output);
  const bool on_host =
      (input.bytes > 0 && !input_on_device) || (output.bytes > 0 && !output_on_device);
  if (input_on_device || output_on_device) {
    memory_use = adapts | some_device | (on_host ? some_host : 0);
    device = devices.describe(true, {queue});
  } else if (on_host || kind == CollectiveKind::barrier) {
    if (queue != nullptr) device = devices.describe(false, {queue});
  } else if (queue != nullptr || !described.input.on_host || !described.output.on_host) {
    memory_use = adapts;
  }
}

void Collective::spin_for_notes() {
  for (int member = awaited_member_; member < last_awaited_; ++member) {
    if (member != crew.me() && !crew.posts_soon(member)) return;
  }
  awaited_member_ = last_awaited_;
}

void Collective::post_exposed() {
  const void* self = this;
  std::memcpy(crew.draft(sizeof(self)), static_cast<const void*>(&self), sizeof(self));
  post(Note::Form::exposed, sizeof(self));
}

const Collective& Collective::exposed_by(int member) const {
  const Note& posted = note(member);
  if (posted.form != Note::Form::exposed) disagree(crew.rank_of(member), "the size");
  return *static_cast<const Collective*>(read_unaligned<const void*>(posted.data()));
}

Task Collective::meet() {
  mover.settle();
  return crew.size() > 1 ? meet_others(false) : Task();
}

Task Collective::expose() {
  mover.settle();
  crew.peers[crew.me()] = this;
  return crew.size() > 1 ? meet_others(true) : Task();
}

Task Collective::meet_others(bool exposing) {
  crew.next_step();
  co_await room();
  if (mover.ordered()) mover.queue().record(crew.event(crew.me()));
  exposing ? post_exposed() : post(Note::Form::signal);
  // If the others have a smaller size, they may be running an algorithm in which only the speaker
  // posts.
  if (exposing && !speaks()) {
    co_await note_of(speaker());
    crew.peers[speaker()] = &exposed_by(speaker());
  }
  co_await all_notes();
  for (int member = 0; member < crew.size(); ++member) {
    if (member == crew.me()) continue;
    if (exposing) {
      crew.peers[member] = &exposed_by(member);
    } else if (note(member).form != Note::Form::signal) {
      disagree(crew.rank_of(member), "the size");
    }
    if (mover.ordered()) mover.queue().wait(crew.event(member));
  }
}

int Collective::speaker_of(int other_crew) const {
  return other_crew == root_crew() ? root : crew.partition().members(other_crew).front();
}

// The signature travels in place of the element type, so that the receiver can compare it.
Buffer Collective::as_buffer(const std::byte* data, std::int64_t bytes) const {
  return {const_cast<std::byte*>(data), bytes, 1, TypeCode{signature_}, mover.on_host()};
}

[[gnu::flatten]] Transfer Collective::send(int to_crew, const std::byte* data, std::int64_t bytes) {
  mover.settle();
  Transfer transfer(*this);
  const int to = speaker_of(to_crew);
  transfer.peer_ = to;
  const WorldRank receiver = communicator.world_rank(to);
  if (rank_.observed()) observe_transfer(*this, receiver, as_buffer(data, bytes));
  transfer.operation_ = start_send(
      rank_, {for_collectives(communicator.context()), receiver, 0, as_buffer(data, bytes),
              already_ordered, SendMode::standard, blocking_ ? Awaited::now : Awaited::later});
  return transfer;
}

[[gnu::flatten]] Transfer Collective::receive(int from_crew, std::byte* data, std::int64_t bytes) {
  mover.settle();
  Transfer transfer(*this);
  transfer.peer_ = speaker_of(from_crew);
  const Envelope wanted{for_collectives(communicator.context()),
                        communicator.world_rank(transfer.peer_), 0};
  if (bytes <= remote_eager_limit_bytes && may_spin_for_speaker() && mover.on_host() &&
      !rank_.thread_of(wanted.source) && rank_.matcher().find_message(wanted) == nullptr) {
    if (const auto arrived = rank_.processes().receive_next(wanted, bytes_at(data, bytes))) {
      check_arrival(transfer.peer_, bytes, *arrived);
      return transfer;
    }
  }
  transfer.operation_ = &start_receive(rank_, wanted, as_buffer(data, bytes), already_ordered);
  return transfer;
}

void Collective::check_arrival(int from, std::int64_t expected_bytes, Arrived arrived) const {
  if (arrived.type != TypeCode{signature_}) disagree(from, signature_parts);
  if (arrived.bytes != expected_bytes) disagree(from, expected_bytes, arrived.bytes);
}

bool Transfer::finish_operation() {
  const Operation& operation = *operation_;
  if (!operation.done) {
    collective_->awaited_rank_ = peer_;
    return false;
  }
  if (operation.type == Operation::Type::receive) {
    collective_->check_arrival(peer_, operation.bytes,
                               {operation.message_bytes, operation.message_type});
  }
  destroy(*std::exchange(operation_, nullptr));
  return true;
}

void Collective::add_needs(Needs& needs) const {
  if (stand_in != nullptr) return stand_in->add_needs(needs);
  if (awaited_rank_ != no_rank) needs.add_partner(communicator, awaited_rank_);
}

void fail_disagreeing(const Communicator& communicator, const Call& call, int other,
                      std::string_view about) {
  communicator.rank().fail(
      fmt::format("{} at {}:{}: ranks {} and {} of the communicator disagree about {}", call.name,
                  call.site.file, call.site.line, communicator.me(), other, about));
}

void check_collectives_agreed(Rank& rank) {
  const Unmatched* left_over = rank.matcher().arrivals().find(
      [](const Unmatched& message) { return is_for_collectives(message.header.envelope.context); });
  if (left_over == nullptr) return;
  rank.fail(fmt::format(
      "a collective's message from rank {} was never received, so the two disagree about {}",
      number(left_over->header.envelope.source), signature_parts));
}

void fail_for_size(const Communicator& communicator, const Call& call, int other,
                   std::int64_t expected_bytes, std::int64_t given_bytes) {
  fail_disagreeing(
      communicator, call, other,
      fmt::format("the size: {} bytes were expected, and {} given", expected_bytes, given_bytes));
}

}  // namespace weft::detail
