// What the arguments and the result of a collective are. collective_call.cpp makes the call.

#include "tests/support/collective_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/support/expect.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t guard_words = 3;
constexpr Word untouched_word = 0x5a5a'5a5a'5a5a'5a5a;

bool is_any_of(Kind kind, std::initializer_list<Kind> kinds) {
  return std::ranges::find(kinds, kind) != kinds.end();
}

bool is_uneven(Kind kind) {
  return is_any_of(kind, {Kind::gatherv, Kind::scatterv, Kind::allgatherv, Kind::alltoallv});
}

/// The input holds a different block for each rank.
bool scatters(Kind kind) {
  return is_any_of(
      kind, {Kind::reduce_scatter, Kind::scatter, Kind::scatterv, Kind::alltoall, Kind::alltoallv});
}

/// The output holds a block from each rank.
bool gathers(Kind kind) {
  return is_any_of(kind, {Kind::gather, Kind::gatherv, Kind::allgather, Kind::allgatherv,
                          Kind::alltoall, Kind::alltoallv});
}

bool only_root_sends(Kind kind) {
  return is_any_of(kind, {Kind::broadcast, Kind::scatter, Kind::scatterv});
}

bool only_root_receives(Kind kind) {
  return is_any_of(kind, {Kind::reduce, Kind::gather, Kind::gatherv});
}

}  // namespace

std::span<const Kind> data_collectives() {
  static constexpr std::array kinds{
      Kind::broadcast, Kind::allreduce, Kind::reduce,     Kind::reduce_scatter, Kind::scan,
      Kind::exscan,    Kind::gather,    Kind::scatter,    Kind::allgather,      Kind::alltoall,
      Kind::gatherv,   Kind::scatterv,  Kind::allgatherv, Kind::alltoallv};
  return kinds;
}

bool is_reduction(Kind kind) {
  return is_any_of(kind,
                   {Kind::allreduce, Kind::reduce, Kind::reduce_scatter, Kind::scan, Kind::exscan});
}

Word matrix_product(Word left, Word right) {
  const auto entry = [&](int row, int column) {
    const Word total = (left >> (32 * row)) * (right >> (16 * column)) +
                       (left >> (32 * row + 16)) * (right >> (32 + 16 * column));
    return (total & 0xffff) << (32 * row + 16 * column);
  };
  return entry(0, 0) | entry(0, 1) | entry(1, 0) | entry(1, 1);
}

std::string CollectiveCase::describe() const {
  constexpr std::array names{"barrier",  "broadcast", "allreduce", "reduce",     "reduce_scatter",
                             "scan",     "exscan",    "gather",    "scatter",    "allgather",
                             "alltoall", "gatherv",   "scatterv",  "allgatherv", "alltoallv"};
  return fmt::format("{}{} of {} words, root {}{}{}{}", nonblocking ? "i" : "",
                     names.at(static_cast<int>(kind)), count, root, commutes ? "" : ", matrices",
                     in_place ? ", in place" : "", with_offsets ? ", with offsets" : "");
}

CollectiveCase random_case(Random& random, Kind kind, std::int64_t count, int ranks) {
  return {kind,
          count,
          random.below(ranks),
          !is_reduction(kind) || random.one_in(2),
          random.one_in(3) && !(gathers(kind) && scatters(kind)),
          random.one_in(2),
          is_uneven(kind) && random.one_in(2),
          random.next()};
}

CollectiveCase random_case(Random& random, int ranks) {
  const Kind kind = random.pick(data_collectives());
  const int count = random.below(std::size_t{2} << random.below(random.one_in(8) ? 13 : 7));
  return random_case(random, kind, count, ranks);
}

CollectivePart::CollectivePart(const CollectiveCase& call, int rank, int ranks)
    : call_(call),
      rank_(rank),
      ranks_(ranks),
      input_blocks_(blocks(true)),
      output_blocks_(blocks(false)) {
  place_buffers();
}

std::int64_t CollectivePart::block_count(int from, int to) const {
  if (!is_uneven(call_.kind) || !call_.varied) return call_.count;
  const Word choice = mix(mix(call_.seed, from), scatters(call_.kind) ? to : 0);
  return choice % 4 == 0 ? 0 : static_cast<std::int64_t>(choice / 4 % (2 * call_.count + 1));
}

