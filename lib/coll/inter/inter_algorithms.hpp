#pragma once

#include <cstddef>
#include <cstdint>

#include "lib/coll/inter/iov.hpp"
#include "lib/util/function_ref.hpp"

// The algorithms between crews, which only the speakers run. Each speaker chooses among them by the
// sizes alone, so all choose alike. A speaker awaits its send before its receive, since the send
// ends while the other's message is still on its way.
namespace weft::detail::across {

/// Appends the blocks that belong to a crew.
using Parts = FunctionRef<void(Collective& c, int crew, Segments& segments)>;

Task barrier(Collective& c);
Task broadcast(Collective& c, Bytes data);
// The root deals with each crew itself.
Task gather(Collective& c, Parts parts);
Task scatter(Collective& c, Parts parts);
// Through a binomial tree. `parts` must have room for the crews below the caller.
Task gather_by_tree(Collective& c, Parts parts);
Task scatter_by_tree(Collective& c, Parts parts);
/// Each speaker starts with its own part, and ends with all, which total `bytes`.
Task allgather(Collective& c, Parts parts, std::int64_t bytes);
Task alltoall(Collective& c, Parts outgoing, Parts incoming);

// These take host memory.

enum class Result : std::uint8_t { at_root, everywhere };

/// Combines the speakers' `in` in the order of their crews. `out` may be `in`, and is used as
/// working space where the result is not wanted.
Task reduce(Collective& c, const std::byte* in, std::byte* out, std::int64_t count, Result result);
enum class Prefix : std::uint8_t {
  of_crews,   ///< Of the crews before this one. The first crew's `out` is left alone.
  exclusive,  ///< The same, but the first crew gets the identity.
  inclusive,  ///< Of this crew too.
};

/// Combines the speakers' `in` in the order of their crews. `out` may be `in`.
Task scan(Collective& c, const std::byte* in, std::byte* out, std::int64_t count, Prefix prefix);

}  // namespace weft::detail::across
