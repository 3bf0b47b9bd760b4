#include "lib/collectives/shortcut.hpp"

#include "lib/api/misuse.hpp"
#include "lib/collectives/algorithms.hpp"

namespace weft::detail {
namespace {

[[gnu::noinline]] void wait_for_note(Communicator& communicator, const Call& call, int member) {
  const Crew& crew = communicator.by_process();
  communicator.rank().wait_until(
      call, [&] { return crew.has_posted(member); },
      [&](Needs& needs) { needs.add_partner(communicator, member); });
}

}  // namespace

bool allreduce_at_once(Communicator& communicator, const CollectiveCall& described,
                       const Call& call) {
  Rank& rank = communicator.rank();
  Crew& crew = communicator.by_process();
  const Buffer& input = described.input;
  std::byte* const output = described.output.data;
  const int members = crew.size();
  const std::int64_t bytes = input.bytes;
  if (members != communicator.size() || members > posted::most_members_that_all_read ||
      members == 1 || !communicator.allows_shortcuts(false) || !communicator.queued().empty() ||
      !crew.has_room_next()) {
    return false;
  }
  if (described.kind != CollectiveKind::barrier &&
      (described.kind != CollectiveKind::allreduce || bytes > max_short_bytes ||
       described.output.bytes != bytes ||
       (input.data != output && overlap(bytes_at(input.data, bytes), bytes_at(output, bytes))))) {
    return false;
  }

  const std::uint16_t signature = signature_of(described);
  crew.next_step();
  copy_short(crew.draft(bytes), input.data, bytes);
  crew.post(Note::Form::data, signature, bytes);
  rank.processes().flush();

  const Reduction& reduction = described.reduction;
  const std::int64_t count = how_many(bytes, input.element_bytes);
  const std::byte* left = nullptr;
  for (int member = 0; member < members; ++member) {
    const bool may_spin = !rank.crowded() && !rank.is_busy();
    if (!crew.has_posted(member) && !(may_spin && crew.posts_soon(member)))
      wait_for_note(communicator, call, member);
    const Note& note = crew.note(member);
    if (note.signature != signature || note.form != Note::Form::data || note.bytes != bytes) {
      fail_disagreeing(communicator, call, member, signature_parts);
    }
    if (member > 0 && bytes > 0) {
      try {
        reduction.combine(reduction.state, output, left, note.payload.data(), count);
      } catch (...) {
        rank.fail_with_current_exception();
      }
    }
    left = member > 0 ? output : note.payload.data();
  }
  crew.finish_step();
  rank.progress_if_busy();
  return true;
}

}  // namespace weft::detail
