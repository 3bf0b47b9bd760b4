#pragma once

#include <array>
#include <cstdint>

#include <weft/array.hpp>
#include <weft/runner.hpp>

#include "tests/jobs/device/suite_kernels.hpp"
#include "tests/support/harness.hpp"

namespace weft::test {

/// Sizes in words: one for each way that a device message can travel.
inline constexpr std::array<std::int64_t, 3> device_sizes{1, 700, 20'001};

/// `at_every_shape` on the back end named by `WEFT_TEST_BACKEND`, or else on `emulated`. If that is
/// a plug-in without a device, the program says why and exits as skipped.
void on_devices(const Body& body);

/// What `kernels::fill` writes.
Words filled_words(std::int64_t count, std::uint64_t id);

/// A rank's queue, and checks that run in it.
class Workspace {
 public:
  explicit Workspace(const Comm& comm, CallSite site = CallSite::here());
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  /// Waits for the queue, and reports what `expect_filled_later` found.
  ~Workspace();

  Array<Word> array(std::int64_t count, Memory memory = Memory::device) {
    return {queue, count, memory};
  }

  /// Waits for the queue.
  Words read(View<const Word> words);
  /// Waits for the queue.
  void expect_filled(View<const Word> words, std::uint64_t id, CallSite site = CallSite::here());
  /// Checks in queue order, so that the rank can run ahead of its device.
  void expect_filled_later(View<const Word> words, std::uint64_t id);

  RunQueue queue;

 private:
  Array<std::int64_t> wrong_words_;
  CallSite site_;
};

}  // namespace weft::test
