#include "lib/matcher.hpp"

namespace weft::detail {
namespace {

constexpr int longest_search = 12;

bool comes_before(std::uint64_t first, std::uint64_t second) {
  return static_cast<std::int64_t>(first - second) < 0;
}

}  // namespace

Envelope Matcher::with_wildcards(Envelope envelope, unsigned pattern) {
  if ((pattern & source_is_wild) != 0) envelope.source = any_world_rank;
  if ((pattern & tag_is_wild) != 0) envelope.tag = any_tag.value;
  return envelope;
}

Operation* Matcher::search_receives(const Envelope& message) {
  if (Operation* receive = search_index(message)) return receive;
  int searched = 0;
  Operation* receive = recent_.find([&](const Operation& candidate) {
    return ++searched > longest_search ||
           with_wildcards(message, pattern_of(candidate.envelope)) == candidate.envelope;
  });
  if (searched <= longest_search) return receive;
  index_recent();
  return search_index(message);
}

Operation* Matcher::search_index(const Envelope& message) {
  Operation* earliest = nullptr;
  for (unsigned pattern = 0; pattern < indexed_by_pattern_.size(); ++pattern) {
    if (indexed_by_pattern_[pattern] == 0) continue;
    Operation* receive = indexed_.oldest(with_wildcards(message, pattern));
    if (receive != nullptr &&
        (earliest == nullptr || comes_before(receive->order, earliest->order))) {
      earliest = receive;
    }
  }
  return earliest;
}

void Matcher::index_recent() {
  while (!recent_.empty()) {
    Operation& receive = recent_.pop_front();
    receive.indexed = true;
    receive.order = next_order_++;
    ++indexed_by_pattern_[pattern_of(receive.envelope)];
    indexed_.add(receive);
  }
}

void Matcher::unindex(Operation& receive) {
  --indexed_by_pattern_[pattern_of(receive.envelope)];
  indexed_.remove(receive);
}

Unmatched* Matcher::search_arrivals(const Envelope& wanted) const {
  const unsigned pattern = pattern_of(wanted);
  return arrivals_.find([&](const Unmatched& message) {
    return with_wildcards(message.header.envelope, pattern) == wanted;
  });
}

void Matcher::restore(Unmatched& message) {
  const auto is_later = [&](const Unmatched& other) {
    return comes_before(message.order, other.order);
  };
  unmatched_.insert(message, is_later);
  arrivals_.insert(message, is_later);
}

}  // namespace weft::detail
