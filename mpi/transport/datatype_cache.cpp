#include "mpi/transport/datatype_cache.hpp"

#include <algorithm>
#include <cassert>
#include <span>

#include "lib/wire/transport.hpp"

namespace weft::detail {
namespace {

MPI_Datatype make_datatype(const Layout& layout) {
  assert(layout.parts == nullptr && layout.loop_count > 0 && layout.bytes <= max_piece_bytes);
  MPI_Datatype type = MPI_BYTE;
  int block = static_cast<int>(layout.cell_bytes);
  for (const Layout::Loop& loop : std::span(layout.loops, layout.loop_count)) {
    MPI_Datatype inner = type;
    check_mpi(MPI_Type_create_hvector(static_cast<int>(loop.count), block, loop.stride_bytes, inner,
                                      &type),
              "MPI_Type_create_hvector");
    if (inner != MPI_BYTE) check_mpi(MPI_Type_free(&inner), "MPI_Type_free");
    block = 1;
  }
  check_mpi(MPI_Type_commit(&type), "MPI_Type_commit");
  return type;
}

}  // namespace

const DatatypeCache::Entry* DatatypeCache::find(const Layout& layout) const {
  const auto found = std::ranges::find(entries_, layout, &Entry::layout);
  return found != entries_.end() ? &*found : nullptr;
}

const DatatypeCache::Entry& DatatypeCache::add(const Layout& layout) {
  const Entry made{layout, make_datatype(layout)};
  if (entries_.size() < most_entries) return entries_.emplace_back(made);
  Entry& replaced = entries_[oldest_];
  oldest_ = (oldest_ + 1) % most_entries;
  MPI_Type_free(&replaced.type);
  return replaced = made;
}

void DatatypeCache::clear() noexcept {
  for (Entry& entry : entries_) MPI_Type_free(&entry.type);
  entries_.clear();
}

}  // namespace weft::detail
