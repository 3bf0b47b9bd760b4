// The memory model of `Explorer`. It takes seq_cst for acq_rel, which only allows more.

#include <algorithm>
#include <bit>
#include <cstring>

#include "tests/model_checker/explorer.hpp"

namespace weft::proof {
namespace {

static_assert(std::endian::native == std::endian::little, "a value is the start of a 64-bit word");

bool acquires(std::memory_order order) {
  return order != std::memory_order_relaxed && order != std::memory_order_release;
}
bool releases(std::memory_order order) {
  return order == std::memory_order_release || order == std::memory_order_acq_rel ||
         order == std::memory_order_seq_cst;
}

void learn(Clock& clock, const Clock& other) {
  for (int i = 0; i < max_threads; ++i) clock[i] = std::max(clock[i], other[i]);
}

std::uint64_t value_at(const void* address, std::size_t bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, address, bytes);
  return value;
}

/// What the step stores if it reads `old`.
std::optional<std::uint64_t> result_of(const Step& step, std::uint64_t old) {
  if (step.kind == Step::Kind::load) return std::nullopt;
  if (step.kind == Step::Kind::compare_exchange && old != step.expected) return std::nullopt;
  if (step.kind == Step::Kind::bit_and) return old & step.operand;
  const std::uint64_t value = step.kind == Step::Kind::add ? old + step.operand : step.operand;
  return value_at(&value, step.bytes);
}

}  // namespace

Explorer::Stores& Explorer::stores_at(const Step& step) {
  Stores& stores = locations_[step.address];
  if (stores.empty()) stores.push_back({value_at(step.address, step.bytes)});
  return stores;
}

/// Coherence: nothing older than a store that was written or read before, by happens-before.
std::size_t Explorer::oldest_visible(const Stores& stores) {
  const Thread& thread = self();
  const auto is_known = [&](const Store& store) {
    for (int i = 0; i < max_threads; ++i) {
      if (store.seen_at[i] != 0 && store.seen_at[i] <= thread.clock[i]) return true;
    }
    return false;
  };
  std::size_t index = stores.size() - 1;
  // A timeout is long enough for every store to arrive.
  while (index > 0 && !thread.has_timed_out && !is_known(stores[index])) --index;
  return index;
}

std::size_t Explorer::pick_store(const Stores& stores, const Step& step) {
  if (model_.sequential) {
    suspend();
    return stores.size() - 1;
  }
  if (step.kind == Step::Kind::store && !contended_sites_.contains(step.site))
    return stores.size() - 1;

  for (std::size_t first = oldest_visible(stores);;) {
    // A step that writes comes straight after the store that it reads.
    std::vector<std::size_t> readable;
    for (std::size_t index = first; index < stores.size(); ++index) {
      if (index + 1 == stores.size() || !result_of(step, stores[index].value))
        readable.push_back(index);
    }
    const bool others_can_run = std::ranges::count_if(threads_, &Thread::can_run) > 1;
    const std::size_t choice = choose(readable.size() + (others_can_run ? 1 : 0));
    if (choice < readable.size()) return readable[choice];
    first = stores.size();
    self().state = Thread::State::blocked;
    self().awaited = {&stores, first};
    suspend();
  }
}

void Explorer::append(Stores& stores, const Step& step, std::uint64_t value) {
  Clock& clock = self().clock;
  const bool is_plain = step.kind == Step::Kind::store;
  // A read-modify-write continues the release sequence.
  Store store{value,
              is_plain ? Clock{} : stores.back().released,
              {},
              current_,
              is_plain ? step.site : nullptr};
  store.seen_at[current_] = clock[current_];
  if (releases(step.order)) {
    learn(store.released, clock);
    ++clock[current_];
  }
  for (const Store& earlier : stores) {
    if (earlier.writer == main_thread || earlier.writer == current_) continue;
    for (const Site site : {earlier.plain_site, store.plain_site}) {
      if (site != nullptr) contended_sites_.insert(site);
    }
  }
  stores.push_back(store);
}

std::uint64_t Explorer::perform(Step step) {
  std::uint64_t old = value_at(step.address, step.bytes);
  const bool is_modelled = heap_.owns(step.address) && current_ != main_thread;
  if (is_modelled) {
    if (step.order != std::memory_order_relaxed && step.order != std::memory_order_seq_cst)
      verdict_.ordered_sites.insert(step.site);
    if (step.site == model_.weakened) step.order = step.failure_order = std::memory_order_relaxed;

    Stores& stores = stores_at(step);
    const std::size_t index = pick_store(stores, step);
    Store& read = stores[index];
    old = read.value;
    const std::optional<std::uint64_t> result = result_of(step, old);
    Thread& thread = self();
    if (step.kind != Step::Kind::store) {
      const bool failed = step.kind == Step::Kind::compare_exchange && !result;
      if (acquires(failed ? step.failure_order : step.order)) learn(thread.clock, read.released);
      if (read.seen_at[current_] == 0) read.seen_at[current_] = thread.clock[current_];
      thread.polled.push_back({&stores, index + (result ? 2 : 1)});
    }
    // It must come after the object's construction, and before its end.
    access(step.address, step.bytes, Access::read);
    if (result) append(stores, step, *result);
  }
  if (const std::optional<std::uint64_t> result = result_of(step, old)) {
    std::memcpy(step.address, &*result, step.bytes);
  }
  return old;
}

// The kernel orders the calls on one word, as a read-modify-write that changes nothing would.
void Explorer::futex_wait(std::uint32_t* word, std::uint32_t expected, bool timed) {
  const Step step{Step::Kind::add, word, word, sizeof(*word), std::memory_order_seq_cst};
  if (perform(step) != expected) return;
  self().state = Thread::State::asleep;
  self().awaited = {&stores_at(step), 0};
  self().sleep_is_timed = timed && model_.sleeps_time_out;
  suspend();
}

void Explorer::futex_wake(std::uint32_t* word) {
  const Step step{Step::Kind::add, word, word, sizeof(*word), std::memory_order_seq_cst};
  perform(step);
  for (Thread& thread : threads_) {
    if (thread.state == Thread::State::asleep && thread.awaited.stores == &stores_at(step))
      thread.state = Thread::State::ready;
  }
}

}  // namespace weft::proof
