#include "lib/coll/core/arguments.hpp"

#include <algorithm>
#include <vector>

#include "lib/comm/misuse.hpp"

namespace weft::detail {
namespace {

Blocks undivided(const Buffer& buffer) { return {buffer.data, buffer.bytes}; }

std::int64_t elements_in(const Buffer& buffer) {
  return how_many(buffer.bytes, buffer.element_bytes);
}

class ArgumentReader {
 public:
  ArgumentReader(Communicator& communicator, const CollectiveCall& described, const Call& call,
                 PooledBytes& extents)
      : communicator_(communicator), described_(described), call_(call), extents_(extents) {}

  void read(Blocks& input, Blocks& output) {
    const Buffer& in = described_.input;
    const Buffer& out = described_.output;
    const int me = communicator_.me();
    const bool is_root = me == described_.root;
    input = undivided(in);
    output = undivided(out);

    switch (described_.kind) {
      case CollectiveKind::barrier:
      case CollectiveKind::broadcast:
        return;
      case CollectiveKind::exscan:
        if (described_.reduction.identity == nullptr) {
          refuse(
              "the operator has no identity for rank 0 to get; give it one with "
              "weft::with_identity");
        }
        [[fallthrough]];
      case CollectiveKind::allreduce:
      case CollectiveKind::scan:
        return check_twins();
      case CollectiveKind::reduce:
        if (is_root) return check_twins();
        output = {};
        return;
      case CollectiveKind::reduce_scatter:
        input = even("input", in, "output", out);
        if (out.data != in.data) check_apart(output.whole(), input, me);
        return;
      case CollectiveKind::gather:
      case CollectiveKind::allgather:
        output = is_root || described_.kind == CollectiveKind::allgather
                     ? even("output", out, "input", in)
                     : Blocks{};
        return check_apart(input.whole(), output, me);
      case CollectiveKind::scatter:
        input = is_root ? even("input", in, "output", out) : Blocks{};
        return check_apart(output.whole(), input, me);
      case CollectiveKind::alltoall:
        check_same_size();
        if (how_many(elements_in(in), communicator_.size()) * communicator_.size() !=
            elements_in(in)) {
          refuse("input has {} elements, which {} ranks cannot share evenly", elements_in(in),
                 communicator_.size());
        }
        input.block_bytes = output.block_bytes = how_many(in.bytes, communicator_.size());
        return check_apart(input.whole(), output, no_rank);
      case CollectiveKind::gatherv:
      case CollectiveKind::allgatherv:
        if (!is_root && described_.kind == CollectiveKind::gatherv) {
          output = {};
          return;
        }
        output = uneven_output(0);
        check_own_count("input", input.whole(), output);
        return check_apart(input.whole(), output, me);
      case CollectiveKind::scatterv:
        if (!is_root) {
          input = {};
          return;
        }
        input = divide_unevenly(communicator_, call_, "input", in, *described_.input_division,
                                table(0));
        check_own_count("output", output.whole(), input);
        return check_apart(output.whole(), input, me);
      case CollectiveKind::alltoallv:
        input = divide_unevenly(communicator_, call_, "input", in, *described_.input_division,
                                table(0));
        output = uneven_output(1);
        check_own_count("the input's own block", input.block(me), output);
        if (overlap(input.whole(), output.whole())) {
          for (int rank = 0; rank < communicator_.size(); ++rank)
            check_apart(input.block(rank), output, no_rank);
        }
        return;
    }
  }

 private:
  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<const Values&...> text,
                           const Values&... values) const {
    misuse(communicator_, call_, text, values...);
  }

  Extent* table(int index) {
    const std::int64_t ranks = communicator_.size();
    if (extents_.data() == nullptr) {
      extents_ =
          PooledBytes(communicator_.endpoint().pool(), 2 * ranks * std::int64_t{sizeof(Extent)});
    }
    return reinterpret_cast<Extent*>(extents_.data()) + index * ranks;
  }

  void check_same_size() const {
    if (described_.input.bytes != described_.output.bytes) {
      refuse("input has {} elements, but output has {}", elements_in(described_.input),
             elements_in(described_.output));
    }
  }

  void check_twins() const {
    check_same_size();
    if (described_.input.data != described_.output.data) {
      check_apart(undivided(described_.input).whole(), undivided(described_.output), no_rank);
    }
  }

