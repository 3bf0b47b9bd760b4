#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "tests/cuda_stand_in/ptx/kernel.hpp"

namespace cuda_stand_in {

class AddressSpace;

inline constexpr unsigned warp_size = 32;

/// One thread of a running block.
struct GpuThread {
  enum class State : std::uint8_t { running, yielded, at_warp, at_barrier, exited };

  std::uint64_t* registers = nullptr;
  std::span<std::byte> local;
  AddressSpace* memory = nullptr;
  std::size_t next = 0;
  State state = State::exited;
  int polls = 0;

  /// While it waits for others: the instruction, the lanes that it names, and the value it brings.
  const Instruction* meeting = nullptr;
  std::uint32_t members = 0;
  std::uint64_t offered = 0;
  /// When the wait ends: its warp or block.
  std::span<const GpuThread> company;

  /// A narrow type is in the low bits. The others may hold anything.
  template <class T>
  T get(const Operand& operand) const {
    const std::uint64_t bits = registers[operand.slot] + operand.constant;
    if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    } else if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<double>(bits);
    } else {
      return static_cast<T>(bits);
    }
  }

  /// Extends the value, since PTX may load or convert it into a wider register.
  template <class T>
  void set(const Operand& operand, T value) {
    if constexpr (std::is_same_v<T, float>) {
      set(operand, std::bit_cast<std::uint32_t>(value));
    } else if constexpr (std::is_same_v<T, double>) {
      set(operand, std::bit_cast<std::uint64_t>(value));
    } else {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): a signed byte is meant to extend its sign
      registers[operand.slot] = static_cast<std::uint64_t>(value);
    }
  }

  [[nodiscard]] unsigned lane() const { return get<unsigned>({slot::lane}); }

  /// The thread may be in a loop that only another can end, so now and then it steps aside.
  void note_poll() {
    if (++polls % 1000 == 0) state = State::yielded;
  }
};

}  // namespace cuda_stand_in
