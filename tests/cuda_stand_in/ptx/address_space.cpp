#include "tests/cuda_stand_in/ptx/address_space.hpp"

#include <string>

#include "tests/cuda_stand_in/ptx/kernel_error.hpp"

namespace cuda_stand_in {
namespace {

[[noreturn, gnu::noinline]] void refuse_access(std::uint64_t offset, std::uint64_t bytes,
                                               std::uint64_t size, const char* memory) {
  throw KernelError("an access of " + std::to_string(bytes) + " bytes at offset " +
                    std::to_string(offset) + " of " + std::to_string(size) + " bytes of " + memory +
                    " memory is " + (offset % bytes != 0 ? "misaligned" : "out of bounds"));
}

std::byte* inside(std::span<std::byte> whole, std::uint64_t offset, std::uint64_t bytes,
                  const char* memory) {
  if ((offset & (bytes - 1)) != 0 || offset + bytes > whole.size()) {
    refuse_access(offset, bytes, whole.size(), memory);
  }
  return whole.data() + offset;
}

}  // namespace

std::byte* AddressSpace::access(std::uint64_t address, std::uint64_t bytes) {
  static constexpr std::array names{"global", "shared", "local", "parameter", "module"};
  const std::uint64_t which = address >> window_shift;
  if (which != 0 && which < windows_.size()) {
    return inside(windows_[which], address - (which << window_shift), bytes, names[which]);
  }
  const Region& region = region_at(address);
  if (region.traffic != nullptr) *region.traffic += static_cast<std::int64_t>(bytes);
  return inside(region.bytes, address - region.address, bytes, names[0]);
}

const Region& AddressSpace::region_at(std::uint64_t address) {
  for (const Region& region : regions_) {
    if (address - region.address < region.bytes.size()) return region;
  }
  return regions_.emplace_back(find_(address));
}

}  // namespace cuda_stand_in
