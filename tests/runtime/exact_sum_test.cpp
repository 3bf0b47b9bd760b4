#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include <weft/exact_sum.hpp>

#include "tests/support/catch.hpp"

namespace {

using Limits = std::numeric_limits<double>;

double exact(const std::vector<double>& terms) {
  weft::ExactSum total;
  for (const double term : terms) total += term;
  return total.value();
}

double random_double(std::mt19937_64& engine, std::uint64_t exponent) {
  return std::bit_cast<double>((engine() & 0x800fffffffffffff) | exponent << 52);
}

}  // namespace

TEST_CASE("an exact sum of two terms is the hardware's sum") {
  std::mt19937_64 engine(1);
  int differences = 0;
  for (std::uint64_t exponent = 0; exponent < 2047; ++exponent) {
    for (const std::uint64_t gap : {0, 1, 2, 31, 52, 53, 54}) {
      const double a = random_double(engine, exponent);
      const double b = random_double(engine, exponent - std::min(gap, exponent));
      if (exact({a, b}) != a + b) ++differences;
    }
  }
  CHECK(differences == 0);
}

TEST_CASE("an exact sum rounds once, and ties to even") {
  const double half = std::ldexp(1, -53);
  CHECK(exact({1, half}) == 1);
  CHECK(exact({1 + 2 * half, half}) == 1 + 4 * half);
  CHECK(exact({1, half, Limits::denorm_min()}) == 1 + 2 * half);
  CHECK(exact({-1, -half, -Limits::denorm_min()}) == -1 - 2 * half);
  CHECK(exact({1 + 2 * half, half, -Limits::denorm_min()}) == 1 + 2 * half);
  CHECK(exact({2 - 2 * half, half}) == 2);
  CHECK(exact({1e308, 1e-308, -1e308}) == 1e-308);
  CHECK_FALSE(std::signbit(exact({-1, 1})));
}

TEST_CASE("an exact sum survives cancellation in any order and grouping") {
  std::mt19937_64 engine(2);
  std::vector<double> terms = {0.1};
  for (int i = 0; i < 1000; ++i) {
    terms.push_back(random_double(engine, engine() % 2047));
    terms.push_back(-terms.back());
  }
  for (const std::size_t parts : {1, 2, 7, 500}) {
    std::shuffle(terms.begin(), terms.end(), engine);
    std::vector<weft::ExactSum> partials(parts);
    for (std::size_t i = 0; i < terms.size(); ++i) partials[i % parts] += terms[i];
    weft::ExactSum total;
    for (const weft::ExactSum& partial : partials) total = total + partial;
    CHECK(total.value() == 0.1);
  }
}

TEST_CASE("an exact sum carries before a digit overflows") {
  const double full = std::nextafter(1.0, 0.0);
  for (const double term : {full, -full}) {
    weft::ExactSum total(term);
    for (int i = 0; i < 70; ++i) total += total;
    CHECK(total.value() == std::ldexp(term, 70));
  }
}

TEST_CASE("an exact sum treats infinities and NaN as a plain sum does") {
  const double infinity = Limits::infinity();
  CHECK(exact({infinity, -1e308, infinity}) == infinity);
  CHECK(exact({1, -infinity}) == -infinity);
  CHECK(std::isnan(exact({infinity, -infinity})));
  CHECK(std::isnan(exact({1, Limits::quiet_NaN()})));
  CHECK(std::isnan((weft::ExactSum(infinity) + weft::ExactSum(-infinity)).value()));
  CHECK(exact({Limits::max(), Limits::max()}) == infinity);
  CHECK(exact(std::vector<double>(20'000, -Limits::max())) == -infinity);
  CHECK(exact({Limits::max(), Limits::max(), -Limits::max()}) == Limits::max());
}
