#include "runtime/interface/layouts.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include <weft/array.hpp>
#include <weft/error.hpp>
#include <weft/runner.hpp>

#include "tests/support/catch.hpp"

namespace weft::detail {
namespace {

/// A layout, and the offset of each of its bytes, worked out without it.
struct Expanded {
  Layout layout;
  std::vector<std::int64_t> offsets;
};

class LayoutMaker {
 public:
  explicit LayoutMaker(unsigned seed) : random_(seed) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }

  /// With `apart`, no byte appears twice.
  Expanded make(int depth, bool lists, bool apart) {
    if (depth == 0) return make_run(between(0, 9) == 0 ? between(1, 300) : between(1, 9));
    if (lists && between(0, 2) == 0) return make_list(depth, apart);
    const Expanded inner = make(depth - 1, lists, apart);
    const std::int64_t count = between(1, depth > 4 ? 2 : 4);
    const std::int64_t stride =
        (apart ? span_of(inner) + between(0, 2) : between(0, 40)) * (between(0, 3) == 0 ? -1 : 1);
    Expanded result{store_.repeat(inner.layout, count, stride), {}};
    for (std::int64_t i = 0; i < count; ++i) add_shifted(result, inner, i * stride);
    return result;
  }

 private:
  static std::int64_t span_of(const Expanded& some) {
    return std::ranges::max(some.offsets) - std::ranges::min(some.offsets) + 1;
  }
  static void add_shifted(Expanded& whole, const Expanded& part, std::int64_t shift) {
    for (const std::int64_t offset : part.offsets) whole.offsets.push_back(offset + shift);
  }

  Expanded make_run(std::int64_t bytes) {
    Expanded run{Layout::run(bytes, between(-5, 5)), std::vector<std::int64_t>(bytes)};
    std::iota(run.offsets.begin(), run.offsets.end(), run.layout.offset_bytes);
    return run;
  }

  Expanded make_list(int depth, bool apart) {
    std::vector<Expanded> parts(between(1, 4));
    for (Expanded& part : parts) part = make(static_cast<int>(between(0, depth - 1)), true, apart);
    Expanded result{{}, {}};
    std::int64_t low = 0;
    std::int64_t high = 0;
    for (const Expanded& part : parts) {
      const bool below = between(0, 2) == 0;
      const std::int64_t room = span_of(part) + between(0, 1);
      const std::int64_t shift =
          (below ? low -= room : (high += room) - room) - std::ranges::min(part.offsets);
      store_.append({}, 7);
      store_.append(part.layout, shift);
      add_shifted(result, part, shift);
    }
    result.layout = store_.finish_list();
    return result;
  }

  std::mt19937 random_;
  LayoutStore store_;
};

/// Just the memory that a layout spans, so that a sanitizer sees any step outside.
struct Backing {
  Backing(const Expanded& placed, unsigned char first_value)
      : low(std::ranges::min(placed.offsets)),
        bytes(std::ranges::max(placed.offsets) - low + 1),
        start(&bytes[placed.layout.offset_bytes - low], &placed.layout) {
    for (unsigned char& byte : bytes) byte = first_value = first_value * 5 + 1;
  }

