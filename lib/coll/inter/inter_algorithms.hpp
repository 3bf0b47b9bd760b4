#pragma once

#include <cstddef>
#include <cstdint>

#include "lib/coll/inter/iov.hpp"
#include "lib/util/function_ref.hpp"

// The algorithms between local groups, which only the leaders run. Each leader chooses among them
// by the sizes alone, so all choose alike. A leader awaits its send before its receive, since the
// send ends while the other's message is still on its way.
namespace weft::detail::inter {

/// Appends the blocks that belong to a local group.
using Parts = FunctionRef<void(Collective& c, int group, Iov& iov)>;

Task barrier(Collective& c);
Task broadcast(Collective& c, Bytes data);
// The root deals with each local group itself.
Task gather(Collective& c, Parts parts);
Task scatter(Collective& c, Parts parts);
// Through a binomial tree. `parts` must have room for the local groups below the caller.
Task gather_by_tree(Collective& c, Parts parts);
Task scatter_by_tree(Collective& c, Parts parts);
/// Each leader starts with its own part, and ends with all, which total `bytes`.
Task allgather(Collective& c, Parts parts, std::int64_t bytes);
Task alltoall(Collective& c, Parts outgoing, Parts incoming);

// These take host memory, or what `Executor::sends_from_device` allows. They may leave work queued.

enum class Result : std::uint8_t { at_root, everywhere };

/// Combines the leaders' `in` in the order of their local groups. `out` may be `in`, and is used as
/// working space where the result is not wanted.
Task reduce(Collective& c, const std::byte* in, std::byte* out, std::int64_t count, Result result);
/// Whether each element of such an allreduce is combined by one leader, which tells the others.
/// Otherwise several compute it, and they get the same bits only if all do so on the host.
[[nodiscard]] bool is_halved(const Collective& c, std::int64_t count);

enum class Prefix : std::uint8_t {
  of_groups,  ///< Of the local groups before this one. The first local group's `out` is left alone.
  exclusive,  ///< The same, but the first local group gets the identity.
  inclusive,  ///< Of this local group too.
};

/// Combines the leaders' `in` in the order of their local groups. `out` may be `in`.
Task scan(Collective& c, const std::byte* in, std::byte* out, std::int64_t count, Prefix prefix);

}  // namespace weft::detail::inter
