// Moves, selections, comparisons, and conversions between types and between kinds of address.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "tests/cuda_stand_in/ptx/opcode.hpp"

namespace cuda_stand_in {
namespace {

using Bits = std::uint64_t;

/// `mov.b64 whole, {low, high}` and its reverse. `detail` is the number of parts.
template <int whole_bits>
void pack(GpuThread& thread, const Instruction& instruction) {
  const int part_bits = whole_bits / instruction.detail;
  Bits whole = 0;
  for (int part = instruction.detail; part > 0; --part) {
    whole =
        whole << part_bits | thread.get<Bits>(instruction.operands[part]) % (Bits{1} << part_bits);
  }
  thread.set(instruction.operands[0], whole);
}

template <int whole_bits>
void unpack(GpuThread& thread, const Instruction& instruction) {
  const auto whole = thread.get<Bits>(instruction.operands[instruction.detail]);
  for (int part = 0; part < instruction.detail; ++part) {
    thread.set(instruction.operands[part], whole >> part * whole_bits / instruction.detail);
  }
}

Step move_step(const Opcode& opcode, Instruction& instruction) {
  if (opcode.type == "b128") return nullptr;
  if (opcode.operand_count == 2) return compute<std::identity, Bits>;
  instruction.detail = opcode.operand_count - 1;
  if (opcode.type == "b16") return opcode.several_results ? unpack<16> : pack<16>;
  if (opcode.type == "b32") return opcode.several_results ? unpack<32> : pack<32>;
  return opcode.several_results ? unpack<64> : pack<64>;
}

/// Two numbers stand in one of these relations. A comparison is the set for which it holds.
enum Relation : std::uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

constexpr std::array<std::pair<Token, int>, 18> comparisons{{
    {"lt", less},
    {"le", less | equal},
    {"eq", equal},
    {"ne", less | greater},
    {"ge", greater | equal},
    {"gt", greater},
    {"lo", less},
    {"ls", less | equal},
    {"hs", greater | equal},
    {"hi", greater},
    {"ltu", less | unordered},
    {"leu", less | equal | unordered},
    {"equ", equal | unordered},
    {"neu", less | greater | unordered},
    {"geu", greater | equal | unordered},
    {"gtu", greater | unordered},
    {"num", less | equal | greater},
    {"nan", unordered},
}};

template <class T>
void compare(GpuThread& thread, const Instruction& instruction) {
  const T a = thread.get<T>(instruction.operands[1]);
  const T b = thread.get<T>(instruction.operands[2]);
  const Relation found = a < b ? less : (a > b ? greater : (a == b ? equal : unordered));
  thread.set(instruction.operands[0], (instruction.detail & found) != 0);
}

/// A comparison whose result is joined with another predicate.
template <class Join>
void compare_and_join(GpuThread& thread, const Instruction& instruction) {
  const bool other = thread.get<bool>(instruction.operands[3]);
  instruction.inner(thread, instruction);
  thread.set(instruction.operands[0], Join{}(thread.get<bool>(instruction.operands[0]), other));
}

Step comparison_step(Opcode& opcode, Instruction& instruction) {
  for (const auto& [name, relations] : comparisons) {
    if (opcode.take(name)) instruction.detail = relations;
  }
  instruction.inner =
      for_type(AnyType{}, opcode.type, []<class T>(T) -> Step { return compare<T>; });
  if (instruction.inner == nullptr || opcode.several_results) return nullptr;
  if (opcode.take("and")) return compare_and_join<std::bit_and<>>;
  if (opcode.take("or")) return compare_and_join<std::bit_or<>>;
  if (opcode.take("xor")) return compare_and_join<std::bit_xor<>>;
  return instruction.inner;
}

/// A floating-point number that does not fit an integer gives the nearest that does, and NaN gives
/// 0.
template <class To>
struct Convert {
  template <class From>
  To operator()(From value) const {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      if (std::isnan(value)) return 0;
      if (value <= static_cast<From>(Limits::min())) return Limits::min();
      if (value >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): a number
  }
};

template <class To>
struct ConvertWhole {
  template <class From>
  To operator()(From value) const {
    return Convert<To>{}(std::nearbyint(value));
  }
};

Step convert_step(Opcode& opcode, Instruction& instruction) {
  if (opcode.type == opcode.source_type && opcode.take("sat")) {
    return typed_step<1>(Floats{}, opcode,
                         []<class T>(T a) { return a > 0 ? std::min<T>(a, 1) : 0; });
  }
  // `.rzi` rounds to a whole number as `.rz` rounds to the type.
  const Token whole = opcode.take_one_of({"rni", "rzi", "rmi", "rpi"});
  if (!whole.empty()) opcode.modifiers.push_back(whole.substr(0, 2));
  const Step step = for_type(AnyType{}, opcode.type, [&]<class To>(To) {
    if (whole.empty()) {
      return for_type(AnyType{}, opcode.source_type,
                      []<class From>(From) -> Step { return compute<Convert<To>, From>; });
    }
    return for_type(Floats{}, opcode.source_type,
                    []<class From>(From) -> Step { return compute<ConvertWhole<To>, From>; });
  });
  return rounded(step, opcode, instruction);
}

/// Only shared memory has addresses of its own. All others are generic from the start.
Step address_step(Opcode& opcode) {
  const bool from_generic = opcode.take("to");
  const Token space =
      opcode.take_one_of({"shared", "shared::cta", "global", "local", "const", "param"});
  if (!space.starts_with("shared")) return compute<std::identity, Bits>;
  if (from_generic) return step_of<Bits>([](Bits a) { return a - base_of(Window::shared); });
  return step_of<std::uint32_t>([](std::uint32_t a) { return a + base_of(Window::shared); });
}

template <Window window>
struct IsIn {
  bool operator()(Bits address) const {
    return address >> window_shift == static_cast<Bits>(window);
  }
};

}  // namespace

Step conversion_step(Opcode& opcode, Instruction& instruction) {
  const Token name = opcode.name;
  if (name == "mov") return move_step(opcode, instruction);
  if (name == "setp") return comparison_step(opcode, instruction);
  if (name == "cvt") return convert_step(opcode, instruction);
  if (name == "cvta") return address_step(opcode);
  if (name == "selp")
    return step_of<Bits, Bits, bool>([](Bits a, Bits b, bool first) { return first ? a : b; });
  if (name == "isspacep") {
    if (opcode.take("global")) return compute<IsIn<Window::global>, Bits>;
    if (opcode.take("shared")) return compute<IsIn<Window::shared>, Bits>;
    if (opcode.take("local")) return compute<IsIn<Window::local>, Bits>;
  }
  return nullptr;
}

}  // namespace cuda_stand_in
