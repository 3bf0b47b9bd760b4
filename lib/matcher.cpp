#include "lib/matcher.hpp"

namespace weft::detail {
namespace {

bool comes_before(std::uint64_t first, std::uint64_t second) {
  return static_cast<std::int64_t>(first - second) < 0;
}

}  // namespace

Envelope Matcher::with_wildcards(Envelope envelope, unsigned pattern) {
  if ((pattern & source_is_wild) != 0) envelope.source = any_world_rank;
  if ((pattern & tag_is_wild) != 0) envelope.tag = any_tag.value;
  return envelope;
}

Operation* Matcher::earliest_with_wildcards(const Envelope& message, Operation* earliest) {
  for (unsigned pattern = 1; pattern < posted_by_pattern_.size(); ++pattern) {
    if (posted_by_pattern_[pattern] == 0) continue;
    Operation* receive = posted_.oldest(with_wildcards(message, pattern));
    if (receive != nullptr &&
        (earliest == nullptr || comes_before(receive->order, earliest->order))) {
      earliest = receive;
    }
  }
  return earliest;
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
