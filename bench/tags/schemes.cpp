#include "bench/tags/schemes.hpp"

#include <algorithm>
#include <array>

#include "bench/common/rounds.hpp"

namespace tags {
namespace {

/// Makes the compiler believe that `value` is read and changed, so each step is done on its own.
void conceal(int& value) { asm volatile("" : "+r"(value)); }

template <class Scheme>
bool round_trips(const Scheme& scheme, int tag_ub, int threads) {
  const int top = scheme.max_tag();
  bool right = true;
  for (const int tag : {0, std::min(1, top), std::max(0, top - 1), top}) {
    for (int source = 0; source < threads; ++source) {
      for (int destination = 0; destination < threads; ++destination) {
        const Envelope envelope{source, destination, tag};
        const int mpi_tag = scheme.encode(envelope);
        right &= mpi_tag >= 0 && mpi_tag <= tag_ub && scheme.decode(mpi_tag) == envelope;
      }
    }
  }
  return right;
}

template <class Step>
bench::TimedLoop loop_of(Step step) {
  return [step](std::int64_t iterations) {
    const bench::Stopwatch watch;
    for (std::int64_t i = 0; i < iterations; ++i) step();
    return watch.seconds();
  };
}

template <class Scheme>
SchemeReport examine(int tag_ub, int threads) {
  const Scheme scheme(tag_ub, threads);
  SchemeReport report{.name = Scheme::name, .max_tag = scheme.max_tag()};
  while (report.max_threads < weft::detail::max_threads &&
         Scheme(tag_ub, report.max_threads + 1).max_tag() >= 0) {
    ++report.max_threads;
  }
  if (report.max_tag < 0) return report;
  report.round_trips = round_trips(scheme, tag_ub, threads);

  const Envelope sample{threads - 1, threads / 2, report.max_tag};
  const auto conceal_all = [](Envelope& envelope) {
    conceal(envelope.source);
    conceal(envelope.destination);
    conceal(envelope.tag);
  };
  const std::array loops{loop_of([=] {
                           Envelope envelope = sample;
                           conceal_all(envelope);
                           int mpi_tag = scheme.encode(envelope);
                           conceal(mpi_tag);
                         }),
                         loop_of([=, encoded = scheme.encode(sample)] {
                           int mpi_tag = encoded;
                           conceal(mpi_tag);
                           Envelope envelope = scheme.decode(mpi_tag);
                           conceal_all(envelope);
                         })};
  const auto seconds = bench::alternate(loops, {.rounds = 40, .round_seconds = 1e-4});
  report.encode_seconds = bench::quartiles(seconds[0]).median;
  report.decode_seconds = bench::quartiles(seconds[1]).median;
  return report;
}

}  // namespace

std::vector<SchemeReport> compare_schemes(int tag_ub, int threads) {
  return {examine<ArithmeticScheme>(tag_ub, threads), examine<FixedFieldScheme>(tag_ub, threads),
          examine<WeftScheme>(tag_ub, threads)};
}

}  // namespace tags
