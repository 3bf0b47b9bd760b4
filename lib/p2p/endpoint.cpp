#include "lib/p2p/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <iterator>
#include <limits>
#include <new>
#include <thread>

#include <weft/error.hpp>

#include "lib/comm/communicator.hpp"
#include "lib/comm/message_access.hpp"
#include "lib/inspect/observer.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

thread_local Endpoint* current_rank = nullptr;

// About 50 microseconds.
constexpr std::uint64_t polls_before_yielding = 1024;
// On one pass in this many, a rank polls every lane, even if it awaits nothing from them.
constexpr unsigned passes_per_idle_lane_poll = 128;
constexpr std::size_t tasks_per_pass = 16;

}  // namespace

Endpoint::Endpoint(Process& process, ThreadIndex thread, int device)
    : process_(process),
      thread_(thread),
      world_rank_(process.shape().rank_at(process.id(), thread)),
      siblings_(process.siblings()),
      observed_(settings().check || settings().has_observers()),
      oversubscribed_(process.oversubscribed()),
      has_remote_peers_(process.shape().processes() > 1),
      spin_polls_(oversubscribed_ ? 0 : polls_before_yielding),
      completions_(settings().counter_start),
      context_counter_(settings().counter_start),
      matcher_(settings().counter_start, pool()),
      threads_(*this),
      processes_(*this),
      devices_(*this, *this, device),
      world_(MessageAccess::make_comm(*this, process.world_group())),
      private_world_(MessageAccess::make_comm(*this, process.private_group())),
      observer_(settings().has_observers() ? std::make_unique<Observer>(*this) : nullptr) {}

Endpoint::~Endpoint() {
  // What is left was sent and never received.
  while (!matcher_.arrivals().empty()) {
    UnexpectedMessage& message = matcher_.arrivals().front();
    matcher_.remove(message);
    destroy(*this, message);
  }
}

void Endpoint::end() {
  observed_ = true;
  // These were never received. A send that a request still holds goes with that.
  while (!unmatched_sends_.empty()) {
    Operation& send = unmatched_sends_.pop_front();
    send.is_buffered = false;
    if (send.detached) destroy(send);
  }
  while (!matcher_.held().empty()) Matcher::let_go(matcher_.held().front());
  world_ = Comm();
  private_world_ = Comm();
}

void Endpoint::refuse_if_ended(const Call& call) const {
  if (!process_.has_ended()) return;
  throw UsageError(fmt::format("{} on world rank {}{}: its team has ended", call.name,
                               number(world_rank_), place_of(call)));
}

Endpoint* Endpoint::current() { return current_rank; }

void Endpoint::forget_current() noexcept { current_rank = nullptr; }

void Endpoint::enter(const char* call) {
  if (current_rank != nullptr) {
    throw UsageError(fmt::format("{}: this thread is already rank {}", call,
                                 number(current_rank->world_rank())));
  }
  // The acquire, with the release in `leave`, hands the rank from one thread to the next.
  if (entered_.exchange(true, std::memory_order_acquire)) {
    throw UsageError(
        fmt::format("{}: thread {} of the team is already in use", call, number(thread_)));
  }
  current_rank = this;
  if (observer_) observer_->resume();
  devices_.begin_transport_calls();
}

void Endpoint::leave() noexcept {
  devices_.end_transport_calls();
  if (observer_) observer_->pause();
  flush_write_combining();  // The next thread to be this rank may call MPI with no lock.
  current_rank = nullptr;
  entered_.store(false, std::memory_order_release);
}

void Endpoint::begin_call(const Call& call) {
  refuse_if_ended(call);
  if (settings().check) checker_.enter(call);
  if (observer_) observer_->begin_call(call.name);
}

void Endpoint::end_call() {
  if (observer_) observer_->end_call();
  if (settings().check) checker_.leave();
}

std::uint64_t Endpoint::next_context_counter() {
  // The two worlds have 0 and 1. At a million communicators a second, the rest last for six days.
  constexpr std::uint64_t values = std::uint64_t{1} << context_counter_bits;
  while (context_counter_ % values < 2) ++context_counter_;
  if (context_counter_ - settings().counter_start >= values)
    fail("it has run out of communicators");
  return context_counter_++ % values;
}

