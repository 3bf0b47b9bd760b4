#include "lib/coll/run/start.hpp"

#include <optional>
#include <utility>

#include "lib/coll/core/collective_traffic.hpp"
#include "lib/coll/run/collective_check.hpp"
#include "lib/coll/run/packed_operands.hpp"
#include "lib/coll/run/selection.hpp"
#include "lib/p2p/call_scope.hpp"

namespace weft::detail {

/// A nonblocking collective. It is held up by whatever holds up the first in its queue.
struct QueuedCollective final : Link<>, Schedule {
  QueuedCollective(CollectiveCommunicator& communicator, const CollectiveCall& described,
                   const Call& call, RunQueue* queue)
      : collective(communicator, described, call, queue, false) {}

  QueuedCollective(const QueuedCollective&) = delete;
  QueuedCollective& operator=(const QueuedCollective&) = delete;
  ~QueuedCollective() {
    if (packed != nullptr) collective.endpoint().pool().destroy(packed);
  }

  void list_edges(WaitForEdges& edges) override { running().collective.list_edges(edges); }
  void attend() override {
    if (running().group != nullptr) collective.endpoint().attend_to(*running().group);
  }
  [[nodiscard]] QueuedCollective& running() const {
    return collective.communicator.queued().front();
  }

  Collective collective;
  PackedOperands* packed = nullptr;  ///< Owned. Null if no buffer has gaps.
  std::shared_ptr<const void> callable;
  Operation* operation = nullptr;
  TaskGroup* group = nullptr;  ///< That of the queue's task, if it has one.
};

namespace {

// With fewer tasks than this, every pass of progress checks them all, so a collective needs no
// `TaskGroup`.
constexpr std::size_t most_ungrouped_tasks = 8;

Executor::Mode mode_for(const Collective& c, std::uint8_t use) {
  if ((use & some_device) == 0) return Executor::Mode::host;
  const bool runs_on_device = c.reduction.combine == nullptr || c.reduction.op != BuiltinOp::none;
  if ((use & some_host) != 0 || !runs_on_device) return Executor::Mode::staged;
  if (c.groups() == 1) return Executor::Mode::ordered;
  return has(c.kind, reduces) ? Executor::Mode::resident : Executor::Mode::staged;
}

/// Runs the host's algorithm on pinned copies of this member's device buffers.
Task run_on_copies(Collective& c) {
  Executor copier(c.endpoint());
  copier.set_mode(Executor::Mode::staged);
  const auto replace = [&](Blocks& blocks) {
    if (blocks.bytes == 0 || !c.endpoint().devices().in_device_memory(blocks.data))
      return Scratch();
    Scratch pinned = copier.scratch(blocks.bytes);
    blocks.data = pinned.data();
    return pinned;
  };
  // The gaps between uneven blocks are not the collective's.
  const auto copy = [&](const Blocks& to, const Blocks& from) {
    if (to.extents == nullptr) copier.copy(to.data, from.data, to.bytes);
    for (int rank = 0; to.extents != nullptr && rank < c.size(); ++rank)
      copier.copy(to.block(rank).data(), from.block(rank).data(), to.extents[rank].bytes);
    copier.settle();
  };

  const bool broadcasts = c.kind == CollectiveKind::broadcast;
  const Blocks input = c.input;
  const Blocks output = c.output;
  const Scratch pinned_input = replace(c.input);
  const Scratch pinned_output = broadcasts ? Scratch() : replace(c.output);
  if (broadcasts) c.output = c.input;
  if (!broadcasts || c.is_root()) copy(c.input, input);
  co_await start_algorithm(c);
  if (!broadcasts || !c.is_root()) copy(output, c.output);
}

/// Agrees on where the collective runs. A member with only host memory starts the host's algorithm
/// at once, and never comes here. So the others read every member's declaration, and if they find
/// such a member they run the host's algorithm too.
[[gnu::noinline]] Task run_with_devices(Collective& c) {
  Devices& devices = c.endpoint().devices();
  std::uint8_t use = c.memory_use;
  for (int member = 0; use != only_host && member < c.local.size(); ++member) {
    co_await c.declaration_of(member);
    const std::uint8_t theirs = c.local.declared_by(member).value_or(only_host);
    use = theirs == only_host ? theirs : use | theirs;
  }
  c.executor.set_mode(mode_for(c, use));

  if (c.device != nullptr && c.executor.ordered()) {
    c.executor.queue().wait(c.device->ready);
  } else if (c.device != nullptr) {
    co_await devices.passed(c.device->ready);
  }
  const bool needs_copies = c.executor.on_host() && (c.memory_use & some_device) != 0;
  co_await (needs_copies ? run_on_copies : start_algorithm)(c);
  if (c.device != nullptr && c.executor.ordered()) {
    c.executor.queue().record(c.device->finished);
    if (!c.device->queue) co_await devices.passed(c.device->finished);
  }
}

Task run_unchecked(Collective& c) {
  c.local.declare(c.memory_use);
  if (c.memory_use == only_host && c.device == nullptr) return start_algorithm(c);
  if (c.memory_use != only_host) c.local.wake(0, c.local.size());
  return run_with_devices(c);
}

[[gnu::noinline]] Task run_checked(Collective& c) {
  co_await check_collective(c);
  co_await run_unchecked(c);
}

Task run(Collective& c) {
  return c.endpoint().observed() && c.endpoint().settings().check ? run_checked(c)
                                                                  : run_unchecked(c);
}

[[gnu::noinline]] Task run_packed(Collective& c, PackedOperands& packed) {
  co_await packed.pack(c);
  co_await run(c);
  co_await packed.unpack(c);
}

[[gnu::noinline]] void wait_for_queued(CollectiveCommunicator& communicator, const Call& call) {
  if (!communicator.queued().empty()) communicator.queued().front().attend();
  communicator.endpoint().wait_until(
      call, [&] { return communicator.queued().empty(); },
      [&](WaitForEdges& edges) { communicator.queued().front().list_edges(edges); });
}

[[gnu::noinline]] void wait_for(Collective& c, const Task& task) {
  c.endpoint().wait_until(
      c.call, [&] { return task.done(); }, [&](WaitForEdges& edges) { c.list_edges(edges); });
}

Task run_queued(CollectiveCommunicator& communicator) {
  communicator.retain();
  List<QueuedCollective>& queued = communicator.queued();
  while (!queued.empty()) {
    QueuedCollective& next = queued.front();
    if (next.packed != nullptr) {
      co_await run_packed(next.collective, *next.packed);
    } else {
      co_await run(next.collective);
    }
    next.collective.local.finish_step();
    Operation& operation = *next.operation;
    operation.device = std::exchange(next.collective.device, nullptr);
    communicator.endpoint().pool().destroy(&queued.pop_front());
    complete(operation);
  }
  communicator.release();
}

Task run_by_leader(Collective& c, Task (*work)(Collective&)) {
  if (c.endpoint().settings().check) co_await check_collective(c);
  c.enter_history();
  co_await c.expose();
  if (c.leads()) co_await work(c);
  co_await c.meet();
}

template <class Run>
void run_to_end(Collective& c, Run start) {
  Endpoint& endpoint = c.endpoint();
  if (endpoint.observed()) report_collective(c);
  endpoint.processes().flush();
  if (!c.communicator.queued().empty()) wait_for_queued(c.communicator, c.call);
  const Task task = start();
  if (!task.done()) wait_for(c, task);
  c.local.finish_step();
  if (c.device != nullptr) c.device->order_queue();
  endpoint.progress_if_busy();
}

[[gnu::noinline]] void perform_packed(CollectiveCommunicator& communicator,
                                      const CollectiveCall& described, const Call& call,
                                      RunQueue* queue) {
  PackedOperands packed(communicator, described, call);
  Collective c(communicator, packed.call(), call, queue, true);
  packed.check_overlap(c);
  run_to_end(c, [&] { return run_packed(c, packed); });
}

[[gnu::noinline]] QueuedCollective* make_packed(CollectiveCommunicator& communicator,
                                                const CollectiveCall& described, const Call& call,
                                                RunQueue* queue) {
  Pool& pool = communicator.endpoint().pool();
  auto* packed = pool.make<PackedOperands>(communicator, described, call);
  QueuedCollective* queued = nullptr;
  try {
    queued = pool.make<QueuedCollective>(communicator, packed->call(), call, queue);
    packed->check_overlap(queued->collective);
  } catch (...) {
    if (queued != nullptr) pool.destroy(queued);
    pool.destroy(packed);
    throw;
  }
  queued->packed = packed;
  return queued;
}

}  // namespace

[[gnu::flatten, gnu::noinline]] void perform_collective(CollectiveCommunicator& communicator,
                                                        const CollectiveCall& described,
                                                        const Call& call, RunQueue* queue) {
  const CallScope scope(&communicator.endpoint(), call);
  if (has_layouts(described)) [[unlikely]]
    return perform_packed(communicator, described, call, queue);
  Collective c(communicator, described, call, queue, true);
  run_to_end(c, [&] { return run(c); });
}

void meet_in_process(CollectiveCommunicator& communicator, const Call& call) {
  Collective c(communicator, {}, call, nullptr, true);
  wait_for_queued(communicator, call);
  wait_for(c, c.meet());
  c.local.finish_step();
}

void perform_by_leaders(CollectiveCommunicator& communicator, const Call& call, Bytes told,
                        void* result, Task (*work)(Collective&)) {
  const Buffer buffer{told.data(), length(told), 1, TypeCode::bytes, true};
  Collective c(communicator, {.kind = CollectiveKind::broadcast, .input = buffer, .output = buffer},
               call, nullptr, true);
  c.shared_scratch = static_cast<std::byte*>(result);
  if (c.endpoint().observed()) report_collective(c);
  wait_for_queued(communicator, call);
  wait_for(c, run_by_leader(c, work));
  c.local.finish_step();
}

Operation& start_collective(CollectiveCommunicator& communicator, const CollectiveCall& described,
                            const Call& call, RunQueue* queue,
                            std::shared_ptr<const void> callable) {
  Endpoint& endpoint = communicator.endpoint();
  auto* next = has_layouts(described)
                   ? make_packed(communicator, described, call, queue)
                   : endpoint.pool().make<QueuedCollective>(communicator, described, call, queue);
  Operation& operation = new_operation(endpoint, Operation::Type::collective);
  if (endpoint.observed()) report_collective(next->collective);
  next->callable = std::move(callable);
  next->operation = &operation;
  operation.schedule = next;
  const bool idle = communicator.queued().empty();
  communicator.queued().push_back(*next);
  if (!idle) {
    next->group = communicator.queued().front().group;
    return operation;
  }
  std::optional<Scheduler::NewGroup> group;
  if (endpoint.waiting_tasks() >= most_ungrouped_tasks) next->group = group.emplace(endpoint).get();
  run_queued(communicator).detach();
  return operation;
}

}  // namespace weft::detail
