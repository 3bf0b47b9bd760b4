// Runs the conformance suite as a rank whose sibling always waits, and so helps with its kernels.

#include <atomic>

#include <thread>
#include <vector>

#include <weft/parallel_for.hpp>

#include "lib/team/process.hpp"
#include "tests/runtime/conformance/fixture.hpp"
#include "tests/support/network.hpp"

namespace conformance {
namespace {

class WaitingSibling {
 public:
  WaitingSibling() = default;
  WaitingSibling(const WaitingSibling&) = delete;
  WaitingSibling& operator=(const WaitingSibling&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): ending the program is the right answer.
  ~WaitingSibling() { own_.world().barrier(); }

 private:
  weft::Team launch() {
    weft::detail::Settings settings;
    settings.threads = 2;
    settings.adapts_to_contention = false;
    return weft::detail::launch_team({settings, shape_, {}, {{}, {}}, false, network_.connect(0)});
  }

  weft::detail::Shape shape_{std::vector{2}, {0}};
  weft::test::Network network_{shape_, 1, {}};
  weft::Team team_ = launch();
  weft::Attachment own_ = team_.attach(0);
  std::jthread sibling_{[this] { team_.attach(1).world().barrier(); }};
};

[[maybe_unused]] const bool is_installed = [] {
  before_each_runner = [] { static const WaitingSibling sibling; };
  return true;
}();

}  // namespace

TEST_CASE_METHOD(Fixture, "The sibling of this suite runs chunks of its kernels") {
  std::atomic<bool> helped{false};
  const std::thread::id owner = std::this_thread::get_id();
  weft::parallel_for(queue, 1000, [&](Index i) {
    if (std::this_thread::get_id() != owner) helped = true;
    while (i == 0 && !helped) std::this_thread::yield();
  });
  CHECK(helped);
}

}  // namespace conformance
