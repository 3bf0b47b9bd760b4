#include <fmt/format.h>

#include <weft/error.hpp>
#include <weft/queue_pool.hpp>

namespace weft {

QueuePool::QueuePool(const Runner& runner, int size, Priority priority) {
  if (size < 1 || size > max_size) {
    throw UsageError(fmt::format("QueuePool: the size is {}, but must be 1 to {}", size, max_size));
  }
  queues_.reserve(size);
  for (int i = 0; i < size; ++i) queues_.push_back(runner.make_queue({.priority = priority}));
}

RunQueue& QueuePool::operator[](std::int64_t index) {
  if (queues_.empty()) throw UsageError("QueuePool: it was moved from");
  return queues_[(index % size() + size()) % size()];
}

void QueuePool::wait_all() {
  for (RunQueue& queue : queues_) queue.wait();
}

}  // namespace weft
