#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <memory>
#include <vector>

#include <weft/exact_sum.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

/// Small, so that floating results are exact whatever the bracketing.
int small_operand(int rank, int index) { return static_cast<int>(mix(rank, index) % 7) - 3; }

/// Compares `op` with `plain` over a length that leaves a tail after any vector width.
template <class T, class Op>
void check_operator(const Comm& comm, Op op, T (*plain)(T, T), const char* name) {
  constexpr int length = 67;
  const Context context(name + (" on " + std::to_string(sizeof(T)) + " bytes"));
  std::array<T, length> values{};
  std::array<T, length> expected{};
  for (int i = 0; i < length; ++i) {
    values[i] = static_cast<T>(small_operand(comm.rank(), i));
    expected[i] = static_cast<T>(small_operand(0, i));
    for (int rank = 1; rank < comm.size(); ++rank) {
      expected[i] = plain(expected[i], static_cast<T>(small_operand(rank, i)));
    }
  }
  comm.allreduce(values, values, op);
  EXPECT(values == expected);
}

template <class T>
void check_arithmetic(const Comm& comm) {
  check_operator<T>(comm, sum, [](T a, T b) { return static_cast<T>(a + b); }, "sum");
  check_operator<T>(comm, prod, [](T a, T b) { return static_cast<T>(a * b); }, "prod");
}

template <class T>
void check_ordered(const Comm& comm) {
  check_arithmetic<T>(comm);
  check_operator<T>(comm, min, [](T a, T b) { return std::min(a, b); }, "min");
  check_operator<T>(comm, max, [](T a, T b) { return std::max(a, b); }, "max");
}

template <class T>
void check_integer(const Comm& comm) {
  check_ordered<T>(comm);
  check_operator<T>(comm, bit_and, [](T a, T b) { return static_cast<T>(a & b); }, "bit_and");
  check_operator<T>(comm, bit_or, [](T a, T b) { return static_cast<T>(a | b); }, "bit_or");
  check_operator<T>(comm, bit_xor, [](T a, T b) { return static_cast<T>(a ^ b); }, "bit_xor");
  check_operator<T>(comm, logical_and, [](T a, T b) { return T{a != 0 && b != 0}; }, "logical_and");
  check_operator<T>(comm, logical_or, [](T a, T b) { return T{a != 0 || b != 0}; }, "logical_or");
}

/// Terms of very different sizes and both signs, whose sum depends on the bracketing.
double awkward_term(int rank, int index) {
  const Word bits = mix(rank, index);
  return std::ldexp(static_cast<double>(bits >> 11) - 0x1p52, static_cast<int>(bits % 8) * 9);
}

/// Element i has its NaN, or its one zero of another sign, at rank i modulo the size.
template <class T>
void check_special_values(const Comm& comm, int length) {
  const Context context(std::to_string(length) + " of " + std::to_string(sizeof(T)) + " bytes");
  const auto reduces_to_odd_one = [&](auto op, T odd, T others) {
    std::vector<T> values(length, others);
    for (int i = comm.rank(); i < length; i += comm.size()) values[i] = odd;
    comm.allreduce(values, values, op);
    return std::ranges::all_of(values, [&](T x) {
      return std::isnan(odd) ? std::isnan(x) : x == odd && std::signbit(x) == std::signbit(odd);
    });
  };
  const T nan = std::numeric_limits<T>::quiet_NaN();
  EXPECT(reduces_to_odd_one(min, nan, -1));
  EXPECT(reduces_to_odd_one(max, -nan, 1));
  EXPECT(reduces_to_odd_one(min, -T{0}, T{0}));
  EXPECT(reduces_to_odd_one(max, T{0}, -T{0}));
}

struct alignas(256) OverAligned {
  int terms = 1;
  int misaligned = 0;
};

int count_misaligned(const OverAligned& value) {
  // Without `volatile`, the compiler would take the type's word for it.
  const volatile auto address = reinterpret_cast<std::uintptr_t>(&value);
  return value.misaligned + (address % alignof(OverAligned) != 0 ? 1 : 0);
}

}  // namespace

TEST_CASE("Built-in operators reduce every kind of number", "[collectives]") {
  at_every_shape([](Comm& world) {
    check_integer<std::int8_t>(world);
    check_integer<std::uint32_t>(world);
    check_integer<long long>(world);
    check_ordered<std::int16_t>(world);
    check_ordered<float>(world);
    check_ordered<long double>(world);
    check_arithmetic<std::complex<double>>(world);
    EXPECT_EQ(world.allreduce(!is_last(world), logical_and), false);
    EXPECT_EQ(world.allreduce(is_last(world), logical_or), true);
  });
}

TEST_CASE("The value forms reduce in rank order, from the identity", "[collectives]") {
  at_every_shape([](Comm& world) {
    const int rank = world.rank();
    EXPECT_EQ(world.allreduce(rank + 1, sum), world.size() * (world.size() + 1) / 2);
    EXPECT_EQ(world.scan(rank + 1, sum), (rank + 1) * (rank + 2) / 2);
    EXPECT_EQ(world.exscan(rank + 1, sum), rank * (rank + 1) / 2);
    EXPECT_EQ(world.exscan(2, prod), 1 << rank);
    EXPECT_EQ(world.exscan(5.0, min), rank == 0 ? std::numeric_limits<double>::infinity() : 5.0);
    EXPECT_EQ(world.exscan(6, bit_and), rank == 0 ? -1 : 6);

    const auto first = [](int left, int /*right*/) { return left; };
    const auto last = [](int /*left*/, int right) { return right; };
    EXPECT_EQ(world.allreduce(rank, first), 0);
    EXPECT_EQ(world.allreduce(rank, last), world.size() - 1);
    EXPECT_EQ(world.exscan(rank, with_identity(last, -1)), rank - 1);
  });
}

