// The steps of the collectives within a process, on a real shared segment.

#include <array>
#include <cstring>
#include <memory>

#include "lib/shm/segment_member.hpp"
#include "lib/team/process.hpp"
#include "tests/proofs/properties.hpp"
#include "tests/support/network.hpp"

namespace weft::proof {
namespace {

using detail::LocalGroup;
using detail::SlotRing;
using detail::Slot;

enum class Slip : std::uint8_t {
  none,
  posts_before_writing,
  writes_before_room,
  finishes_before_reading,
  leaves_before_meeting,
  hears_from_only_some,
};

/// A process whose ranks never run, and whose steps wrap where the shared segment is first full.
class IdleProcess {
 public:
  explicit IdleProcess(int threads) : shape_(std::array{threads}, {0}), network_(shape_, 1, {}) {
    detail::TeamSetup setup{
        {}, shape_, {}, std::vector<detail::Binding>(threads), true, network_.connect(0)};
    setup.settings.counter_start = 0 - SlotRing::depth - 1;
    process_ = std::make_unique<detail::Process>(std::move(setup));
  }
  [[nodiscard]] const detail::Process& get() const { return *process_; }

 private:
  detail::Shape shape_;
  test::Network network_;
  std::unique_ptr<detail::Process> process_;
};

class Meeting {
 public:
  Meeting(const IdleProcess& idle, Slip slip)
      : membership_(detail::Membership::everyone(idle.get(), detail::Context::world)), slip_(slip) {
    for (int rank = 0; rank < membership_->size(); ++rank) {
      groups_.push_back(
          std::make_unique<LocalGroup>(idle.get(), *membership_, membership_->by_process(), rank));
    }
  }

  [[nodiscard]] LocalGroup& local(int member) const { return *groups_[member]; }

  void publish(int member, const void* data, std::int64_t bytes) const {
    LocalGroup& mine = group(member);
    const auto write = [&] { detail::copy_host(mine.draft(bytes), data, bytes); };
    mine.next_step();
    if (slip_ == Slip::writes_before_room) write();
    spin_until([&] { return mine.has_room(); });
    if (slip_ != Slip::posts_before_writing) write();
    mine.publish(Slot::Form::data, 0, bytes);
    if (slip_ == Slip::posts_before_writing) write();
  }

  [[nodiscard]] const Slot& await(int member, int other) const {
    spin_until([&] { return group(member).has_published(other); });
    if (slip_ == Slip::finishes_before_reading) group(member).finish_step();
    return group(member).slot(other);
  }

