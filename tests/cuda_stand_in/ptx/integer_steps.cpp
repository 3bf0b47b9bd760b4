// Integer arithmetic, and the operations on bits. The low bits of a sum, a product or a left shift
// do not depend on the high bits of the sources, so one step of 64 bits serves every width.

#include <algorithm>
#include <bit>
#include <functional>

#include "tests/cuda_stand_in/ptx/kernel_error.hpp"
#include "tests/cuda_stand_in/ptx/opcode.hpp"

namespace cuda_stand_in {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;
using U128 = unsigned __int128;

template <class T>
constexpr U32 width = 8 * sizeof(T);

constexpr U64 low_bits(U64 count) { return count >= 64 ? ~U64{0} : (U64{1} << count) - 1; }

/// The conversions extend a signed factor, so the bits of a signed product are right too.
template <class T>
U64 high_product(T a, T b) {
  return static_cast<U64>(static_cast<U128>(a) * static_cast<U128>(b) >> width<T>);
}

/// `mul` is `mad` with a third source of zero, which an absent operand is.
Step multiply_step(Opcode& opcode) {
  if (opcode.take("lo"))
    return step_of<U64, U64, U64>([](U64 a, U64 b, U64 c) { return a * b + c; });
  const Token part = opcode.take_one_of({"hi", "wide"});
  return for_type(Integers{}, opcode.type, [&]<class T>(T) -> Step {
    if (part.empty()) return nullptr;
    if (part == "hi")
      return step_of<T, T, U64>([](T a, T b, U64 c) { return high_product(a, b) + c; });
    return step_of<T, T, U64>([](T a, T b, U64 c) { return U64(a) * U64(b) + c; });
  });
}

enum CarryDetail : std::uint8_t { takes_carry = 1, gives_carry = 2, subtracts = 4, high_half = 8 };

/// `add`, `sub` and `mad` for numbers of several words. After `sub`, the carry is a borrow.
template <class T, bool multiplies>
void with_carry(GpuThread& thread, const Instruction& instruction) {
  using Word = std::make_unsigned_t<T>;
  const auto& operands = instruction.operands;
  const auto has = [&](CarryDetail flag) { return (instruction.detail & flag) != 0; };
  const T a = thread.get<T>(operands[1]);
  const T b = thread.get<T>(operands[2]);
  const U64 product = has(high_half) ? high_product(a, b) : U64(a) * U64(b);
  const U128 left = static_cast<Word>(multiplies ? product : a);
  const U128 right = U128{thread.get<Word>(operands[multiplies ? 3 : 2])} +
                     (has(takes_carry) && thread.get<bool>({slot::carry}) ? 1 : 0);
  const U128 result = has(subtracts) ? left - right : left + right;
  thread.set(operands[0], static_cast<Word>(result));
  if (has(gives_carry)) thread.set({slot::carry}, (result >> width<T>) != 0);
}

Step carry_step(Opcode& opcode, Instruction& instruction, bool gives) {
  const Token name = opcode.name.substr(0, 3);
  instruction.detail = (opcode.name.size() == 4 ? takes_carry : 0) | (gives ? gives_carry : 0) |
                       (name == "sub" ? subtracts : 0) |
                       (opcode.take_one_of({"hi", "lo"}) == "hi" ? high_half : 0);
  return for_type(Integers{}, opcode.type, [&]<class T>(T) -> Step {
    return name == "mad" ? with_carry<T, true> : with_carry<T, false>;
  });
}

/// A GPU gives some value, but no correct program relies on it.
template <class T>
void check_division(T a, T b) {
  if (b == 0 || (std::is_signed_v<T> && b == T(-1) && a == T(U64{1} << (width<T> - 1)))) {
    throw KernelError("an integer division has no result");
  }
}

Step arithmetic_step(Opcode& opcode, Instruction& instruction) {
  const Token name = opcode.name;
  if (const bool gives = opcode.take("cc");
      gives || name == "addc" || name == "subc" || name == "madc") {
    return carry_step(opcode, instruction, gives);
  }
  if (name == "add") return compute<std::plus<>, U64, U64>;
  if (name == "sub") return compute<std::minus<>, U64, U64>;
  if (name == "neg") return compute<std::negate<>, U64>;
  if (name == "mul" || name == "mad") return multiply_step(opcode);
  if (name == "abs")
    return typed_step<1>(Integers{}, opcode, [](auto a) { return a > 0 ? U64(a) : -U64(a); });
  if (name == "min")
    return typed_step<2>(Integers{}, opcode, [](auto a, auto b) { return std::min(a, b); });
  if (name == "max")
    return typed_step<2>(Integers{}, opcode, [](auto a, auto b) { return std::max(a, b); });
  if (name == "div") {
    return typed_step<2>(Integers{}, opcode, [](auto a, auto b) {
      check_division(a, b);
      return a / b;
    });
  }
  if (name == "rem") {
    return typed_step<2>(Integers{}, opcode, [](auto a, auto b) {
      check_division(a, b);
      return a % b;
    });
  }
  return nullptr;
}

template <class Word>
Step logic_step(Token name) {
  if (name == "and") return compute<std::bit_and<>, Word, Word>;
  if (name == "or") return compute<std::bit_or<>, Word, Word>;
  if (name == "xor") return compute<std::bit_xor<>, Word, Word>;
  using Not = std::conditional_t<std::is_same_v<Word, bool>, std::logical_not<>, std::bit_not<>>;
  return name == "not" ? compute<Not, Word> : nullptr;
}

template <class T>
U64 shift_right(T a, U32 count) {
  if constexpr (std::is_signed_v<T>) return std::int64_t{a} >> std::min(count, 63U);
  return count >= 64 ? 0 : U64(a) >> count;
}

/// A signed field is extended from its top bit, or from the word's if the field reaches past that.
template <class T>
U64 extract_field(T a, std::uint8_t position, std::uint8_t length) {
  if (length == 0) return 0;
  const U64 field = shift_right(a, position) & low_bits(length);
  const bool negative = std::is_signed_v<T> && (shift_right(a, position + length - 1U) & 1) != 0;
  return negative ? field | ~low_bits(length) : field;
}

/// The place of the highest bit that differs from the sign, or -1.
template <class T>
int highest_bit(T a) {
  const U64 bits = std::is_signed_v<T> && std::int64_t(a) < 0 ? ~U64(a) : U64(a);
  return 63 - std::countl_zero(bits);
}

template <class T>
Step bit_step(Opcode& opcode) {
  using Word = std::make_unsigned_t<T>;
  using Byte = std::uint8_t;
  const Token name = opcode.name;
  if (name == "shl") return step_of<U64, U32>([](U64 a, U32 n) { return n >= 64 ? 0 : a << n; });
  if (name == "shr") return step_of<T, U32>([](T a, U32 n) { return shift_right(a, n); });
  if (name == "popc") return step_of<Word>([](Word a) { return std::popcount(a); });
  if (name == "clz") return step_of<Word>([](Word a) { return std::countl_zero(a); });
  if (name == "bfe")
    return step_of<T, Byte, Byte>([](T a, Byte at, Byte n) { return extract_field(a, at, n); });
  if (name == "bfind" && opcode.take("shiftamt")) {
    return step_of<T>([](T a) { return highest_bit(a) < 0 ? ~0U : width<T> - 1 - highest_bit(a); });
  }
  if (name == "bfind") return step_of<T>([](T a) { return highest_bit(a); });
  if (name == "bfi") {
    return step_of<U64, U64, Byte, Byte>([](U64 field, U64 word, Byte at, Byte length) {
      return at >= 64 ? word
                      : (word & ~(low_bits(length) << at)) | (field & low_bits(length)) << at;
    });
  }
  if (name == "brev") {
    return step_of<U64>([](U64 a) {
      U64 reversed = 0;
      for (U32 bit = 0; bit < width<T>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
      return reversed;
    });
  }
  return nullptr;
}

/// The steps whose counts either wrap around at 32 or stop there.
template <bool wraps>
Step counted_step(Opcode& opcode) {
  static constexpr auto limited = [](U32 count) {
    return wraps ? count % 32 : std::min(count, 32U);
  };
  if (opcode.name == "bmsk") {
    return step_of<U32, U32>(
        [](U32 at, U32 length) { return low_bits(limited(length)) << limited(at); });
  }
  if (opcode.take("l")) {
    return step_of<U32, U64, U32>(
        [](U32 low, U64 high, U32 n) { return (high << 32 | low) << limited(n) >> 32; });
  }
  if (!opcode.take("r")) return nullptr;
  return step_of<U32, U64, U32>(
      [](U32 low, U64 high, U32 n) { return (high << 32 | low) >> limited(n); });
}

/// Each nibble of `selectors` picks one of eight bytes, or with its top bit, that byte's sign.
struct PermuteBytes {
  U32 operator()(U32 low, U64 high, U32 selectors) const {
    U32 result = 0;
    for (int place = 0; place < 4; ++place, selectors >>= 4) {
      U32 byte = (high << 32 | low) >> 8 * (selectors & 7) & 0xff;
      if ((selectors & 8) != 0) byte = byte >= 0x80 ? 0xff : 0;
      result |= byte << 8 * place;
    }
    return result;
  }
};

struct LookUpBits {
  U32 operator()(U32 a, U32 b, U32 c, U32 table) const {
    U32 result = 0;
    for (U32 row = 0; row < 8; ++row) {
      if ((table >> row & 1) == 0) continue;
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    }
    return result;
  }
};

}  // namespace

Step integer_step(Opcode& opcode, Instruction& instruction) {
  if (opcode.type == "pred") return logic_step<bool>(opcode.name);
  if (opcode.type.empty() || opcode.type[0] == 'f') return nullptr;
  if (opcode.name == "prmt") return compute<PermuteBytes, U32, U64, U32>;
  if (opcode.name == "lop3") return compute<LookUpBits, U32, U32, U32, U32>;
  if (opcode.name == "shf" || opcode.name == "bmsk") {
    const bool wraps = opcode.take_one_of({"wrap", "clamp"}) == "wrap";
    return wraps ? counted_step<true>(opcode) : counted_step<false>(opcode);
  }
  if (const Step step = logic_step<U64>(opcode.name)) return step;
  if (const Step step = arithmetic_step(opcode, instruction)) return step;
  return for_type(Integers{}, opcode.type, [&]<class T>(T) { return bit_step<T>(opcode); });
}

}  // namespace cuda_stand_in
