#include "tests/jobs/soak/halo.hpp"

#include <array>
#include <span>

#include "tests/support/expect.hpp"

namespace weft::test {
namespace {

using detail::ExchangeMode;

/// A neighbour message of any short length, or within an entry of a length at which it travels
/// another way: in a batch, in one short message, as a loan between threads, in two short messages,
/// and packed.
std::int64_t entries_of_message(Random& shared, std::int64_t entry_bytes) {
  constexpr std::array<std::int64_t, 5> limits{2032, 3960, 4096, 7936, 32'752};
  if (shared.one_in(4)) return 1 + shared.below(2 << shared.below(12));
  const std::int64_t entries = shared.pick(limits) / entry_bytes;
  return entries + shared.below(3) - 1;
}

Word word_of(std::uint64_t key, int rank, int block, std::int64_t index) {
  return mix(mix(key, rank) + block, index);
}

void append_words(Bytes& to, const Words& words) {
  const auto bytes = std::as_bytes(std::span(words));
  to.insert(to.end(), bytes.begin(), bytes.end());
}

template <class... Arguments>
void begin_in_mode(Exchange& plan, ExchangeMode mode, Arguments&... arguments) {
  if (mode == ExchangeMode::update) {
    plan.begin(arguments...);
  } else if (mode == ExchangeMode::accumulate) {
    plan.begin_accumulate(arguments...);
  } else {
    plan.begin_sum(arguments...);
  }
}

}  // namespace

Halo::Halo(const Comm& comm, int to, int from, Random& shared, Random& own)
    : rank_(comm.rank()),
      is_strided_(own.one_in(2)),
      usual_words_(1 + shared.below(3)),
      count_(entries_of_message(shared, usual_words_ * std::int64_t{sizeof(Word)})) {
  // Entries that are both sent and received cannot be lent.
  const int apart = shared.one_in(4) ? 0 : 2;
  if (shared.one_in(3)) {
    // One way only, so that a sender may run ahead.
    messages_.push_back({to > rank_ ? to : no_rank, from < rank_ ? from : no_rank, 0, apart});
  } else {
    messages_.push_back({to, from, 0, apart});
    if (to != from) messages_.push_back({from, to, 1, 1 + apart});
  }

  const auto list = [&](int block) {
    std::vector<std::int64_t> entries(count_);
    for (std::int64_t k = 0; k < count_; ++k) entries[k] = entry(block, k);
    return entries;
  };
  std::vector<Neighbour> neighbours;
  for (const NeighbourMessage& message : messages_) {
    neighbours.push_back({.rank = message.to, .send = list(message.send_block)});
    neighbours.push_back({.rank = message.from, .receive = list(message.receive_block)});
  }
  plan_ = Exchange(comm, neighbours);
}

Words Halo::field(std::uint64_t key, int width) const {
  Words words(blocks * count_ * width);
  for (int block = 0; block < blocks; ++block) {
    for (std::int64_t i = 0; i < count_ * width; ++i)
      words[entry(block, i / width) * width + i % width] = word_of(key, rank_, block, i);
  }
  return words;
}

void Halo::apply(ExchangeMode mode, std::uint64_t key, int width, Words& words) const {
  const bool backwards = mode == ExchangeMode::accumulate;
  for (const NeighbourMessage& message : messages_) {
    const int peer = backwards ? message.to : message.from;
    const int mine = backwards ? message.send_block : message.receive_block;
    const int theirs = backwards ? message.receive_block : message.send_block;
    if (peer == no_rank) continue;
    for (std::int64_t i = 0; i < count_ * width; ++i) {
      Word& word = words[entry(mine, i / width) * width + i % width];
      word = (mode == ExchangeMode::update ? 0 : word) + word_of(key, peer, theirs, i);
    }
  }
}

void Halo::begin(RunQueue& queue, Random& shared, Random& own) {
  const auto mode = static_cast<ExchangeMode>(shared.below(3));
  const int words = shared.one_in(4) ? 1 + shared.below(3) : usual_words_;
  const int first_width = 1 + shared.below(words);
  const int second_width = words - first_width;
  Bytes before;
  Bytes after;
  for (const int width : {first_width, second_width}) {
    const std::uint64_t key = shared.next();
    Words content = field(key, width);
    append_words(before, content);
    apply(mode, key, width, content);
    append_words(after, content);
  }
  fields_.emplace(std::move(before), std::move(after), own.one_in(4) ? &queue : nullptr);

  const std::span all(reinterpret_cast<Word*>(fields_->bytes().data()), blocks * count_ * words);
  const auto start = [&](auto... fields) {
    if (own.one_in(4)) {
      begin_in_mode(plan_, mode, queue, fields...);
    } else {
      begin_in_mode(plan_, mode, fields...);
    }
  };
  const std::size_t split = blocks * count_ * first_width;
  const auto first = interleaved(all.first(split), first_width);
  if (second_width == 0) {
    start(first);
  } else {
    start(first, interleaved(all.subspan(split), second_width));
  }
  if (own.one_in(3)) plan_.test();
}

void Halo::finish(Random& own) {
  if (!fields_) return;
  if (own.one_in(4)) {
    while (!plan_.test()) {
    }
  }
  plan_.end();
  EXPECT(fields_->has_landed());
  // No neighbour may still be reading what was lent.
  fields_->overwrite();
  fields_.reset();
}

}  // namespace weft::test
