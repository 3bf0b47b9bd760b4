#include "lib/halo/agreement.hpp"

#include <fmt/format.h>

#include <cstdint>

#include <weft/error.hpp>

namespace weft::detail {

void throw_together(const Comm& comm, const char* call, const std::string& fault, CallSite site) {
  const int culprit = comm.allreduce(fault.empty() ? comm.size() : comm.rank(), min, site);
  if (culprit == comm.size()) return;
  std::string text = fault;
  std::size_t length = text.size();
  comm.broadcast(length, culprit, site);
  text.resize(length);
  comm.broadcast(text, culprit, site);
  throw UsageError(fmt::format("{} on rank {}: {}", call, culprit, text));
}

std::shared_ptr<void> make_once(const Comm& siblings,
                                const std::function<std::shared_ptr<void>()>& make, CallSite site) {
  std::shared_ptr<void> mine;
  if (siblings.rank() == 0) mine = make();
  auto address = reinterpret_cast<std::uintptr_t>(&mine);
  siblings.broadcast(address, 0, site);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the ranks share an address space.
  std::shared_ptr<void> shared = *reinterpret_cast<const std::shared_ptr<void>*>(address);
  siblings.barrier(site);
  return shared;
}

}  // namespace weft::detail
