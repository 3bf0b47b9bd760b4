// Loads, stores and atomics. One thread runs at a time, so every order and scope holds by itself.

#include <algorithm>
#include <cstring>
#include <functional>

#include "tests/cuda_stand_in/ptx/address_space.hpp"
#include "tests/cuda_stand_in/ptx/kernel_error.hpp"
#include "tests/cuda_stand_in/ptx/opcode.hpp"

namespace cuda_stand_in {
namespace {

/// An instruction's `detail` is the length of its vector, plus these.
enum AccessDetail : std::uint8_t { length_mask = 15, in_shared = 16, in_global = 32, polling = 64 };

std::byte* target_of(GpuThread& thread, const Instruction& instruction, int operand,
                     std::size_t bytes) {
  auto address = thread.get<std::uint64_t>(instruction.operands[operand]);
  if ((instruction.detail & in_shared) != 0) {
    address = base_of(Window::shared) + static_cast<std::uint32_t>(address);
  } else if ((instruction.detail & in_global) != 0 && address >= base_of(Window::shared) &&
             address < base_of(Window::module)) {
    throw KernelError("a global access has an address in shared or local memory");
  }
  if ((instruction.detail & polling) != 0) thread.note_poll();
  return thread.memory->access(address, bytes);
}

template <class T>
void load(GpuThread& thread, const Instruction& instruction) {
  const int length = instruction.detail & length_mask;
  const std::byte* const from = target_of(thread, instruction, length, length * sizeof(T));
  for (int k = 0; k < length; ++k) {
    T value;
    std::memcpy(&value, from + k * sizeof(T), sizeof(T));
    thread.set(instruction.operands[k], value);
  }
}

template <class T>
void store(GpuThread& thread, const Instruction& instruction) {
  const int length = instruction.detail & length_mask;
  std::byte* const to = target_of(thread, instruction, 0, length * sizeof(T));
  for (int k = 0; k < length; ++k) {
    const T value = thread.get<T>(instruction.operands[k + 1]);
    std::memcpy(to + k * sizeof(T), &value, sizeof(T));
  }
}

/// `Update` takes the old value and both sources.
template <class T, class Update>
void update(GpuThread& thread, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  std::byte* const target = target_of(thread, instruction, 1, sizeof(T));
  T old;
  std::memcpy(&old, target, sizeof(T));
  const auto fresh =
      static_cast<T>(Update{}(old, thread.get<T>(operands[2]), thread.get<T>(operands[3])));
  std::memcpy(target, &fresh, sizeof(T));
  thread.set(operands[0], old);
}

template <class T>
Step atomic_step(Opcode& opcode) {
  const auto step = []<class Update>(Update) -> Step { return update<T, Update>; };
  if constexpr (std::is_floating_point_v<T>) {
    return opcode.take("add") ? step([](T old, T a, T) { return old + a; }) : nullptr;
  } else {
    using Word = std::make_unsigned_t<T>;
    if (opcode.take("add")) return step([](Word old, Word a, T) { return old + a; });
    if (opcode.take("min")) return step([](T old, T a, T) { return std::min(old, a); });
    if (opcode.take("max")) return step([](T old, T a, T) { return std::max(old, a); });
    if (opcode.take("and")) return step([](T old, T a, T) { return old & a; });
    if (opcode.take("or")) return step([](T old, T a, T) { return old | a; });
    if (opcode.take("xor")) return step([](T old, T a, T) { return old ^ a; });
    if (opcode.take("exch")) return step([](T, T a, T) { return a; });
    if (opcode.take("cas")) return step([](T old, T a, T b) { return old == a ? b : old; });
    if (opcode.take("inc")) return step([](T old, T a, T) { return old >= a ? 0 : old + 1; });
    if (opcode.take("dec"))
      return step([](T old, T a, T) { return old == 0 || old > a ? a : old - 1; });
    return nullptr;
  }
}

/// Takes the modifiers that all accesses share.
int take_access_detail(Opcode& opcode) {
  const Token vector = opcode.take_one_of({"v2", "v4", "v8"});
  int detail = vector.empty() ? 1 : vector[1] - '0';
  const Token space = opcode.take_one_of({"shared", "shared::cta", "global", "local", "param",
                                          "param::func", "param::entry", "const"});
  if (space.starts_with("shared")) detail |= in_shared;
  if (space == "global") detail |= in_global;

  const Token order = opcode.take_one_of({"volatile", "relaxed", "acquire", "release", "acq_rel"});
  const Token cache = opcode.take_one_of({"ca", "cg", "cs", "cv", "lu", "wb", "wt"});
  const bool sees_others = !order.empty() || cache == "cg" || cache == "cv";
  if (opcode.name == "atom" || (opcode.name == "ld" && sees_others)) detail |= polling;

  opcode.take_one_of({"cta", "gpu", "sys"});
  opcode.take("nc");
  opcode.take("weak");
  std::erase_if(opcode.modifiers,
                [](Token hint) { return hint.starts_with("L1::") || hint.starts_with("L2::"); });
  return detail;
}

}  // namespace

Step memory_step(Opcode& opcode, Instruction& instruction) {
  const Token name = opcode.name;
  if (name != "ld" && name != "ldu" && name != "st" && name != "atom" && name != "red")
    return nullptr;
  instruction.detail = take_access_detail(opcode);
  if (name == "red") {
    std::shift_right(instruction.operands.begin(), instruction.operands.end(), 1);
    instruction.operands[0] = {slot::sink};
  }
  if (name == "atom" || name == "red") {
    if ((instruction.detail & length_mask) != 1) return nullptr;
    using Atomics = Types<std::uint16_t, std::uint32_t, std::uint64_t, std::int32_t, std::int64_t,
                          float, double>;
    return for_type(Atomics{}, opcode.type, [&]<class T>(T) { return atomic_step<T>(opcode); });
  }
  return for_type(AnyType{}, opcode.type,
                  [&]<class T>(T) -> Step { return name == "st" ? store<T> : load<T>; });
}

}  // namespace cuda_stand_in
