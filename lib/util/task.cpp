#include "lib/util/task.hpp"

namespace weft::detail {

Scheduler::NewGroup::NewGroup(Scheduler& scheduler)
    : scheduler_(scheduler),
      outer_(std::exchange(scheduler.joined_, scheduler.pool_.make<TaskGroup>())) {
  scheduler.groups_.push_back(*get());
  ++scheduler.group_count_;
}

Scheduler::NewGroup::~NewGroup() {
  TaskGroup& group = *std::exchange(scheduler_.joined_, outer_);
  if (group.size == 0) scheduler_.end_group(group);
}

inline bool Scheduler::resume_in(TaskGroup& group, std::size_t limit) {
  bool resumed = false;
  for (std::size_t left = std::min(limit, group.size); left > 0; --left) {
    Waiter& waiter = group.waiters.pop_front();
    if (waiter.ready(waiter)) {
      --group.size;
      waiter.task.resume();
      resumed = true;
    } else {
      group.waiters.push_back(waiter);
    }
  }
  return resumed;
}

bool Scheduler::resume_ready(std::size_t limit) {
  const bool resumed = resume_in(ungrouped_, limit);
  return (group_count_ > 0 && resume_groups()) || resumed;
}

bool Scheduler::resume_groups() {
  constexpr std::size_t groups_per_pass = 8;
  bool resumed = attended_ != nullptr && resume_group(*attended_);
  if (after_last_ended_ != nullptr) resumed |= resume_group(*after_last_ended_);
  const bool all = std::exchange(checks_every_group_, false);
  for (std::size_t left = all ? group_count_ : std::min(group_count_, groups_per_pass); left > 0;
       --left) {
    TaskGroup& group = groups_.pop_front();
    groups_.push_back(group);
    resumed |= resume_group(group);
  }
  return resumed;
}

bool Scheduler::resume_group(TaskGroup& group) {
  joined_ = &group;
  const bool resumed = resume_in(group, group.size);
  joined_ = &ungrouped_;
  if (group.size == 0) end_group(group);
  return resumed;
}

void Scheduler::end_group(TaskGroup& group) {
  after_last_ended_ = --group_count_ > 0 ? &groups_.after(group) : nullptr;
  if (attended_ == &group) attended_ = nullptr;
  group.unlink();
  pool_.destroy(&group);
}

}  // namespace weft::detail