TEST_CASE("A nonblocking reduction keeps its own copy of the callable", "[collectives]") {
  at_every_shape([](Comm& world) {
    const int one = 1;
    int total = 0;
    Request request = world.iallreduce(
        one, total, [extra = std::make_shared<int>(10)](int a, int b) { return a + b + *extra; });
    request.wait();
    EXPECT_EQ(total, 11 * world.size() - 10);
  });
}

TEST_CASE("Elements of an odd size, or longer than a chunk, are reduced whole", "[collectives]") {
  using Odd = std::array<std::uint8_t, 3>;
  using Long = std::array<int, 1500>;
  const auto add = [](auto left, const auto& right) {
    for (std::size_t i = 0; i < left.size(); ++i) left[i] += right[i];
    return left;
  };
  at_every_shape([&](Comm& world) {
    const auto n = static_cast<std::uint8_t>(world.size());
    std::vector<Odd> odd(5001, {1, 2, 3});
    world.allreduce(odd, odd, add);
    EXPECT_EQ(std::ranges::count(odd, Odd{n, std::uint8_t(2 * n), std::uint8_t(3 * n)}), 5001);

    std::vector<Long> wide(3);
    wide.back().back() = 1;
    world.scan(wide, wide, add);
    EXPECT_EQ(wide.back().back(), world.rank() + 1);
  });
}

TEST_CASE("min_loc and max_loc find each rank, and ties go to the lower index", "[collectives]") {
  at_every_shape([](Comm& world) {
    const int rank = world.rank();
    for (int best = 0; best < world.size(); ++best) {
      const double value = rank == best ? -1.5 : rank;
      EXPECT_EQ(world.allreduce(Located{value, rank}, min_loc), Located{-1.5, best});
      EXPECT_EQ(world.allreduce(Located{-value, rank}, max_loc), Located{1.5, best});
    }
    const int lowest = 100 - (world.size() - 1);
    EXPECT_EQ(world.allreduce(Located{7, 100 - rank}, min_loc), Located{7, lowest});
    EXPECT_EQ(world.allreduce(Located{7, 100 - rank}, max_loc), Located{7, lowest});
  });
}

TEST_CASE("min and max keep a NaN from any rank, and put -0 below +0", "[collectives]") {
  at_every_shape([](Comm& world) {
    check_special_values<double>(world, 1);
    check_special_values<double>(world, 5003);
    check_special_values<float>(world, 67);
    check_special_values<long double>(world, 67);

    const int rank = world.rank();
    for (int first = 0; first < world.size(); ++first) {
      const double nan = std::copysign(NAN, rank % 2 - 0.5);
      const Located mine{rank < first ? rank : nan, rank};
      for (const auto found : {world.allreduce(mine, min_loc), world.allreduce(mine, max_loc)}) {
        EXPECT(std::isnan(found.value));
        EXPECT_EQ(found.index, first);
      }
      EXPECT_EQ(std::isnan(world.scan(rank == first ? nan : 1.0, max)), rank >= first);
    }
  });
}

TEST_CASE("An operator gets an over-aligned type aligned", "[collectives]") {
  const auto add = [](const OverAligned& left, const OverAligned& right) {
    return OverAligned{left.terms + right.terms, count_misaligned(left) + count_misaligned(right)};
  };
  at_every_shape([&](Comm& world) {
    for (const int length : {1, 300}) {
      std::vector<OverAligned> values(length);
      world.allreduce(values, values, add);
      world.iscan(values, values, add).wait();
      EXPECT_EQ(values.back().terms, world.size() * (world.rank() + 1));
      EXPECT(std::ranges::all_of(values, [](const auto& x) { return count_misaligned(x) == 0; }));
    }
  });
}

TEST_CASE("An ill-conditioned sum has the same bits on every rank, each time", "[collectives]") {
  at_every_shape([](Comm& world) {
    for (const int length : {1, 7, 300, 20'000}) {
      std::vector<double> terms(length);
      for (int i = 0; i < length; ++i) terms[i] = awkward_term(world.rank(), i);
      std::vector<double> first(length);
      world.allreduce(terms, first, sum);
      world.broadcast(first, world.size() - 1);
      for (int repeat = 0; repeat < 4; ++repeat) {
        std::vector<double> again(length);
        if (repeat % 2 == 0) {
          world.allreduce(terms, again, sum);
        } else {
          world.iallreduce(terms, again, sum).wait();
        }
        EXPECT(again == first);
      }
    }
  });
}

TEST_CASE("An exact sum has the same bits at every shape", "[collectives]") {
  at_every_shape([](Comm& world) {
    // Every term but the first meets its negative, which another rank may hold.
    ExactSum mine(world.rank() == 0 ? 0.1 : 0.0);
    for (int i = world.rank(); i < 1000; i += world.size()) {
      mine += i % 2 == 0 ? awkward_term(0, i) : -awkward_term(0, i - 1);
    }
    EXPECT_EQ(world.allreduce(mine, sum).value(), 0.1);
  });
}

}  // namespace weft::test
