// The steps of `ThreadLinks::fetch`, `ThreadLinks::handle_control` and `abandon`, on real parts.

#include "lib/shm/shared_copy.hpp"

#include <memory>

#include "tests/lib/shm/ring_messages.hpp"

namespace weft::proof {
namespace {

enum class CopySlip : std::uint8_t {
  none,
  replaces_before_copying,
  reuses_before_replacing,
  done_before_complete,
  asks_before_planning,
};

struct LongSend {
  std::size_t bytes;
  bool abandons;
  bool sender_is_lower = true;
  CopySlip slip = CopySlip::none;
  int replaced = 0;  ///< Executions in which the sender won the race.
  int shared = 0;    ///< And those in which both copied.

  static constexpr int rts = 1;
  static constexpr int help = 2;
  static constexpr int done = 3;
  static constexpr int content = 10;
  static constexpr int garbage = 20;

  using Block = std::unique_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays)
  [[nodiscard]] Block block() const { return Block(new std::byte[bytes]); }

  struct Between {
    std::unique_ptr<detail::Ring> forth = std::make_unique<detail::Ring>(near_wrap);
    std::unique_ptr<detail::Ring> back = std::make_unique<detail::Ring>(near_wrap);
    detail::SharedCopy* copy = nullptr;
  };

  void operator()() {
    const auto between = std::make_unique<Between>();
    in_parallel({[&] { send(*between); }, [&] { receive(*between); }});
  }

  void send(Between& between) {
    const Block source = block();
    write_pattern(source.get(), bytes, content);
    const auto copy = std::make_unique<detail::SharedCopy>(source.get());
    between.copy = copy.get();
    push_message(*between.forth, rts);

    Block own;
    if (abandons && !copy->claimed()) {
      own = block();
      const auto fill = [&] { detail::copy_host(own.get(), source.get(), std::int64_t(bytes)); };
      if (slip != CopySlip::replaces_before_copying) fill();
      if (slip == CopySlip::reuses_before_replacing) write_pattern(source.get(), bytes, garbage);
      if (copy->replace_source(source.get(), own.get())) {
        if (slip == CopySlip::replaces_before_copying) fill();
        write_pattern(source.get(), bytes, garbage);
        ++replaced;
      } else {
        own.reset();
      }
    }
    while (await_message(*between.back) == help) copy->help(sender_is_lower);
  }

  void receive(Between& between) {
    const Block room = block();
    await_message(*between.forth);
    detail::SharedCopy& copy = *between.copy;
    const std::byte* source = copy.claim();
    if (slip == CopySlip::asks_before_planning) push_message(*between.back, help);
    copy.plan(room.get(), source, std::int64_t(bytes));
    if (slip != CopySlip::asks_before_planning) push_message(*between.back, help);

    const std::int64_t mine = copy.copy_chunks(!sender_is_lower);
    if (slip == CopySlip::done_before_complete) push_message(*between.back, done);
    spin_until([&] { return copy.complete(mine); });
    if (slip != CopySlip::done_before_complete) push_message(*between.back, done);
    require_pattern(room.get(), bytes, content);
    // Chunks are at most half of the message and a line.
    if (mine == 1) ++shared;
  }
};

}  // namespace

TEST_CASE("A shared copy arrives whole whoever wins, and needs each memory order", "[copy]") {
  LongSend abandoned{.bytes = 200, .abandons = true};
  LongSend reversed{.bytes = 200, .abandons = true, .sender_is_lower = false};
  check_correct(std::ref(reversed));
  CHECK(reversed.replaced > 0);
  CHECK(reversed.shared > 0);
  // The rings' own orders for giving space back are not needed by so few messages.
  check_correct_and_minimal({std::ref(abandoned)}, "Ring");
}

TEST_CASE("A copy of three chunks arrives whole", "[copy]") {
  check_correct(LongSend{.bytes = 270'000, .abandons = false});
}

TEST_CASE("A shared copy fails when any of its steps is reordered", "[copy]") {
  for (const CopySlip slip : {CopySlip::replaces_before_copying, CopySlip::reuses_before_replacing,
                              CopySlip::done_before_complete, CopySlip::asks_before_planning}) {
    INFO("slip " << static_cast<int>(slip));
    CHECK(!explore(LongSend{.bytes = 200, .abandons = true, .slip = slip}).violation.empty());
  }
}

}  // namespace weft::proof
