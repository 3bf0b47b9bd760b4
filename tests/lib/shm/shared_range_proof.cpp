// The steps of `WorkSharing::run_open` and `WorkSharing::run_for`, on the real range.

#include "lib/shm/shared_range.hpp"

#include <array>
#include <memory>
#include <utility>

#include "tests/model_checker/properties.hpp"

namespace weft::proof {
namespace {

enum class RangeSlip : std::uint8_t {
  none,
  opens_before_describing,
  reads_before_taking,
  leaves_before_running,
  returns_without_waiting,
  keeps_every_failure,
  leaves_before_keeping_its_failure,
};

enum class Throws : std::uint8_t { never, in_helpers, always };

/// An owner runs some kernels of one size in a row, so a helper may meet the same word twice.
struct HelpedKernels {
  using Chunk = detail::SharedRange::Chunk;

  int kernels;
  int size;
  std::array<int, 2> tries;  ///< How often each helper looks for a chunk.
  Throws throws = Throws::never;
  RangeSlip slip = RangeSlip::none;
  /// Odd kernels have the first. A helper may mix one kernel's word with another's limits.
  std::array<detail::SharedRange::Limits, 2> limits{{{0, 1}, {0, 1}}};
  int helped = 0;  ///< The chunks that helpers have run, in all executions.

  /// All but the range is plain memory.
  struct Site {
    detail::SharedRange range;
    int kernel = 0;
    int failure = 0;
    std::array<int, 7> last_kernel_at{};
  };

  void operator()() {
    const auto site = std::make_unique<Site>();
    in_parallel(
        {[&] { own(*site); }, [&] { help(*site, tries[0]); }, [&] { help(*site, tries[1]); }});
  }

  /// Returns whether the caller must keep its failure.
  bool run(Site& site, int kernel, Chunk chunk, bool fails) const {
    for (int i = chunk.begin; i < chunk.end; ++i) {
      require(i < size, "an index is outside the range");
      require(std::exchange(site.last_kernel_at.at(i), kernel) < kernel, "an index has run twice");
    }
    return fails && (site.range.cancel() || slip == RangeSlip::keeps_every_failure);
  }

  void own(Site& site) const {
    const bool fails = throws == Throws::always;
    for (int kernel = 1; kernel <= kernels; ++kernel) {
      const int helped_before = helped;
      if (slip != RangeSlip::opens_before_describing) site.kernel = kernel;
      detail::SharedRange::Front front(site.range, size, limits.at(1 - kernel % 2));
      if (slip == RangeSlip::opens_before_describing) site.kernel = kernel;
      do {
        require(!fails || front.chunk().begin == 0, "a chunk is taken after a failure");
        if (run(site, kernel, front.chunk(), fails)) site.failure = kernel;
      } while (front.take_next());
      if (slip != RangeSlip::returns_without_waiting)
        spin_until([&] { return site.range.is_finished(); });
      const bool has_failed = fails || (throws == Throws::in_helpers && helped > helped_before);
      require(std::exchange(site.failure, 0) == (has_failed ? kernel : 0), "a failure is lost");
      for (int i = 0; i < size; ++i)
        require(site.last_kernel_at.at(i) == kernel || has_failed, "an index has not run");
    }
  }

  void help(Site& site, int looks) {
    for (int look = 0; look < looks; ++look) {
      int kernel = slip == RangeSlip::reads_before_taking ? site.kernel : 0;
      const Chunk chunk = site.range.take_back();
      if (chunk.empty()) continue;
      ++helped;
      if (slip != RangeSlip::reads_before_taking) kernel = site.kernel;
      if (slip == RangeSlip::leaves_before_running) site.range.leave();
      const bool keeps = run(site, kernel, chunk, throws != Throws::never);
      if (slip == RangeSlip::leaves_before_keeping_its_failure) site.range.leave();
      if (keeps) site.failure = kernel;
      if (slip != RangeSlip::leaves_before_running &&
          slip != RangeSlip::leaves_before_keeping_its_failure)
        site.range.leave();
    }
  }
};

}  // namespace

TEST_CASE("Each index of a shared range runs once, and it needs each memory order", "[range]") {
  HelpedKernels in_a_row{.kernels = 2, .size = 3, .tries = {2, 0}};
  HelpedKernels two_helpers{.kernels = 1, .size = 3, .tries = {1, 1}};
  check_correct_and_minimal({std::ref(in_a_row), std::ref(two_helpers)});
  CHECK(in_a_row.helped > 0);
  CHECK(two_helpers.helped > 0);
}

TEST_CASE("Each index runs once in chunks of several sizes, with any kernel's limits", "[range]") {
  HelpedKernels program{.kernels = 2, .size = 7, .tries = {2, 0}, .limits = {{{1, 2}, {2, 3}}}};
  check_correct(std::ref(program));
  CHECK(program.helped > 0);
}

TEST_CASE("A cancelled range keeps one failure, and the next one starts afresh", "[range]") {
  for (const Throws throws : {Throws::always, Throws::in_helpers}) {
    check_correct(HelpedKernels{.kernels = 2, .size = 2, .tries = {2, 0}, .throws = throws});
    check_correct(HelpedKernels{.kernels = 1, .size = 3, .tries = {1, 1}, .throws = throws});
  }
}

TEST_CASE("A shared range fails when any of its steps is reordered", "[range]") {
  const auto fails = [](RangeSlip slip, Throws throws) {
    const HelpedKernels program{
        .kernels = 1, .size = 3, .tries = {1, 0}, .throws = throws, .slip = slip};
    return !explore(program).violation.empty();
  };
  CHECK(!fails(RangeSlip::none, Throws::never));
  CHECK(!fails(RangeSlip::none, Throws::always));
  CHECK(fails(RangeSlip::opens_before_describing, Throws::never));
  CHECK(fails(RangeSlip::reads_before_taking, Throws::never));
  CHECK(fails(RangeSlip::leaves_before_running, Throws::never));
  CHECK(fails(RangeSlip::returns_without_waiting, Throws::never));
  CHECK(fails(RangeSlip::keeps_every_failure, Throws::always));
  CHECK(fails(RangeSlip::leaves_before_keeping_its_failure, Throws::always));
}

}  // namespace weft::proof