CollectivePart::Blocks CollectivePart::blocks(bool sent) const {
  const Kind kind = call_.kind;
  if (rank_ != call_.root && (sent ? only_root_sends(kind) : only_root_receives(kind))) return {};
  if (!(sent ? scatters(kind) : gathers(kind))) {
    const std::int64_t count = block_count(sent ? rank_ : call_.root, rank_);
    return {{count}, {0}, count};
  }
  Blocks result{std::vector<std::int64_t>(ranks_), std::vector<std::int64_t>(ranks_)};
  for (int i = 0; i < ranks_; ++i) {
    const int peer = call_.with_offsets ? ranks_ - 1 - i : i;
    result.counts[peer] = sent ? block_count(rank_, peer) : block_count(peer, rank_);
    result.offsets[peer] = result.extent + (call_.with_offsets ? i % 3 : 0);
    result.extent = result.offsets[peer] + result.counts[peer];
  }
  return result;
}

void CollectivePart::place_buffers() {
  const Kind kind = call_.kind;
  input_ = {guard_words, input_blocks_.extent};
  output_ = {2 * guard_words + input_.size, output_blocks_.extent};
  const bool has_both = !input_blocks_.counts.empty() && !output_blocks_.counts.empty();
  if (has_both && (call_.in_place || kind == Kind::broadcast)) {
    output_.offset = guard_words;
    const bool at_start = kind == Kind::reduce_scatter && call_.seed % 2 == 0;
    if (gathers(kind)) input_.offset += output_blocks_.offsets[rank_];
    if (scatters(kind) && !at_start) output_.offset += input_blocks_.offsets[rank_];
  }
  memory_words_ =
      std::max(input_.offset + input_.size, output_.offset + output_.size) + guard_words;
}

Word CollectivePart::word(int from, int to, std::int64_t index) const {
  const Word bits = mix(call_.seed + (Word(from) << 20) + (scatters(call_.kind) ? to : 0), index);
  // As a matrix this is invertible, so that a long product does not collapse to zero.
  return (bits | identity_matrix) & ~Word{0x1'0000};
}

Words CollectivePart::memory_before() const {
  Words memory(memory_words_, untouched_word);
  for (int block = 0; block < std::ssize(input_blocks_.counts); ++block) {
    for (std::int64_t i = 0; i < input_blocks_.counts[block]; ++i) {
      memory[input_.offset + input_blocks_.offsets[block] + i] = word(rank_, block, i);
    }
  }
  return memory;
}

Words CollectivePart::memory_after() const {
  Words memory = memory_before();
  const std::span<Word> output = output_.in(memory);
  if (is_reduction(call_.kind)) {
    reduce_serially(output);
    return memory;
  }
  for (int block = 0; block < std::ssize(output_blocks_.counts); ++block) {
    const int from = gathers(call_.kind) ? block : call_.root;
    for (std::int64_t i = 0; i < output_blocks_.counts[block]; ++i) {
      output[output_blocks_.offsets[block] + i] = word(from, rank_, i);
    }
  }
  return memory;
}

void CollectivePart::reduce_serially(std::span<Word> output) const {
  const int operands = call_.kind == Kind::scan     ? rank_ + 1
                       : call_.kind == Kind::exscan ? rank_
                                                    : ranks_;
  for (std::int64_t i = 0; i < std::ssize(output); ++i) {
    Word total = call_.commutes ? 0 : identity_matrix;
    for (int from = 0; from < operands; ++from) {
      const Word operand = word(from, rank_, i);
      total = call_.commutes ? total + operand : matrix_product(total, operand);
    }
    output[i] = total;
  }
}

void check_collective(const Comm& comm, const CollectiveCase& call) {
  const Context context(call.describe());
  const CollectivePart part(call, comm.rank(), comm.size());
  Words memory = part.memory_before();
  const Words expected = part.memory_after();
  part.start(comm, memory).wait();
  expect_words(memory, expected);
  // The call has completed, so no other rank may still be reading this.
  std::ranges::fill(memory, 0);
}

void check_random_collectives(const Comm& comm, int cases, std::uint64_t stream) {
  Random random(stream);
  for (int i = 0; i < cases; ++i) check_collective(comm, random_case(random, comm.size()));
}

void check_every_collective(const Comm& comm, std::int64_t bytes) {
  Random random(bytes);
  for (const Kind kind : data_collectives()) {
    const std::int64_t blocks = gathers(kind) || scatters(kind) ? comm.size() : 1;
    const std::int64_t count = (bytes / std::int64_t{sizeof(Word)} + blocks - 1) / blocks;
    check_collective(comm, random_case(random, kind, count, comm.size()));
  }
}

}  // namespace weft::test
