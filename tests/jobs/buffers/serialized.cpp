#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include <weft/cereal.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

using Nested = std::map<std::string, std::vector<int>>;

Nested nested_of(int rank) {
  return {{"empty", {}}, {std::to_string(rank), std::vector(std::size_t{3} * rank, rank)}};
}

}  // namespace

TEST_CASE("Nested containers travel through cereal", "[buffers]") {
  at_every_shape([](Comm& world) {
    send_serialized(world, nested_of(world.rank()), right_of(world), Tag{4});
    Status status;
    EXPECT(recv_serialized<Nested>(world, any_source, Tag{4}, &status) ==
           nested_of(left_of(world)));
    EXPECT_EQ(status.source, left_of(world));
    EXPECT(recv_serialized<Nested>(world, no_rank).empty());

    const int root = world.size() - 1;
    Nested value = nested_of(world.rank());
    std::vector<Nested> everyone;
    everyone.reserve(world.size());
    for (int rank = 0; rank < world.size(); ++rank) everyone.push_back(nested_of(rank));
    EXPECT(allgather_serialized(world, value) == everyone);
    if (!is_last(world)) everyone.clear();
    EXPECT(gather_serialized(world, value, root) == everyone);
    broadcast_serialized(world, value, root);
    EXPECT(value == nested_of(root));
  });
}

TEST_CASE("A serialised message of another size than its type is refused", "[buffers]") {
  at_every_shape([](Comm& world) {
    send_serialized(world, 1.0F, world.rank());
    EXPECT_THROWS(UsageError, recv_serialized<double>(world, world.rank()), "4 bytes from rank");
    send_serialized(world, 1.0, world.rank());
    EXPECT_THROWS(UsageError, recv_serialized<float>(world, world.rank()), "left over");
  });
}

}  // namespace weft::test
