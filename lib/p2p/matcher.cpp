#include "lib/p2p/matcher.hpp"

#include <unordered_map>

namespace weft::detail {
namespace {

constexpr int longest_search = 12;

bool comes_before(std::uint64_t first, std::uint64_t second) {
  return static_cast<std::int64_t>(first - second) < 0;
}

/// Stands for an unexpected message, under the envelope of the wildcard receive that accepts it.
struct Alias : Link<> {
  Envelope envelope{};
  UnexpectedMessage* message = nullptr;
};

const Envelope& envelope_of(const Alias& alias) { return alias.envelope; }

}  // namespace

/// Finds unexpected messages for the receives of one pattern. Its links are kept apart from the
/// messages, which most programs never index.
class Matcher::WildcardIndex {
 public:
  WildcardIndex(unsigned pattern, std::pmr::memory_resource& memory)
      : pattern_(pattern), aliases_(&memory) {}

  [[nodiscard]] UnexpectedMessage* oldest(const Envelope& wanted) {
    const Alias* alias = table_.oldest(wanted);
    return alias != nullptr ? alias->message : nullptr;
  }
  void add(UnexpectedMessage& message) { table_.add(new_alias(message)); }
  void restore(UnexpectedMessage& message) {
    table_.insert(new_alias(message), [&](const Alias& other) {
      return comes_before(message.order, other.message->order);
    });
  }
  void remove(const UnexpectedMessage& message) {
    const auto found = aliases_.find(&message);
    table_.remove(found->second);
    aliases_.erase(found);
  }

 private:
  Alias& new_alias(UnexpectedMessage& message) {
    return aliases_[&message] = {{}, with_wildcards(message.header.envelope, pattern_), &message};
  }

  unsigned pattern_;
  EnvelopeTable<Alias> table_;
  std::pmr::unordered_map<const UnexpectedMessage*, Alias> aliases_;
};

Matcher::Matcher(std::uint64_t first_count, std::pmr::memory_resource& memory)
    : next_order_(first_count), memory_(memory) {}

Matcher::~Matcher() = default;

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

template <class Visit>
void Matcher::for_each_wildcard_index(Visit visit) {
  for (unsigned pattern = 1; pattern < wildcard_indexes_.size(); ++pattern) {
    if ((aliased_patterns_ >> pattern & 1U) != 0) visit(*wildcard_indexes_[pattern]);
  }
}

UnexpectedMessage* Matcher::search_arrivals(const Envelope& wanted) {
  const unsigned pattern = pattern_of(wanted);
  std::unique_ptr<WildcardIndex>& index = wildcard_indexes_[pattern];
  if ((aliased_patterns_ >> pattern & 1U) != 0) return index->oldest(wanted);

  int searched = 0;
  UnexpectedMessage* found = arrivals_.find([&](const UnexpectedMessage& message) {
    return ++searched > longest_search ||
           with_wildcards(message.header.envelope, pattern) == wanted;
  });
  if (searched <= longest_search) return found;

  if (!index) index = std::make_unique<WildcardIndex>(pattern, memory_);
  arrivals_.for_each([&](UnexpectedMessage& message) { index->add(message); });
  aliased_patterns_ |= 1U << pattern;
  return index->oldest(wanted);
}

void Matcher::add_aliases(UnexpectedMessage& message) {
  for_each_wildcard_index([&](WildcardIndex& index) { index.add(message); });
}

void Matcher::remove_aliases(const UnexpectedMessage& message) {
  for_each_wildcard_index([&](WildcardIndex& index) { index.remove(message); });
  if (unexpected_.size() == 0) aliased_patterns_ = 0;
}

void Matcher::restore(UnexpectedMessage& message) {
  const auto is_later = [&](const UnexpectedMessage& other) {
    return comes_before(message.order, other.order);
  };
  unexpected_.insert(message, is_later);
  arrivals_.insert(message, is_later);
  for_each_wildcard_index([&](WildcardIndex& index) { index.restore(message); });
}

}  // namespace weft::detail
