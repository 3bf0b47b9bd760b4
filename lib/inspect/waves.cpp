#include "lib/inspect/waves.hpp"

#include <algorithm>

#include "lib/p2p/endpoint.hpp"

namespace weft::detail {
namespace {

constexpr int equal_counts_in_proof = 3;
// In units of `Settings::deadlock_patience`. The limit bounds how late a report can come.
constexpr int longest_retry_pause = 4;
constexpr int waves_per_patience = 4;

}  // namespace

Waves::Waves(Endpoint& first_rank, Census& census)
    : process_(first_rank.process()), census_(census), sender_(first_rank) {}

void Waves::handle(const Header& header, const WaveMessage& message) {
  ++handled_packets_;
  latest_run_ = std::max(latest_run_, message.latest_run);
  const ProcessId from = process_.shape().process_of(header.envelope.source);
  if (header.kind == Kind::answer) {
    counts_ += message.counts;
    --awaited_answers_;
  } else if (message.topic == Topic::deadlock || message.topic == Topic::timeout) {
    verdict_ = {message.topic, from};
  } else {
    stage_ = Stage::asked;
  }
}

void Waves::advance(Clock::time_point now) {
  const bool is_root = process_.id() == ProcessId{0};
  if (process_.shape().processes() > 1) {
    // A send would wait for the transport, and the rank must stay free to time out.
    if (!process_.settings().inquiries || process_.transport().is_taken()) return;
    sender_.test();
  }
  if (is_root && stage_ == Stage::idle && now >= next_wave_) stage_ = Stage::asked;
  if (stage_ == Stage::asked) pass_on();
  if (stage_ == Stage::idle || awaited_answers_ > 0) return;

  // The census comes last, so that none of the wave's own packets is half counted.
  if (std::exchange(stage_, Stage::in_census) != Stage::in_census) census_.begin_round();
  if (!finish_census()) return;
  stage_ = Stage::idle;
  if (is_root) {
    conclude(now);
  } else {
    send(parent_in_tree(process_.id()), Kind::answer, {.topic = Topic::count, .counts = counts_});
  }
}

void Waves::send(ProcessId to, Kind kind, WaveMessage message) {
  message.latest_run = latest_run_;
  sender_.send(to, kind, message);
}

void Waves::pass_on() {
  stage_ = Stage::awaiting_answers;
  counts_ = {};
  for (const ProcessId child : children_in_tree(process_)) {
    send(child, Kind::inquiry, {.topic = Topic::count});
    ++awaited_answers_;
  }
}

bool Waves::finish_census() {
  const std::optional<WaveCounts> totals = census_.take_totals();
  if (!totals) return false;
  counts_ += *totals;
  counts_ += {.events = -handled_packets_, .in_flight = handled_packets_};
  return true;
}

void Waves::conclude(Clock::time_point now) {
  const Clock::duration patience = process_.settings().deadlock_patience;
  if (std::exchange(last_events_, counts_.events) != counts_.events) {
    equal_counts_ = 0;
    retry_pause_ = patience;
  }
  if (counts_.in_flight != 0) {
    equal_counts_ = 0;
    next_wave_ = now + retry_pause_;
    retry_pause_ = std::min(2 * retry_pause_, longest_retry_pause * patience);
    return;
  }
  next_wave_ = now + patience / waves_per_patience;
  if (++equal_counts_ == equal_counts_in_proof) verdict_ = {Topic::deadlock, process_.id()};
}

}  // namespace weft::detail
