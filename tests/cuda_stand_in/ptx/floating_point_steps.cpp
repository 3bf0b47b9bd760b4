// Floating-point arithmetic. An approximate instruction gives the nearest value, which is within
// its bounds, and a product is never fused with a sum unless the PTX says so.

#include <cfenv>
#include <cmath>
#include <functional>

#include "tests/cuda_stand_in/ptx/opcode.hpp"

namespace cuda_stand_in {
namespace {

void in_rounding_mode(GpuThread& thread, const Instruction& instruction) {
  std::fesetround(instruction.detail);
  instruction.inner(thread, instruction);
  std::fesetround(FE_TONEAREST);
}

/// A NaN loses to a number, and -0 is below +0.
template <bool least>
struct Extreme {
  template <class T>
  T operator()(T a, T b) const {
    if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
    const bool below = a == b ? std::signbit(a) : a < b;
    return below == least ? a : b;
  }
};

Step unary_step(const Opcode& opcode) {
  const auto step = [&](auto function) { return typed_step<1>(Floats{}, opcode, function); };
  const Token name = opcode.name;
  if (name == "neg") return step(std::negate<>{});
  if (name == "abs") return step([](auto a) { return std::fabs(a); });
  if (name == "rcp") return step([](auto a) { return 1 / a; });
  if (name == "sqrt") return step([](auto a) { return std::sqrt(a); });
  if (name == "rsqrt") return step([](auto a) { return 1 / std::sqrt(a); });
  if (name == "ex2") return step([](auto a) { return std::exp2(a); });
  if (name == "lg2") return step([](auto a) { return std::log2(a); });
  if (name == "sin") return step([](auto a) { return std::sin(a); });
  if (name == "cos") return step([](auto a) { return std::cos(a); });
  if (name == "tanh") return step([](auto a) { return std::tanh(a); });
  return nullptr;
}

Step binary_step(const Opcode& opcode) {
  const auto step = [&](auto function) { return typed_step<2>(Floats{}, opcode, function); };
  const Token name = opcode.name;
  if (name == "add") return step(std::plus<>{});
  if (name == "sub") return step(std::minus<>{});
  if (name == "mul") return step(std::multiplies<>{});
  if (name == "div") return step(std::divides<>{});
  if (name == "min") return step(Extreme<true>{});
  if (name == "max") return step(Extreme<false>{});
  if (name == "copysign") return step([](auto sign, auto a) { return std::copysign(a, sign); });
  return nullptr;
}

}  // namespace

Step rounded(Step step, Opcode& opcode, Instruction& instruction) {
  const Token mode = opcode.take_one_of({"rn", "rz", "rm", "rp"});
  if (step == nullptr || mode.empty() || mode == "rn") return step;
  instruction.inner = step;
  instruction.detail = mode == "rz" ? FE_TOWARDZERO : (mode == "rm" ? FE_DOWNWARD : FE_UPWARD);
  return in_rounding_mode;
}

Step floating_point_step(Opcode& opcode, Instruction& instruction) {
  Step step = nullptr;
  if (opcode.operand_count == 2) step = unary_step(opcode);
  if (opcode.operand_count == 3) step = binary_step(opcode);
  if (opcode.name == "fma" || opcode.name == "mad") {
    step =
        typed_step<3>(Floats{}, opcode, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
  }
  if (step == nullptr) return nullptr;
  if (!opcode.take_one_of({"approx", "full"}).empty()) opcode.take("ftz");
  return rounded(step, opcode, instruction);
}

}  // namespace cuda_stand_in