[[gnu::flatten]] bool Endpoint::progress(Scan scan) noexcept {
  try {
    progressing_ = true;
    bool moved = threads_.poll(scan);
    if (moved) watchdog_.note_event();
    if (has_remote_peers_) {
      processes_.flush();
      moved |= processes_.poll_inbox();
      if (scan == Scan::all || ++passes_ % passes_per_idle_lane_poll == 0) {
        moved |= processes_.poll_lanes();
      } else if (remote_expectations_ > 0 || processes_.transport_requests() > 0) {
        moved |= processes_.poll_own_lane();
      }
    }
    if (waiting_tasks() > 0 &&
        resume_ready(scan == Scan::all ? std::numeric_limits<std::size_t>::max()
                                       : tasks_per_pass)) {
      moved = true;
      watchdog_.note_event();
    }
    progressing_ = false;
    return moved;
  } catch (...) {
    fail_with_current_exception();
  }
}

void Endpoint::poll(Scan scan) {
  if (!progress(oversubscribed_ ? Scan::all : scan) && oversubscribed_) std::this_thread::yield();
}

bool Endpoint::rest(Idleness& idleness, FunctionRef<bool()> holds, const Call& call,
                    const Watchdog::ListEdges* list_edges) noexcept try {
  const auto now = std::chrono::steady_clock::now();
  if (idleness.polls == spin_polls_ + 1) {
    idleness.since = now;
    if (!process_.oversubscribed() && settings().adapts_to_contention) {
      oversubscribed_ = contention_.note_yield(now, 2 * (now - idleness.half_spun));
      spin_polls_ = oversubscribed_ ? 0 : polls_before_yielding;
      idleness.polls = spin_polls_ + 1;
    }
  }
  if (!std::exchange(idleness.has_rested, true)) idleness.first_rest = now;
  const auto idle = now - idleness.since;

  // Nothing wakes a sleeper for MPI or a device. So it yields for a good while, longer while the
  // transport may need its calls, and then sleeps for a small part of what it has already waited.
  const bool transferring = processes_.transport_requests() > 0;
  const bool sleeps = idle > (transferring ? 50ms : 2ms) && idleness.polls > spin_polls_ + 16;
  Doorbell& doorbell = process_.mailbox(thread_).doorbell;
  if (sleeps) {
    process_.count_sleeper(1);
    doorbell.arm();
    check_every_group_next();
  }
  threads_.trim_rings(now);
  const bool moved = progress(Scan::all);
  const bool held = holds();
  if (!moved && !held) watchdog_.watch(call, list_edges, idleness.first_rest, now);
  if (moved) {
    idleness.polls = 0;
  } else if (!held && sleeps) {
    stop_if_asked();
    doorbell.sleep(std::min<std::chrono::nanoseconds>(idle / 32, transferring ? 100us : 1000us));
  } else if (!held) {
    std::this_thread::yield();
  }
  if (sleeps) {
    doorbell.disarm();
    process_.count_sleeper(-1);
  }
  return held;
} catch (...) {
  fail_with_current_exception();
}

void Endpoint::wait_for_device(bool (*done)(void*), void* argument) {
  if (current_rank == this && !progressing_) {
    progress();
    const Call call{device_wait_name};
    const CallScope scope(this, call);
    wait_for_outside(call, [&] { return done(argument); });
    return;
  }
  for (unsigned polls = 0; !done(argument); ++polls) {
    polls < polls_before_yielding ? std::this_thread::yield() : std::this_thread::sleep_for(50us);
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): if formatting throws, the job ends all the same.
void Endpoint::fail(std::string_view cause) const noexcept {
  fmt::memory_buffer text;  // A short cause needs no allocation, which may be what has failed.
  fmt::format_to(std::back_inserter(text), "rank {}: {}", number(world_rank_), cause);
  process_.fail({text.data(), text.size()});
}

void Endpoint::fail_with_current_exception() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    fail("the process is out of host memory");
  } catch (const std::exception& error) {
    fail(error.what());
  } catch (...) {
    fail("an exception that is not a std::exception");
  }
}

}  // namespace weft::detail