  std::int64_t low;
  std::vector<unsigned char> bytes;
  LayoutPosition start;
};

TEST_CASE("any layout is copied to any other, from any byte to any byte") {
  for (unsigned seed = 0; seed < 400; ++seed) {
    INFO("seed " << seed);
    LayoutMaker maker(seed);
    const auto depth = [&] { return static_cast<int>(maker.between(0, seed % 40 == 0 ? 12 : 4)); };
    const Expanded to = maker.make(depth(), true, true);
    const Expanded from = maker.make(depth(), true, seed % 2 == 0);
    REQUIRE(to.layout.bytes == std::ssize(to.offsets));
    REQUIRE(to.layout.offset_bytes == to.offsets[0]);

    Backing target(to, 1);
    const Backing source(from, 2);
    const std::int64_t bytes = maker.between(1, std::min(to.layout.bytes, from.layout.bytes));
    const std::int64_t to_skip = maker.between(0, to.layout.bytes - bytes);
    const std::int64_t from_skip = maker.between(0, from.layout.bytes - bytes);
    std::vector<unsigned char> expected = target.bytes;
    for (std::int64_t i = 0; i < bytes; ++i) {
      expected[to.offsets[to_skip + i] - target.low] =
          source.bytes[from.offsets[from_skip + i] - source.low];
    }
    copy_on_host(target.start.after(to_skip), source.start.after(from_skip), bytes);
    REQUIRE((target.bytes == expected));

    std::vector<unsigned char> packed(from.offsets.size());
    copy_on_host(packed.data(), source.start, from.layout.bytes);
    REQUIRE(std::ranges::equal(packed, from.offsets, {}, {}, [&](std::int64_t offset) {
      return source.bytes[offset - source.low];
    }));
  }
}

TEST_CASE("overlaps of layouts are found exactly") {
  std::array<int, 2> answers{};
  const std::array<char, 256> memory{};
  for (unsigned seed = 0; seed < 1500; ++seed) {
    INFO("seed " << seed);
    LayoutMaker maker(seed);
    const Expanded a = maker.make(static_cast<int>(maker.between(0, 3)), false, false);
    const Expanded b = maker.make(static_cast<int>(maker.between(0, 3)), false, false);
    const std::set<std::int64_t> in_a(a.offsets.begin(), a.offsets.end());
    REQUIRE(overlaps_itself(a.layout) == (in_a.size() < a.offsets.size()));

    const std::int64_t shift = maker.between(-60, 60);
    const bool shared = std::ranges::any_of(
        b.offsets, [&](std::int64_t offset) { return in_a.contains(offset + shift); });
    REQUIRE(layouts_overlap(&memory[128 + a.offsets[0]], a.layout,
                            &memory[128 + shift + b.offsets[0]], b.layout) == shared);
    ++answers[shared ? 1 : 0];
  }
  CHECK(std::ranges::min(answers) > 300);
}

TEST_CASE("a queue copies between any layouts, in any memory") {
  RunQueue queue = Runner("emulated").make_queue();
  constexpr std::array kinds{Memory::device, Memory::pinned, Memory::host};
  for (unsigned seed = 0; seed < 108; ++seed) {
    INFO("seed " << seed);
    LayoutMaker maker(seed);
    const int shapes = static_cast<int>(seed / 9 % 3);  // One side, or neither, is a run.
    const Expanded to = maker.make(shapes == 0 ? 0 : 3, seed % 2 == 0, true);
    const Expanded from = maker.make(shapes == 1 ? 0 : 3, seed % 4 < 2, true);
    Backing expected(to, 1);
    const Backing source(from, 2);
    Array<unsigned char> to_array(queue, std::ssize(expected.bytes), kinds[seed % 3]);
    Array<unsigned char> from_array(queue, std::ssize(source.bytes), kinds[seed / 3 % 3]);
    queue.copy(expected.bytes, to_array);
    queue.copy(source.bytes, from_array);

    const std::int64_t bytes = maker.between(1, std::min(to.layout.bytes, from.layout.bytes));
    const std::int64_t to_skip = to.layout.bytes - bytes;
    const std::int64_t from_skip = from.layout.bytes - bytes;
    const auto place = [](Array<unsigned char>& array, const Backing& backing, std::int64_t skip) {
      const Layout* layout = backing.start.layout;
      return LayoutPosition(array.data() + (layout->offset_bytes - backing.low),
                            layout->is_run() ? nullptr : layout, skip);
    };
    copy_layouts(queue, place(to_array, expected, to_skip), place(from_array, source, from_skip),
                 bytes);
    const std::vector<unsigned char> found = to_array.to_vector();
    copy_on_host(expected.start.after(to_skip), source.start.after(from_skip), bytes);
    REQUIRE((found == expected.bytes));
  }
}

TEST_CASE("a layout stays as small as its description") {
  LayoutStore store;
  CHECK(repeated(Layout::run(8), 1'000'000, 8) == Layout::run(8'000'000));
  CHECK(repeated(repeated(Layout::run(8), 1000, 16), 1000, 16'000).loop_count == 1);
  store.append(Layout::run(4), 16);
  store.append(Layout::run(4), 20);
  CHECK(store.finish_list() == Layout::run(8, 16));

  Layout deep = Layout::run(1);
  for (std::int64_t stride = 3; stride < 1'000'000'000; stride *= 3) {
    deep = store.repeat(deep, 2, stride);
    CHECK(deep.loop_count < Layout::max_loops);
  }
  CHECK(deep.bytes == 1 << 18);
}

TEST_CASE("a view's axes are taken in the order of their strides") {
  std::array<Axis, 3> dense{{{3, 4}, {4, 1}, {5, 12}}};
  CHECK(layout_of_axes(dense.data(), 3, 8) == Layout::run(480));
  std::array<Axis, 3> face{{{3, -100}, {1, INT64_MAX}, {5, 2}}};
  CHECK(layout_of_axes(face.data(), 3, 8) == repeated(repeated(Layout::run(8), 5, 16), 3, -800));

  for (Axis bad : {Axis{-1, 1}, Axis{2, INT64_MAX}, Axis{INT64_MAX, 2}, Axis{2, INT64_MIN}})
    CHECK_THROWS_AS(layout_of_axes(&bad, 1, 8), UsageError);
}

}  // namespace
}  // namespace weft::detail
