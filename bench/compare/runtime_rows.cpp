// What the host back end adds to a plain loop.

#include <algorithm>

#include <weft/parallel_for.hpp>
#include <weft/parallel_reduce.hpp>
#include <weft/runner.hpp>

#include "bench/compare/row.hpp"

namespace bench {
namespace {

struct Vectors {
  double* a;
  const double* b;
  const double* c;
  std::int64_t count;
};

// None is inlined, so that the compiler cannot merge one call with the next.

[[gnu::noinline]] void plain_triad(weft::RunQueue& /*queue*/, Vectors v, double factor) {
  for (std::int64_t i = 0; i < v.count; ++i) v.a[i] = v.b[i] + factor * v.c[i];
}

[[gnu::noinline]] void weft_triad(weft::RunQueue& queue, Vectors v, double factor) {
  weft::parallel_for(
      queue, v.count, WEFT_LAMBDA(std::int64_t i) { v.a[i] = v.b[i] + factor * v.c[i]; });
}

[[gnu::noinline]] void plain_dot(weft::RunQueue& /*queue*/, Vectors v, double factor) {
  double sum = 0;
  for (std::int64_t i = 0; i < v.count; ++i) sum += v.b[i] * v.c[i];
  v.a[0] = factor + sum;
}

[[gnu::noinline]] void weft_dot(weft::RunQueue& queue, Vectors v, double factor) {
  v.a[0] = factor +
           weft::parallel_reduce(
               queue, v.count, weft::sum, WEFT_LAMBDA(std::int64_t i) { return v.b[i] * v.c[i]; });
}

using Kernel = void (*)(weft::RunQueue&, Vectors, double);
/// Checks `a`, given that b[i] is i and c[i] is 1.
using Check = bool (*)(Data a, double factor);

bool is_triad(Data a, double factor) { return is_ramp(a, factor); }

bool is_dot(Data a, double factor) {
  const auto count = static_cast<double>(a.size());
  return a[0] == factor + count * (count - 1) / 2;
}

class KernelLoop {
 public:
  KernelLoop(Participant& participant, std::int64_t count, Kernel kernel, Check check)
      : queue_(participant.world->runner().make_queue()),
        inputs_(participant.input.first(2 * count)),
        a_(participant.output.first(count)),
        kernel_(kernel),
        check_(check) {
    write_ramp(inputs_.first(count), 0);
    std::ranges::fill(inputs_.last(count), 1.0);
  }

  double operator()(std::int64_t iterations) {
    const Vectors vectors{a_.data(), inputs_.data(), &inputs_[a_.size()], std::ssize(a_)};
    const Stopwatch watch;
    for (std::int64_t i = 0; i < iterations; ++i) kernel_(queue_, vectors, ++factor_);
    queue_.wait();
    const double seconds = watch.seconds();
    expect_right_data(check_(a_, factor_));
    return seconds;
  }

 private:
  weft::RunQueue queue_;
  Data inputs_;
  Data a_;
  Kernel kernel_;
  Check check_;
  double factor_ = 0;
};

void add_kernel_rows(Catalogue& catalogue, const char* name, Kernel on_weft, Kernel plain,
                     Check check) {
  for (const std::int64_t bytes : catalogue.sizes({64 * kib, 16 * mib})) {
    const auto contender = [=](const char* label, Kernel kernel) {
      return Contender{label, Players::conductor, [=](Participant& participant) {
                         return make_loop<KernelLoop>(participant, bytes / 8, kernel, check);
                       }};
    };
    catalogue.rows.push_back(
        {.group = "runtime",
         .benchmark = name,
         .bytes = bytes,
         .target = target_if(bytes >= 64 * kib, {1 / 1.05}),
         .contenders = {contender("Weft", on_weft), contender("plain loop", plain)}});
  }
}

}  // namespace

void add_runtime_rows(Catalogue& catalogue) {
  add_kernel_rows(catalogue, "triad", weft_triad, plain_triad, is_triad);
  add_kernel_rows(catalogue, "dot", weft_dot, plain_dot, is_dot);
}

}  // namespace bench
