#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "tests/cuda_stand_in/ptx/kernel.hpp"

namespace cuda_stand_in {

/// One allocation as a kernel sees it.
struct Region {
  std::uint64_t address;
  std::span<std::byte> bytes;
  /// If not null, counts the bytes that are read and written.
  std::int64_t* traffic;
};

/// The memory that one launch may use. Any other access, or a misaligned one, throws.
class AddressSpace {
 public:
  /// Gives the allocation that holds an address, or throws.
  using Finder = std::function<Region(std::uint64_t address)>;

  explicit AddressSpace(Finder find) : find_(std::move(find)) {}

  std::span<std::byte>& window(Window which) { return windows_[static_cast<std::size_t>(which)]; }
  /// Allocations may be freed while a kernel stands aside.
  void forget_regions() { regions_.clear(); }

  /// `bytes` is a power of two.
  std::byte* access(std::uint64_t address, std::uint64_t bytes);

 private:
  const Region& region_at(std::uint64_t address);

  Finder find_;
  std::vector<Region> regions_;
  std::array<std::span<std::byte>, static_cast<std::size_t>(Window::count)> windows_;
};

}  // namespace cuda_stand_in