 private:
  std::shared_ptr<detail::Membership> membership_;
  std::vector<std::unique_ptr<LocalGroup>> groups_;
  Slip slip_;
};

/// The root has almost filled its slot ring, and goes on past that while the others start to read.
Program broadcasts(const IdleProcess& idle, int bytes, Slip slip = Slip::none,
                   bool reads_ahead = false) {
  return [&idle, bytes, slip, reads_ahead] {
    constexpr int ahead = SlotRing::depth;
    const Meeting meeting(idle, slip);
    const auto read = [&](int member) {
      for (int step = 0; step < 2 && member < idle.get().threads(); ++step) {
        meeting.group(member).next_step();
        if (reads_ahead) meeting.group(member).read_ahead(0);
        const Slot& slot = meeting.await(member, 0);
        require_pattern(slot.data(), slot.bytes, step);
        meeting.group(member).finish_step();
      }
    };
    for (int step = 0; step < ahead; ++step) meeting.publish(0, pattern(step), bytes);
    in_parallel(
        {[&] { meeting.publish(0, pattern(ahead), bytes); }, [&] { read(1); }, [&] { read(2); }});
  };
}

/// Each member exposes a buffer, reads the others', and meets them before it frees its own.
Program exposures(const IdleProcess& idle, Slip slip = Slip::none) {
  return [&idle, slip] {
    using Buffer = std::array<std::byte, 8>;
    const int members = idle.get().threads();
    const Meeting meeting(idle, slip);
    const auto take_part = [&](int me) {
      if (me >= members) return;
      auto buffer = std::make_unique<Buffer>();
      const std::byte* address = buffer->data();
      write_pattern(buffer->data(), sizeof(Buffer), me);
      meeting.publish(me, static_cast<const void*>(&address), sizeof(address));
      for (int other = 0; other < members; ++other) {
        if (other == me) continue;
        require_pattern(detail::read_unaligned<const std::byte*>(meeting.await(me, other).data()),
                        sizeof(Buffer), other);
      }
      meeting.publish(me, nullptr, 0);
      if (slip == Slip::leaves_before_meeting) buffer.reset();
      for (int other = 0; other < members; ++other) {
        if (other != me) static_cast<void>(meeting.await(me, other));
      }
    };
    in_parallel({[&] { take_part(0); }, [&] { take_part(1); }, [&] { take_part(2); }});
  };
}

/// A chain, as from a leaf of the tree to its top and back. Member 2 has filled its slot ring, and hears
/// from member 1, which is still reading that, only through member 0. Then it reuses a slot.
Program relays(const IdleProcess& three, Slip slip = Slip::none) {
  return [&three, slip] {
    constexpr int ahead = SlotRing::depth - 1;
    const Meeting meeting(three, slip);
    for (int step = 0; step < ahead; ++step) {
      meeting.publish(2, pattern(step), 8);
      meeting.group(0).next_step();
    }
    const auto far = [&] {
      meeting.group(1).next_step();
      require_pattern(meeting.await(1, 2).data(), 8, 0);
      for (int step = 1; step < ahead; ++step) meeting.group(1).next_step();
      meeting.publish(1, nullptr, 0);
    };
    const auto relay = [&] {
      LocalGroup& local = meeting.group(0);
      local.next_step();
      if (slip != Slip::hears_from_only_some) static_cast<void>(meeting.await(0, 1));
      local.publish_quietly(Slot::Form::signal, 0, 0);
    };
    const auto reuse = [&] {
      meeting.group(2).next_step();
      static_cast<void>(meeting.await(2, 0));
      meeting.group(2).heard_from_all();
      meeting.publish(2, pattern(ahead), 8);
    };
    in_parallel({far, relay, reuse});
  };
}

/// Member 0 goes through two collectives on the host without waiting. Or it has device memory, and
/// then meets member 1 before its second. Member 1 must tell which, however late it looks.
Program declarations(const IdleProcess& two, bool on_device) {
  return [&two, on_device] {
    constexpr std::uint8_t device = detail::adapts | detail::some_device;
    const Meeting meeting(two, Slip::none);
    const auto lead = [&] {
      meeting.group(0).declare(on_device ? device : 0);
      meeting.publish(0, nullptr, 0);
      if (on_device) static_cast<void>(meeting.await(0, 1));
      meeting.group(0).declare(on_device ? 0 : device);
    };
    const auto adapt = [&] {
      LocalGroup& local = meeting.group(1);
      local.declare(device);
      spin_until([&] { return local.declared_by(0).has_value(); });
      require(local.declared_by(0) == (on_device ? device : 0), "the members choose alike");
      meeting.publish(1, nullptr, 0);
    };
    in_parallel({lead, adapt});
  };
}

}  // namespace

TEST_CASE("A member that has heard from all through another may reuse its slots", "[board]") {
  const IdleProcess three(3);
  check_correct(relays(three));
  CHECK(!explore(relays(three, Slip::hears_from_only_some)).violation.empty());
}

TEST_CASE("A declaration of memory is never taken for another collective's", "[board]") {
  const IdleProcess two(2);
  for (const bool on_device : {false, true}) check_correct(declarations(two, on_device));
}

TEST_CASE("A shared segment keeps each slot until all have read it, and needs each memory order",
          "[board]") {
  const IdleProcess two(2);
  const IdleProcess three(3);
  check_correct_and_minimal({exposures(two), broadcasts(two, 8), broadcasts(two, 100),
                             broadcasts(three, 8), exposures(three)});
}

TEST_CASE("Reading ahead touches no slot that is being written", "[board]") {
  const IdleProcess two(2);
  for (const int bytes : {8, 100}) check_correct(broadcasts(two, bytes, Slip::none, true));
}

TEST_CASE("A shared segment fails when any of its steps is reordered", "[board]") {
  const IdleProcess two(2);
  for (const Program& program :
       {exposures(two, Slip::posts_before_writing), exposures(two, Slip::leaves_before_meeting),
        broadcasts(two, 8, Slip::writes_before_room),
        broadcasts(two, 100, Slip::finishes_before_reading)}) {
    CHECK(!explore(program).violation.empty());
  }
}

}  // namespace weft::proof
