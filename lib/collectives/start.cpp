#include "lib/collectives/start.hpp"

#include <utility>

#include "lib/api/call_scope.hpp"
#include "lib/collectives/algorithms.hpp"
#include "lib/observing/hooks.hpp"

namespace weft::detail {

struct QueuedCollective : Link<> {
  QueuedCollective(Communicator& communicator, const CollectiveCall& described, const Call& call,
                   RunQueue* queue)
      : collective(communicator, described, call, queue, false) {}

  Collective collective;
  std::shared_ptr<const void> callable;
  Operation* operation = nullptr;
};

namespace {

struct MemoryUse {
  bool host = false;
  bool device = false;
};

Mover::Mode mode_for(const Collective& c, MemoryUse use) {
  if (!use.device) return Mover::Mode::host;
  const bool runs_on_device = c.reduction.combine == nullptr || c.reduction.op != BuiltinOp::none;
  return !use.host && runs_on_device && c.crews() == 1 ? Mover::Mode::ordered : Mover::Mode::staged;
}

/// Where there are devices, the crew first finds out what memory its members have.
[[gnu::noinline]] Task run_with_devices(Collective& c) {
  Devices& devices = c.rank().devices();
  MemoryUse use{c.uses_host_memory, c.device != nullptr && c.device->in_device_memory};
  if (c.kind != CollectiveKind::barrier && c.crew.size() > 1) {
    c.crew.next_step();
    co_await c.room();
    c.post_data(&use, sizeof(use));
    co_await c.all_notes();
    for (int member = 0; member < c.crew.size(); ++member) {
      const auto theirs = read_unaligned<MemoryUse>(c.data_of(member, sizeof(use)));
      use = {use.host || theirs.host, use.device || theirs.device};
    }
  }
  c.mover.set_mode(mode_for(c, use));

  if (c.device != nullptr && c.mover.ordered()) {
    c.mover.queue().wait(c.device->ready);
  } else if (c.device != nullptr) {
    co_await devices.passed(c.device->ready);
  }
  co_await start_algorithm(c);
  if (c.device != nullptr && c.mover.ordered()) {
    c.mover.queue().record(c.device->finished);
    if (!c.device->queue) co_await devices.passed(c.device->finished);
  }
}

Task run_unchecked(Collective& c) {
  return c.rank().devices().asynchronous() ? run_with_devices(c) : start_algorithm(c);
}

[[gnu::noinline]] Task run_checked(Collective& c) {
  co_await check_collective(c);
  co_await run_unchecked(c);
}

Task run(Collective& c) {
  return c.rank().observed() && c.rank().settings().check ? run_checked(c) : run_unchecked(c);
}

[[gnu::noinline]] void wait_for_queued(Communicator& communicator, const Call& call) {
  communicator.rank().wait_until(
      call, [&] { return communicator.queued().empty(); },
      [&](Needs& needs) { add_needs_of_queued(communicator, needs); });
}

[[gnu::noinline]] void wait_for(Collective& c, const Task& task) {
  c.rank().wait_until(
      c.call, [&] { return task.done(); }, [&](Needs& needs) { c.add_needs(needs); });
}

Task run_queued(Communicator& communicator) {
  communicator.retain();
  List<QueuedCollective>& queued = communicator.queued();
  while (!queued.empty()) {
    QueuedCollective& next = queued.front();
    co_await run(next.collective);
    next.collective.crew.finish_step();
    Operation& operation = *next.operation;
    operation.device = std::exchange(next.collective.device, nullptr);
    communicator.rank().pool().destroy(&queued.pop_front());
    complete(operation);
  }
  communicator.release();
}

}  // namespace

[[gnu::flatten, gnu::noinline]] void perform_collective(Communicator& communicator,
                                                        const CollectiveCall& described,
                                                        const Call& call, RunQueue* queue) {
  Rank& rank = communicator.rank();
  const CallScope scope(&rank, call);
  Collective c(communicator, described, call, queue, true);
  if (rank.observed()) observe_collective(c);
  rank.processes().flush();
  if (!communicator.queued().empty()) wait_for_queued(communicator, call);
  const Task task = run(c);
  if (!task.done()) wait_for(c, task);
  c.crew.finish_step();
  if (c.device != nullptr) c.device->order_queue();
  rank.progress_if_busy();
}

void add_needs_of_queued(Communicator& communicator, Needs& needs) {
  if (!communicator.queued().empty()) communicator.queued().front().collective.add_needs(needs);
}

void meet_in_process(Communicator& communicator, const Call& call) {
  Collective c(communicator, {}, call, nullptr, true);
  wait_for_queued(communicator, call);
  wait_for(c, c.meet());
  c.crew.finish_step();
}

Operation& start_collective(Communicator& communicator, const CollectiveCall& described,
                            const Call& call, RunQueue* queue,
                            std::shared_ptr<const void> callable) {
  Rank& rank = communicator.rank();
  auto* next = rank.pool().make<QueuedCollective>(communicator, described, call, queue);
  Operation& operation = new_operation(rank, Operation::Type::collective);
  if (rank.observed()) observe_collective(next->collective);
  next->callable = std::move(callable);
  next->operation = &operation;
  const bool idle = communicator.queued().empty();
  communicator.queued().push_back(*next);
  if (idle) run_queued(communicator).detach();
  return operation;
}

}  // namespace weft::detail
