// The steps of the collectives within a process, on a real shared segment.

#include <array>
#include <cstring>
#include <memory>

#include <vector>
#include "lib/shm/segment_member.hpp"
#include "tests/model_checker/properties.hpp"

namespace weft::proof {
namespace {

using detail::SegmentMember;
using detail::Slot;
using detail::SlotRing;

enum class Slip : std::uint8_t {
  none,
  publishes_before_writing,
  writes_before_room,
  finishes_before_reading,
  leaves_before_meeting,
  hears_from_only_some,
};

class Meeting {
 public:
  /// The steps wrap where a slot ring is first full.
  Meeting(int members, Slip slip)
      : segment_(detail::make_shared_segment(members, first_step)), slip_(slip) {
    for (int who = 0; who < members; ++who)
      members_.push_back(std::make_unique<SegmentMember>(segment_, who, first_step));
  }

  [[nodiscard]] SegmentMember& member(int who) const { return *members_[who]; }

  void publish(int who, const void* data, std::int64_t bytes) const {
    SegmentMember& mine = member(who);
    const auto write = [&] { detail::copy_host(mine.draft(bytes), data, bytes); };
    mine.next_step();
    if (slip_ == Slip::writes_before_room) write();
    spin_until([&] { return mine.has_room(); });
    if (slip_ != Slip::publishes_before_writing) write();
    mine.publish_quietly(Slot::Form::data, 0, bytes);
    if (slip_ == Slip::publishes_before_writing) write();
  }

  [[nodiscard]] const Slot& await(int who, int other) const {
    spin_until([&] { return member(who).has_published(other); });
    if (slip_ == Slip::finishes_before_reading) member(who).finish_step();
    return member(who).slot(other);
  }

 private:
  static constexpr std::uint64_t first_step = 0 - SlotRing::depth - 1;

