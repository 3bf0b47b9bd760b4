#pragma once

// What the files that give instructions their meaning have in common.

#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include "tests/cuda_stand_in/ptx/gpu_thread.hpp"
#include "tests/cuda_stand_in/ptx/tokens.hpp"

namespace cuda_stand_in {

/// An opcode such as `mul.wide.s32`. An instruction is understood only if each of its modifiers has
/// been taken.
struct Opcode {
  explicit Opcode(Token word);

  /// Removes and returns the first of the choices that is among the modifiers, or else nothing.
  Token take_one_of(std::initializer_list<Token> choices);
  bool take(Token modifier) { return !take_one_of({modifier}).empty(); }

  Token name;
  /// Only `cvt` has two types. Otherwise both are the same.
  Token type, source_type;
  std::vector<Token> modifiers;
  /// How many operands there are, after vectors have been spread out.
  int operand_count = 0;
  /// The first operand is a vector, or a pair such as `%r1|%p1`.
  bool several_results = false;
};

// Each of these returns the instruction's step, or null if it does not know the opcode. It may fill
// in the instruction's other members.
Step integer_step(Opcode& opcode, Instruction& instruction);
Step floating_point_step(Opcode& opcode, Instruction& instruction);
Step conversion_step(Opcode& opcode, Instruction& instruction);
Step memory_step(Opcode& opcode, Instruction& instruction);
Step synchronization_step(Opcode& opcode, Instruction& instruction);

/// Takes a modifier such as `.rz`, and returns a step that runs `step` in that rounding mode.
Step rounded(Step step, Opcode& opcode, Instruction& instruction);

template <class... T>
struct Types {};
using Integers =
    Types<std::uint16_t, std::uint32_t, std::uint64_t, std::int16_t, std::int32_t, std::int64_t>;
using Floats = Types<float, double>;
using AnyType = Types<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int8_t,
                      std::int16_t, std::int32_t, std::int64_t, float, double>;

/// Whether PTX's name of a type means `T`. Plain bits count as unsigned.
bool is_type(Token type, char kind, std::size_t bytes);
template <class T>
bool is_type(Token type) {
  return is_type(type, std::is_floating_point_v<T> ? 'f' : (std::is_signed_v<T> ? 's' : 'u'),
                 sizeof(T));
}

/// `make(T{})` for the type of that name, or null if it is not in the list.
template <class... T, class Make>
Step for_type(Types<T...>, Token type, Make make) {
  Step step = nullptr;
  ((step = is_type<T>(type) ? make(T{}) : step), ...);
  return step;
}

/// The step that stores `F{}(sources...)` in the first operand, with the others read as
/// `Source...`.
template <class F, class... Source>
void compute(GpuThread& thread, const Instruction& instruction) {
  [&]<std::size_t... k>(std::index_sequence<k...>) {
    thread.set(instruction.operands[0], F{}(thread.get<Source>(instruction.operands[k + 1])...));
  }(std::index_sequence_for<Source...>{});
}

/// `compute` for a lambda that captures nothing.
template <class... Source, class F>
Step step_of(F) {
  return compute<F, Source...>;
}

/// `compute` for a generic lambda, whose sources all have the opcode's type.
template <int sources, class List, class F>
Step typed_step(List types, const Opcode& opcode, F) {
  return for_type(types, opcode.type, []<class T>(T) -> Step {
    if constexpr (sources == 1) return compute<F, T>;
    if constexpr (sources == 2) return compute<F, T, T>;
    if constexpr (sources == 3) return compute<F, T, T, T>;
  });
}

}  // namespace cuda_stand_in
