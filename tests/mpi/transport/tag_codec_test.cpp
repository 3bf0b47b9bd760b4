#include "mpi/transport/tag_codec.hpp"

#include <cstdint>
#include <limits>

#include "tests/support/catch.hpp"

namespace {

using weft::detail::Label;
using weft::detail::TagCodec;
using weft::detail::ThreadIndex;

constexpr int largest_int = std::numeric_limits<int>::max();

Label bare_label(int source, int destination, int tag) {
  return {false, ThreadIndex{source}, ThreadIndex{destination}, tag};
}

}  // namespace

TEST_CASE("the fields of a tag are where the manual says") {
  const TagCodec codec(largest_int, 4);
  CHECK(codec.encode(bare_label(1, 3, 42)) == 0b101010'01'11'1);
  CHECK(codec.thread_bits() == 2);
  CHECK(codec.user_tag_bits() == 26);
  CHECK(codec.encode(Label{}) == 0);
  CHECK(codec.decode(0) == Label{});
}

TEST_CASE("the largest bare tag uses all the room under the bound") {
  CHECK(TagCodec(largest_int, 1).max_bare_tag() == (1 << 30) - 1);
  CHECK(TagCodec(largest_int, 4096).max_bare_tag() == 63);
  CHECK(TagCodec((1 << 19) - 1, 64).max_bare_tag() == 63);
  CHECK(TagCodec(100'000, 4).max_bare_tag() == 3124);
  CHECK(TagCodec(32767, 128).max_bare_tag() == 0);
  CHECK(TagCodec(32767, 129).max_bare_tag() == -1);
  CHECK(TagCodec(32767, 129).user_tag_bits() == 0);
}

TEST_CASE("bare labels come back whole and stay within the bound") {
  const int bound = GENERATE(32767, 100'000, (1 << 19) - 1, (1 << 23) - 1, 1 << 23, largest_int);
  const int threads = GENERATE(1, 2, 3, 64, 65, 128, 4096);
  CAPTURE(bound, threads);
  const TagCodec codec(bound, threads);
  const int top = codec.max_bare_tag();
  const int last = threads - 1;

  // One tag more would not fit between the two highest threads.
  const std::int64_t field = std::int64_t{1} << codec.thread_bits();
  CHECK((((top + 1) * field + last) * field + last) * 2 + 1 > bound);
  if (top < 0) return;

  for (const int tag : {0, top / 2, top}) {
    for (const int source : {0, last / 2, last}) {
      for (const int destination : {0, last / 2, last}) {
        const Label label = bare_label(source, destination, tag);
        const int mpi_tag = codec.encode(label);
        REQUIRE(mpi_tag > TagCodec::framed_tag);
        REQUIRE(mpi_tag <= bound);
        REQUIRE(codec.decode(mpi_tag) == label);
        if (tag == top) continue;
        Label collective = label;
        collective.collective = true;
        REQUIRE(codec.encode(collective) <= bound);
        REQUIRE(codec.decode(codec.encode(collective)) == collective);
      }
    }
  }
}