  Blocks even(const char* name, const Buffer& buffer, const char* block_name,
              const Buffer& block) const {
    if (buffer.bytes != block.bytes * communicator_.size()) {
      refuse("{} has {} elements, but {} ranks with the {} of {} need {}", name,
             elements_in(buffer), communicator_.size(), elements_in(block), block_name,
             elements_in(block) * communicator_.size());
    }
    return {buffer.data, buffer.bytes, block.bytes};
  }

  Blocks uneven_output(int index) {
    const Division& division = *described_.output_division;
    Extent* extents = table(index);
    const Blocks blocks =
        divide_unevenly(communicator_, call_, "output", described_.output, division, extents);
    if (division.has_offsets) check_disjoint({extents, division.counts.size()});
    return blocks;
  }

  [[gnu::noinline]] void check_disjoint(std::span<const Extent> extents) const {
    std::pmr::vector<Extent> sorted(&communicator_.endpoint().pool());
    sorted.reserve(extents.size());
    for (const Extent& extent : extents) {
      if (extent.bytes > 0) sorted.push_back(extent);
    }
    std::sort(sorted.begin(), sorted.end(),
              [](const Extent& a, const Extent& b) { return a.offset_bytes < b.offset_bytes; });
    for (std::size_t i = 1; i < sorted.size(); ++i) {
      if (sorted[i].offset_bytes < sorted[i - 1].offset_bytes + sorted[i - 1].bytes) {
        refuse("two blocks of output overlap at offset {}",
               sorted[i].offset_bytes / described_.output.element_bytes);
      }
    }
  }

  void check_own_count(const char* name, Bytes own, const Blocks& blocks) const {
    const Bytes block = blocks.block(communicator_.me());
    if (own.size() != block.size()) {
      const std::int64_t size = described_.input.element_bytes;
      refuse("{} has {} elements, but this rank's count is {}", name, length(own) / size,
             length(block) / size);
    }
  }

  /// `part` may be the block of rank `allowed`, and must touch no other.
  void check_apart(Bytes part, const Blocks& blocks, int allowed) const {
    if (overlap(part, blocks.whole())) check_overlap(part, blocks, allowed);
  }
  [[gnu::noinline]] void check_overlap(Bytes part, const Blocks& blocks, int allowed) const {
    if (allowed != no_rank && blocks.block(allowed).data() == part.data()) return;
    bool touches = blocks.extents == nullptr;
    for (int rank = 0; !touches && rank < communicator_.size(); ++rank)
      touches = overlap(part, blocks.block(rank));
    if (touches) refuse("input and output overlap");
  }

  Communicator& communicator_;
  const CollectiveCall& described_;
  const Call& call_;
  PooledBytes& extents_;
};

}  // namespace

void read_arguments(Communicator& communicator, const CollectiveCall& described, const Call& call,
                    Blocks& input, Blocks& output, PooledBytes& extents) {
  check_rank(communicator, call, "root", described.root);
  ArgumentReader(communicator, described, call, extents).read(input, output);
}

Blocks divide_unevenly(const Communicator& communicator, const Call& call, const char* name,
                       const Buffer& buffer, const Division& division, Extent* extents) {
  const int ranks = communicator.size();
  if (length(division.counts) != ranks) {
    misuse(communicator, call, "{} has {} counts for {} ranks", name, division.counts.size(),
           ranks);
  }
  if (division.has_offsets && length(division.offsets) != ranks) {
    misuse(communicator, call, "{} has {} offsets for {} ranks", name, division.offsets.size(),
           ranks);
  }
  const std::int64_t elements = elements_in(buffer);
  std::int64_t packed = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    const std::int64_t count = division.counts[rank];
    if (count < 0)
      misuse(communicator, call, "the count of {} for rank {} is {}", name, rank, count);
    // As in MPI, the offset of an empty block means nothing.
    const std::int64_t offset = count == 0             ? 0
                                : division.has_offsets ? division.offsets[rank]
                                                       : packed;
    if (offset < 0 || count > elements - offset) {
      misuse(communicator, call,
             "{} has {} elements, but the block of rank {} has count {} at offset {}", name,
             elements, rank, count, offset);
    }
    extents[rank] = {offset * buffer.element_bytes, count * buffer.element_bytes};
    if (!division.has_offsets) packed += count;
  }
  return {buffer.data, buffer.bytes, 0, extents};
}

}  // namespace weft::detail
