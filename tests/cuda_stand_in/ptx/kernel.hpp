#pragma once

// A kernel, decoded for the interpreter. Calls are inlined, so it is one array of instructions.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace cuda_stand_in {

/// A thread's registers are numbered slots of 64 bits. These come before the kernel's own.
namespace slot {
inline constexpr unsigned zero = 0;
inline constexpr unsigned sink = 1;  ///< Takes the results that nobody wants.
inline constexpr unsigned carry = 2;
inline constexpr unsigned lane = 3;
inline constexpr unsigned dynamic_shared = 4;
/// Each has x, y and z.
inline constexpr unsigned tid = 5, ntid = 8, ctaid = 11, nctaid = 14;
inline constexpr unsigned first_free = 17;
}  // namespace slot

/// The top byte of a generic address says which memory it is in.
enum class Window : std::uint8_t { global, shared, local, parameters, module, count };
inline constexpr int window_shift = 56;

constexpr std::uint64_t base_of(Window window) {
  return std::uint64_t{static_cast<std::uint8_t>(window)} << window_shift;
}

/// Its value is a register plus a constant, which covers registers, literals and addresses alike.
struct Operand {
  unsigned slot = slot::zero;
  std::uint64_t constant = 0;
};

struct GpuThread;
struct Instruction;
using Step = void (*)(GpuThread&, const Instruction&);

struct Instruction {
  Step run = nullptr;
  /// It is skipped if the predicate in this slot equals `skip_if`.
  unsigned guard = slot::zero;
  bool skip_if = true;
  /// What `run` does in between, or once the other threads have arrived.
  Step inner = nullptr;
  /// A number whose meaning `run` knows, such as the length of a vector.
  int detail = 0;
  /// In PTX's order, with the members of vectors and pairs side by side.
  std::array<Operand, 9> operands{};
};

struct Parameter {
  std::uint64_t offset, bytes;
};

struct Kernel {
  std::string name;
  std::vector<Instruction> code;
  std::vector<Parameter> parameters;
  std::uint64_t parameter_bytes = 0;
  std::uint64_t shared_bytes = 0;  ///< Without the dynamic part.
  std::uint64_t local_bytes = 0;
  unsigned slots = slot::first_free;
  unsigned max_threads = 1024;
  /// It has a load that could wait for another block.
  bool polls = false;
};

}  // namespace cuda_stand_in
