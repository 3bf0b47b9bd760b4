#include "lib/p2p/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <iterator>
#include <limits>
#include <new>
#include <thread>

#include <weft/error.hpp>

#include "lib/job/job_end.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/communicator_base.hpp"
#include "lib/p2p/messages.hpp"
#include "lib/util/back_off.hpp"

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

thread_local Endpoint* current_endpoint = nullptr;

// About 50 microseconds.
constexpr std::uint64_t polls_before_yielding = 1024;
// What a chunk of a sibling's kernel counts for. So a rank that keeps helping still comes to
// `rest`, where it can time out or join a hang report.
constexpr std::uint64_t polls_per_chunk = 64;
// On one pass in this many, a rank polls every lane, even if it awaits nothing from them.
constexpr unsigned passes_per_idle_lane_poll = 128;
constexpr std::size_t tasks_per_pass = 16;

}  // namespace

Endpoint::Endpoint(ProcessState& process, ThreadIndex thread)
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
      devices_(*this, *this, process.binding(thread).device) {}

Endpoint::~Endpoint() {
  // What is left was sent and never received.
  while (!matcher_.arrivals().empty()) {
    UnexpectedMessage& message = matcher_.arrivals().front();
    matcher_.remove(message);
    destroy(*this, message);
  }
}

void Endpoint::close() {
  observed_ = true;
  // These were never received. A send that a request still holds goes with that.
  while (!unmatched_sends_.empty()) {
    Operation& send = unmatched_sends_.pop_front();
    send.is_buffered = false;
    if (send.detached) destroy(send);
  }
  while (!matcher_.held().empty()) Matcher::let_go(matcher_.held().front());
  communicators_.for_each([](CommunicatorBase& communicator) { communicator.outlive_team(); });
}

void Endpoint::refuse_if_ended(const Call& call) const {
  if (!process_.has_ended()) return;
  throw UsageError(fmt::format("{} on world rank {}{}: its team has ended", call.name,
                               number(world_rank_), place_of(call)));
}

Endpoint* Endpoint::current() { return current_endpoint; }

void Endpoint::forget_current() noexcept {
  current_endpoint = nullptr;
  set_work_sharer(nullptr);
}

void Endpoint::enter(const char* call) {
  if (current_endpoint != nullptr) {
    throw UsageError(fmt::format("{}: this thread is already rank {}", call,
                                 number(current_endpoint->world_rank())));
  }
  // The acquire, with the release in `leave`, hands the rank from one thread to the next.
  if (entered_.exchange(true, std::memory_order_acquire)) {
    throw UsageError(
        fmt::format("{}: thread {} of the team is already in use", call, number(thread_)));
  }
  current_endpoint = this;
  set_work_sharer(&work_sharing_);
  hooks_->thread_entered();
  devices_.make_current();
}

void Endpoint::leave() noexcept {
  devices_.restore_previous();
  hooks_->thread_leaving();
  flush_write_combining();  // The next thread to be this rank may call MPI with no lock.
  forget_current();
  entered_.store(false, std::memory_order_release);
}

void Endpoint::begin_call(const Call& call) {
  refuse_if_ended(call);
  hooks_->begin_call(call);
}

std::uint64_t Endpoint::next_context_counter() {
  // Counters 0 and 1 belong to the world and the private world. At a million communicators a
  // second, the other values last for six days.
  constexpr std::uint64_t values = std::uint64_t{1} << context_counter_bits;
  while (context_counter_ % values < 2) ++context_counter_;
  if (context_counter_ - settings().counter_start >= values)
    fail("it has run out of communicators");
  return context_counter_++ % values;
}

[[gnu::flatten]] bool Endpoint::progress(Scan scan) noexcept {
  try {
    assert(!progressing_);
    progressing_ = true;
    bool moved = threads_.poll(scan);
    if (moved) note_event();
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
      note_event();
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

void Endpoint::pause(Idleness& idleness) noexcept {
  if (idleness.polls == spin_polls_ / 2) idleness.half_spun = Hooks::Clock::now();
  if (process_.shares_work() && work_sharing_.help(1)) {
    idleness.has_helped = true;
    idleness.polls = std::min(idleness.polls + polls_per_chunk, spin_polls_);
  } else {
    relax();
  }
}

bool Endpoint::rest(Idleness& idleness, FunctionRef<bool()> holds, const Call& call,
                    const ListEdges* list_edges) noexcept try {
  const auto now = std::chrono::steady_clock::now();
  const bool had_helped = std::exchange(idleness.has_helped, false);
  if (idleness.polls == spin_polls_ + 1) {
    idleness.since = now;
    if (!had_helped && !process_.oversubscribed() && settings().adapts_to_contention) {
      oversubscribed_ = contention_.note_yield(now, 2 * (now - idleness.half_spun));
      spin_polls_ = oversubscribed_ ? 0 : polls_before_yielding;
      idleness.polls = spin_polls_ + 1;
    }
  }
  if (!std::exchange(idleness.has_rested, true)) idleness.first_rest = now;
  const auto idle = now - idleness.since;

  // Neither MPI nor a device can wake a sleeping rank. So the rank yields for a good while first,
  // and for longer if the transport may need its calls. Each sleep is then a small part of the time
  // that it has already waited.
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
  if (!moved && !held) hooks_->still_waiting(call, list_edges, idleness.first_rest, now);
  if (moved) {
    idleness.polls = 0;
  } else if (had_helped) {
    idleness.polls = busy_polls;
  } else if (!held && !oversubscribed_ && process_.shares_work() &&
             work_sharing_.help(process_.threads() - 1)) {
    idleness.polls = busy_polls;
    idleness.has_helped = true;
  } else if (!held && sleeps) {
    if (current_endpoint != nullptr) stop_if_asked();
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
  if (current_endpoint == this && !progressing_) {
    progress();
    const Call call{device_wait_name};
    const CallScope scope(this, call);
    wait_for_outside(call, [&] { return done(argument); });
    // The rank may now compute, so start the transfers that were waiting for the same work.
    if (waiting_tasks() > 0) progress(Scan::all);
    return;
  }
  back_off_until([&] { return done(argument); });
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
