#include <fmt/format.h>

#include <array>
#include <span>
#include <vector>

#include "lib/coll/run/collective_check.hpp"
#include "lib/coll/run/selection.hpp"
#include "lib/comm/element_types.hpp"
#include "lib/comm/misuse.hpp"

namespace weft::detail {
namespace {

/// What a rank tells the others about its call.
struct Intent {
  std::int64_t bytes;  ///< Of its own block.
  int root;
  int line;
  CollectiveKind kind;
  BuiltinOp op;
  TypeCode type;
  std::int32_t element_bytes;
};

const char* name_of(BuiltinOp op) {
  static constexpr std::array names{"a callable", "sum",         "prod",       "min",
                                    "max",        "logical_and", "logical_or", "bit_and",
                                    "bit_or",     "bit_xor",     "min_loc",    "max_loc"};
  static_assert(names.size() == static_cast<std::size_t>(BuiltinOp::max_loc) + 1);
  return names[static_cast<std::size_t>(op)];
}

[[noreturn]] void differ(const Collective& c, int other, const Intent& theirs,
                         std::string_view about, const std::string& here,
                         const std::string& there) {
  c.endpoint().process().fail(
      fmt::format("{}: ranks {} and {} disagree about {}: {} here, and {} at rank {}{}",
                  describe(c.communicator, c.call), c.me(), other, about, here, there, other,
                  theirs.line > 0 ? fmt::format("'s line {}", theirs.line) : ""));
}

void compare_size(const Collective& c, int other, const Intent& theirs, std::int64_t expected,
                  std::int64_t given) {
  if (expected != given) {
    differ(c, other, theirs, "the size", fmt::format("a count of {}", expected / c.element_bytes),
           fmt::format("{}", given / theirs.element_bytes));
  }
}

void compare_calls(const Collective& c, const Intent& mine, int other, const Intent& theirs) {
  if (mine.kind != theirs.kind)
    differ(c, other, theirs, "the collective", collective_name(mine.kind),
           collective_name(theirs.kind));
  if (mine.root != theirs.root)
    differ(c, other, theirs, "the root", fmt::to_string(mine.root), fmt::to_string(theirs.root));
  if (mine.op != theirs.op)
    differ(c, other, theirs, "the operator", name_of(mine.op), name_of(theirs.op));
  const bool moves_bytes = c.reduction.combine == nullptr &&
                           (mine.type == TypeCode::bytes || theirs.type == TypeCode::bytes);
  if (mine.type != theirs.type && !moves_bytes)
    differ(c, other, theirs, "the element type", name_of(mine.type), name_of(theirs.type));
}

template <class T>
CollectiveCall exchange_of(CollectiveKind kind, std::span<const T> input, std::vector<T>& output) {
  return {kind, 0, erase(input, true), erase(output)};
}

}  // namespace

Task check_collective(Collective& c) {
  const Intent mine{has(c.kind, scatters) ? c.output.bytes : c.input.bytes,
                    c.root,
                    c.call.site.line,
                    c.kind,
                    c.reduction.op,
                    c.element_type,
                    c.element_bytes};
  std::vector<Intent> intents(c.size());
  Collective gathering(c.communicator,
                       exchange_of(CollectiveKind::allgather, std::span(&mine, 1), intents), c.call,
                       nullptr, false);
  c.stand_in = &gathering;
  co_await start_algorithm(gathering);
  gathering.local.finish_step();

  for (int rank = 0; rank < c.size(); ++rank) compare_calls(c, mine, rank, intents[rank]);
  const Blocks& blocks = has(c.kind, scatters) ? c.input : c.output;
  for (int rank = 0; rank < c.size() && c.kind != CollectiveKind::alltoallv; ++rank) {
    if (!has(c.kind, is_uneven)) {
      compare_size(c, rank, intents[rank], mine.bytes, intents[rank].bytes);
    } else if (blocks.extents != nullptr) {
      compare_size(c, rank, intents[rank], blocks.extents[rank].bytes, intents[rank].bytes);
    }
  }

  if (c.kind == CollectiveKind::alltoallv) {
    std::vector<std::int64_t> sent(c.size());
    std::vector<std::int64_t> coming(c.size());
    for (int rank = 0; rank < c.size(); ++rank) sent[rank] = c.input.extents[rank].bytes;
    Collective swapping(c.communicator,
                        exchange_of<std::int64_t>(CollectiveKind::alltoall, sent, coming), c.call,
                        nullptr, false);
    c.stand_in = &swapping;
    co_await start_algorithm(swapping);
    swapping.local.finish_step();
    for (int rank = 0; rank < c.size(); ++rank)
      compare_size(c, rank, intents[rank], c.output.extents[rank].bytes, coming[rank]);
  }
  c.stand_in = nullptr;
}

}  // namespace weft::detail