  detail::SharedSegment segment_;
  std::vector<std::unique_ptr<SegmentMember>> members_;
  Slip slip_;
};

/// The root has almost filled its slot ring, and goes on past that while the others start to read.
Program broadcasts(int members, int bytes, Slip slip = Slip::none, bool reads_ahead = false) {
  return [members, bytes, slip, reads_ahead] {
    constexpr int ahead = SlotRing::depth;
    const Meeting meeting(members, slip);
    const auto read = [&](int who) {
      for (int step = 0; step < 2 && who < members; ++step) {
        meeting.member(who).next_step();
        if (reads_ahead) meeting.member(who).read_ahead(0);
        const Slot& slot = meeting.await(who, 0);
        require_pattern(slot.data(), slot.bytes, step);
        meeting.member(who).finish_step();
      }
    };
    for (int step = 0; step < ahead; ++step) meeting.publish(0, pattern(step), bytes);
    in_parallel(
        {[&] { meeting.publish(0, pattern(ahead), bytes); }, [&] { read(1); }, [&] { read(2); }});
  };
}

/// The root takes the lines of its next slots and its next page at every step, while its reader
/// lags by nearly a whole slot ring. Only every `period`th step has a page.
Program lines_owned_ahead(int period) {
  return [period] {
    constexpr int ahead = SlotRing::depth - 1;
    constexpr int steps_in_parallel = 3;
    const Meeting meeting(2, Slip::none);
    const auto publish = [&](int step) {
      meeting.publish(0, pattern(step), step % period == 0 ? 100 : 8);
    };
    for (int step = 0; step < ahead; ++step) publish(step);
    const auto lead = [&] {
      for (int step = 0; step < steps_in_parallel; ++step) publish(ahead + step);
    };
    const auto read = [&] {
      for (int step = 0; step < steps_in_parallel; ++step) {
        meeting.member(1).next_step();
        const Slot& slot = meeting.await(1, 0);
        require_pattern(slot.data(), slot.bytes, step);
      }
    };
    in_parallel({lead, read});
  };
}

/// Each member exposes a buffer, reads the others', and meets them before it frees its own.
Program exposures(int members, Slip slip = Slip::none) {
  return [members, slip] {
    using Buffer = std::array<std::byte, 8>;
    const Meeting meeting(members, slip);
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

/// A chain, as from a leaf of the tree to its top and back. Member 2 has filled its slot ring, and
/// hears from member 1, which is still reading that, only through member 0. Then it reuses a slot.
Program relays(Slip slip = Slip::none) {
  return [slip] {
    constexpr int ahead = SlotRing::depth - 1;
    const Meeting meeting(3, slip);
    for (int step = 0; step < ahead; ++step) {
      meeting.publish(2, pattern(step), 8);
      meeting.member(0).next_step();
    }
    const auto far = [&] {
      meeting.member(1).next_step();
      require_pattern(meeting.await(1, 2).data(), 8, 0);
      for (int step = 1; step < ahead; ++step) meeting.member(1).next_step();
      meeting.publish(1, nullptr, 0);
    };
    const auto relay = [&] {
      SegmentMember& me = meeting.member(0);
      me.next_step();
      if (slip != Slip::hears_from_only_some) static_cast<void>(meeting.await(0, 1));
      me.publish_quietly(Slot::Form::signal, 0, 0);
    };
    const auto reuse = [&] {
      meeting.member(2).next_step();
      static_cast<void>(meeting.await(2, 0));
      meeting.member(2).heard_from_all();
      meeting.publish(2, pattern(ahead), 8);
    };
    in_parallel({far, relay, reuse});
  };
}

/// Member 0 goes through two collectives on the host without waiting. Or it has device memory, and
/// then meets member 1 before its second. Member 1 must tell which, however late it looks.
Program declarations(bool on_device) {
  return [on_device] {
    constexpr std::uint8_t device = detail::adapts | detail::some_device;
    const Meeting meeting(2, Slip::none);
    const auto lead = [&] {
      meeting.member(0).declare(on_device ? device : 0);
      meeting.publish(0, nullptr, 0);
      if (on_device) static_cast<void>(meeting.await(0, 1));
      meeting.member(0).declare(on_device ? 0 : device);
    };
    const auto adapt = [&] {
      SegmentMember& me = meeting.member(1);
      me.declare(device);
      spin_until([&] { return me.declared_by(0).has_value(); });
      require(me.declared_by(0) == (on_device ? device : 0), "the members choose alike");
      meeting.publish(1, nullptr, 0);
    };
    in_parallel({lead, adapt});
  };
}

}  // namespace

TEST_CASE("A member that has heard from all through another may reuse its slots", "[segment]") {
  check_correct(relays());
  CHECK(!explore(relays(Slip::hears_from_only_some)).violation.empty());
}

TEST_CASE("A declaration of memory is never taken for another collective's", "[segment]") {
  for (const bool on_device : {false, true}) check_correct(declarations(on_device));
}

TEST_CASE("A shared segment keeps each slot until all have read it, and needs each memory order",
          "[segment]") {
  check_correct_and_minimal(
      {exposures(2), broadcasts(2, 8), broadcasts(2, 100), broadcasts(3, 8), exposures(3)});
}

TEST_CASE("Reading ahead touches no slot that is being written", "[segment]") {
  for (const int bytes : {8, 100}) check_correct(broadcasts(2, bytes, Slip::none, true));
}

TEST_CASE("Owning lines ahead touches nothing that is still to be read", "[segment]") {
  for (const int period : {1, 2}) check_correct(lines_owned_ahead(period));
}

TEST_CASE("A shared segment fails when any of its steps is reordered", "[segment]") {
  for (const Program& program :
       {exposures(2, Slip::publishes_before_writing), exposures(2, Slip::leaves_before_meeting),
        broadcasts(2, 8, Slip::writes_before_room),
        broadcasts(2, 100, Slip::finishes_before_reading)}) {
    CHECK(!explore(program).violation.empty());
  }
}

}  // namespace weft::proof
