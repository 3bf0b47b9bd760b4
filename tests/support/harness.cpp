#include "tests/support/harness.hpp"

#include <array>
#include <span>
#include <utility>

namespace weft::test {
namespace {

constexpr Tag notice_tag{30'001};

}  // namespace

void in_pairs(const Comm& world, const PairRole& sender, const PairRole& receiver) {
  if (world.size() == 1) return;
  const int last = world.size() - 1;
  const std::array<std::pair<int, int>, 3> pairs{{{0, 1}, {last, 0}, {last - 1, last}}};
  for (const auto& [from, to] : pairs) {
    const Context context("from " + std::to_string(from) + " to " + std::to_string(to));
    if (world.rank() == from) sender(to);
    if (world.rank() == to) receiver(from);
    world.barrier();
  }
}

void notify(const Comm& comm, int peer) { comm.send(std::span<int>(), peer, notice_tag); }

void await_notice(const Comm& comm, int peer) { comm.recv(std::span<int>(), peer, notice_tag); }

void expect_pending(Request& request, CallSite site) {
  bool complete = false;
  for (int i = 0; i < 20 && !complete; ++i) complete = request.test();
  expect(!complete, "a pending request", site);
}

void report(const std::string& failures, const std::string& job) {
  INFO(job << ", WEFT_TEST_SEED=" << base_seed() << '\n' << failures);
  const bool every_rank_passed = failures.empty();
  REQUIRE(every_rank_passed);
}

}  // namespace weft::test
