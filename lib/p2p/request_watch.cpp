#include "lib/p2p/request_watch.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <cassert>
#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {

RequestWatch& RequestWatch::of(std::span<Request> requests) {
  if (RequestWatch* watch = requests.front().watch_) {
    const std::size_t first = requests.data() - watch->base_;
    watch->move_to(first, first + requests.size());
    return *watch;
  }
  std::unique_ptr<RequestWatch> watch(new RequestWatch(requests.data()));
  watch->move_to(0, requests.size());
  return *watch.release();
}

void RequestWatch::move_to(std::size_t first, std::size_t last) {
  // Each slot is in the queue at most once. So when the queue is full, at least half of it lies
  // before `head_`, and `enqueue` can make room without allocating.
  if (queue_.capacity() < 2 * last) queue_.reserve(3 * last);
  if (last > slots_.size()) slots_.resize(last);

  const auto leave = [&](std::size_t from, std::size_t to) {
    for (std::size_t slot = from; slot < to; ++slot) enqueue(slot);
  };
  const auto enter = [&](std::size_t from, std::size_t to) {
    for (std::size_t slot = from; slot < to; ++slot) {
      adopt(base_[slot]);
      enqueue(slot);
    }
  };
  leave(first_, std::min(first, last_));
  leave(std::max(last, first_), last_);
  enter(first, std::min(first_, last));
  enter(std::max(last_, first), last);
  first_ = first;
  last_ = last;
}

void RequestWatch::adopt(Request& request) {
  if (request.watch_ == this) return;
  if (request.watch_ != nullptr) remove(request);
  request.watch_ = this;
  ++members_;
}

void RequestWatch::remove(Request& request) {
  note_change(request);
  RequestWatch* watch = std::exchange(request.watch_, nullptr);
  if (--watch->members_ == 0) delete watch;
}

void RequestWatch::note_change(Request& request) {
  if (Operation* operation = request.operation_; operation != nullptr && operation->watched) {
    operation->watched = false;
    operation->endpoint->watched_requests().erase(operation);
  }
  request.watch_->enqueue(&request - request.watch_->base_);
}

void RequestWatch::enqueue(std::size_t slot) {
  if (std::exchange(slots_[slot].pending, false)) --pending_;
  if (std::exchange(slots_[slot].queued, true)) return;
  if (queue_.size() == queue_.capacity())
    queue_.erase(queue_.begin(), queue_.begin() + std::exchange(head_, 0));
  queue_.push_back(slot);
}

bool RequestWatch::examine(std::size_t slot) {
  if (slot >= first_ && slot < last_) {
    Request& request = base_[slot];
    adopt(request);
    Operation* operation = request.operation_;
    if (operation != nullptr && !operation->done) {
      endpoint_ = operation->endpoint;
      endpoint_->watched_requests()[operation] = &request;
      operation->watched = true;
      endpoint_->matcher().index_all_posted();
      assert(!slots_[slot].pending);
      slots_[slot].pending = true;
      ++pending_;
    } else if (request.unreported_) {
      return true;
    }
  }
  slots_[slot].queued = false;
  return false;
}

std::optional<std::size_t> RequestWatch::first_reportable() {
  for (; head_ < queue_.size(); ++head_) {
    if (examine(queue_[head_])) return queue_[head_] - first_;
  }
  return std::nullopt;
}

std::vector<std::size_t> RequestWatch::all_reportable() {
  // Those that stay in the queue gather at its end.
  std::vector<std::size_t> indices;
  for (std::size_t next = head_; next < queue_.size(); ++next) {
    if (examine(queue_[next])) {
      indices.push_back(queue_[next] - first_);
    } else {
      std::swap(queue_[next], queue_[head_++]);
    }
  }
  std::sort(indices.begin(), indices.end());
  return indices;
}

void note_done(const Operation& watched) {
  RequestWatch::note_change(*watched.endpoint->watched_requests().at(&watched));
}

}  // namespace weft::detail

namespace weft {

void Request::tell_watch() noexcept { detail::RequestWatch::note_change(*this); }
void Request::leave_watch() noexcept { detail::RequestWatch::remove(*this); }

}  // namespace weft
