// Barriers, and what the lanes of a warp do together. A thread offers a value and stops. Once all
// have arrived, the grid runs the instruction's `inner` step for each.

#include <algorithm>
#include <functional>

#include "tests/cuda_stand_in/ptx/kernel_error.hpp"
#include "tests/cuda_stand_in/ptx/opcode.hpp"

namespace cuda_stand_in {
namespace {

using Lanes = std::uint32_t;

void do_nothing(GpuThread&, const Instruction&) {}

/// The last operand names the lanes, and `detail` is its place.
template <class T, int offered>
void join_warp(GpuThread& thread, const Instruction& instruction) {
  thread.members = thread.get<Lanes>(instruction.operands[instruction.detail]);
  if ((thread.members >> thread.lane() & 1) == 0) {
    throw KernelError("a lane is missing from its own member mask");
  }
  thread.offered = thread.get<T>(instruction.operands[offered]);
  thread.meeting = &instruction;
  thread.state = GpuThread::State::at_warp;
}

/// The members that have arrived, and whose offer passes the test.
template <class Test>
Lanes lanes_where(const GpuThread& thread, Test test) {
  Lanes found = 0;
  for (const GpuThread& other : thread.company) {
    if (other.state != GpuThread::State::exited && test(other.offered)) found |= 1U << other.lane();
  }
  return found & thread.members;
}

enum class Shuffle : std::uint8_t { up, down, butterfly, index };

/// The operands are the result, whether it came from another lane, the value, the lane or distance,
/// and the bounds of a segment.
template <Shuffle mode>
void shuffle(GpuThread& thread, const Instruction& instruction) {
  const auto lane = static_cast<int>(thread.lane());
  const int b = thread.get<int>(instruction.operands[3]) & 31;
  const int c = thread.get<int>(instruction.operands[4]);
  const int segment = c >> 8 & 31;
  const int bound = (lane & segment) | (c & 31 & ~segment);
  int source = (lane & segment) | (b & ~segment);
  if (mode == Shuffle::up) source = lane - b;
  if (mode == Shuffle::down) source = lane + b;
  if (mode == Shuffle::butterfly) source = lane ^ b;
  const bool in_range = mode == Shuffle::up ? source >= bound : source <= bound;
  if (!in_range) source = lane;

  // The value of a lane that takes no part is undefined.
  const bool present = (thread.members >> source & 1) != 0 && source < std::ssize(thread.company) &&
                       thread.company[source].state != GpuThread::State::exited;
  thread.set(instruction.operands[0], present ? thread.company[source].offered : ~Lanes{0});
  thread.set(instruction.operands[1], in_range);
}

Step shuffle_step(Opcode& opcode, Instruction& instruction) {
  if (!opcode.several_results) {
    std::shift_right(instruction.operands.begin() + 1, instruction.operands.end(), 1);
    instruction.operands[1] = {slot::sink};
    ++instruction.detail;
  }
  if (opcode.take("up")) instruction.inner = shuffle<Shuffle::up>;
  if (opcode.take("down")) instruction.inner = shuffle<Shuffle::down>;
  if (opcode.take("bfly")) instruction.inner = shuffle<Shuffle::butterfly>;
  if (opcode.take("idx")) instruction.inner = shuffle<Shuffle::index>;
  return join_warp<Lanes, 2>;
}

/// `Decide` takes the lanes that vote for, and those that vote against.
template <class Decide>
void vote(GpuThread& thread, const Instruction& instruction) {
  thread.set(instruction.operands[0], Decide{}(lanes_where(thread, std::identity{}),
                                               lanes_where(thread, std::logical_not<>{})));
}

Step vote_step(Opcode& opcode, Instruction& instruction) {
  const auto decide = [&]<class Decide>(Decide) { instruction.inner = vote<Decide>; };
  if (opcode.take("ballot")) decide([](Lanes yes, Lanes) { return yes; });
  if (opcode.take("any")) decide([](Lanes yes, Lanes) { return yes != 0; });
  if (opcode.take("all")) decide([](Lanes, Lanes no) { return no == 0; });
  if (opcode.take("uni")) decide([](Lanes yes, Lanes no) { return yes == 0 || no == 0; });
  return join_warp<bool, 1>;
}

void match_any(GpuThread& thread, const Instruction& instruction) {
  const auto same = [&](std::uint64_t value) { return value == thread.offered; };
  thread.set(instruction.operands[0], lanes_where(thread, same));
}

/// Offers of 32 bits have been extended, so they add and compare as 64.
template <class Fold>
void reduce_warp(GpuThread& thread, const Instruction& instruction) {
  auto total = static_cast<std::int64_t>(thread.offered);
  for (const GpuThread& other : thread.company) {
    if (&other == &thread || other.state == GpuThread::State::exited) continue;
    if ((thread.members >> other.lane() & 1) != 0)
      total = Fold{}(total, static_cast<std::int64_t>(other.offered));
  }
  thread.set(instruction.operands[0], total);
}

Step reduce_step(Opcode& opcode, Instruction& instruction) {
  const auto fold = [&]<class Fold>(Fold) { instruction.inner = reduce_warp<Fold>; };
  if (opcode.take("add")) fold(std::plus<>{});
  if (opcode.take("and")) fold(std::bit_and<>{});
  if (opcode.take("or")) fold(std::bit_or<>{});
  if (opcode.take("xor")) fold(std::bit_xor<>{});
  if (opcode.take("min")) fold([](auto a, auto b) { return std::min(a, b); });
  if (opcode.take("max")) fold([](auto a, auto b) { return std::max(a, b); });
  if (opcode.type == "f32") return nullptr;
  return opcode.type == "s32" ? join_warp<std::int32_t, 1> : join_warp<std::uint32_t, 1>;
}

Step warp_step(Opcode& opcode, Instruction& instruction) {
  if (!opcode.take("sync")) return nullptr;
  instruction.detail = opcode.operand_count - 1;
  if (opcode.name == "shfl") return shuffle_step(opcode, instruction);
  if (opcode.name == "vote") return vote_step(opcode, instruction);
  if (opcode.name == "redux") return reduce_step(opcode, instruction);
  if (opcode.name == "match" && opcode.take("any")) {
    instruction.inner = match_any;
    return opcode.type == "b64" ? join_warp<std::uint64_t, 1> : join_warp<Lanes, 1>;
  }
  instruction.inner = do_nothing;
  return opcode.name == "bar" ? join_warp<Lanes, 0> : nullptr;
}

void join_block(GpuThread& thread, const Instruction& instruction) {
  thread.offered = thread.get<bool>(instruction.operands[2]) ? 1 : 0;
  thread.meeting = &instruction;
  thread.state = GpuThread::State::at_barrier;
}

/// `Decide` takes how many threads offer true, and how many false.
template <class Decide>
void count_block(GpuThread& thread, const Instruction& instruction) {
  std::array<int, 2> votes{};
  for (const GpuThread& other : thread.company) {
    if (other.state != GpuThread::State::exited) ++votes[other.offered];
  }
  thread.set(instruction.operands[0], Decide{}(votes[1], votes[0]));
}

/// Only barriers of the whole block.
Step barrier_step(Opcode& opcode, Instruction& instruction) {
  opcode.take("cta");
  opcode.take("aligned");
  if (opcode.take("sync")) {
    instruction.inner = do_nothing;
    return opcode.operand_count == 1 ? join_block : nullptr;
  }
  const auto decide = [&]<class Decide>(Decide) { instruction.inner = count_block<Decide>; };
  if (opcode.take("popc")) decide([](int yes, int) { return yes; });
  if (opcode.take("or")) decide([](int yes, int) { return yes > 0; });
  if (opcode.take("and")) decide([](int, int no) { return no == 0; });
  return opcode.take("red") && opcode.operand_count == 3 ? join_block : nullptr;
}

}  // namespace

Step synchronization_step(Opcode& opcode, Instruction& instruction) {
  const Token name = opcode.name;
  // One thread runs at a time, and each kernel ends before the next of its stream starts.
  if (name == "membar" || name == "fence" || name == "prefetch" || name == "griddepcontrol") {
    opcode.modifiers.clear();
    return do_nothing;
  }
  if (name == "nanosleep") return [](GpuThread& thread, const Instruction&) { thread.note_poll(); };
  if (name == "activemask") {
    // Lanes never run in step here.
    return [](GpuThread& thread, const Instruction& own) {
      thread.set(own.operands[0], 1U << thread.lane());
    };
  }
  Step step = nullptr;
  if ((name == "bar" && !opcode.take("warp")) || name == "barrier") {
    step = barrier_step(opcode, instruction);
  } else if (name == "bar" || name == "shfl" || name == "vote" || name == "redux" ||
             name == "match") {
    step = warp_step(opcode, instruction);
  }
  return instruction.inner != nullptr ? step : nullptr;
}

}  // namespace cuda_stand_in
