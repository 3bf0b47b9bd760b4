#include <weft/error.hpp>
#include <weft/run_queue.hpp>

#include "runtime/core/builtin_commands.hpp"
#include "runtime/core/queue.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft {

using detail::Queue;

void RunQueue::release() noexcept { queue_->drop_owner(); }

void RunQueue::wait() { Queue::of(*this, "wait").wait(); }

void RunQueue::wait(const Event& event) {
  Queue& queue = Queue::of(*this, "wait");
  queue.wait_for(event);
  if (queue.options.blocking) queue.wait();
}

void RunQueue::record(Event& event, Timing timing) {
  event = Queue::of(*this, "record").record(timing);
}

void RunQueue::copy_elements(const void* from, std::int64_t from_count, void* to,
                             std::int64_t to_count, std::int64_t element_bytes) {
  if (from_count != to_count) detail::refuse_size("copy", "destination", to_count, from_count);
  const std::int64_t bytes = from_count * element_bytes;
  if (from != to && detail::overlap(from, bytes, to, bytes)) {
    throw UsageError("copy: the source and the destination overlap");
  }
  detail::copy_bytes(*this, to, from, bytes);
}

void RunQueue::fill_elements(void* to, std::int64_t count, const void* value,
                             std::int64_t element_bytes) {
  detail::fill_with(*this, to, count, value, element_bytes);
}

void RunQueue::prefetch_bytes(const void* data, std::int64_t bytes, Place place) {
  Queue& queue = Queue::of(*this, "prefetch");
  if (bytes <= 0 || detail::locate(queue.runner, data).memory != Memory::unified) return;
  detail::Launch launch(*this, "prefetch", bytes);
  queue.device.backend.prefetch(queue.stream, data, bytes, place);
  launch.finish();
}

void RunQueue::advise_bytes(const void* data, std::int64_t bytes, Advice advice) {
  Queue& queue = Queue::of(*this, "advise");
  if (bytes <= 0 || detail::locate(queue.runner, data).memory != Memory::unified) return;
  const detail::DeviceScope current = queue.device.scope();
  queue.device.backend.advise(queue.stream, data, bytes, advice);
  queue.device.pool(Memory::unified).note_advice(reinterpret_cast<std::uintptr_t>(data));
}

void* RunQueue::native_handle() const { return Queue::of(*this, "native_handle").stream.native; }
const Runner& RunQueue::runner() const { return Queue::of(*this, "runner").runner; }
const QueueOptions& RunQueue::options() const { return Queue::of(*this, "options").options; }
std::int64_t RunQueue::id() const { return Queue::of(*this, "id").id; }
QueueStats RunQueue::stats() const { return Queue::of(*this, "stats").stats(); }

RunQueue detail::share(const RunQueue& queue) { return Queue::of(queue, "on").share(); }

}  // namespace weft
