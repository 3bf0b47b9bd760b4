#include "lib/util/pool.hpp"

namespace weft::detail {

Pool::~Pool() {
  for (unsigned size_class = 0; size_class < classes; ++size_class) {
    while (free_lists_[size_class].first != nullptr) {
      ::operator delete(allocate(bytes_in(size_class)), std::align_val_t{cache_line_bytes});
    }
  }
}

void* Pool::allocate_fresh(std::size_t bytes) {
  const unsigned size_class = class_of(bytes);
  return ::operator new(size_class < classes ? bytes_in(size_class) : bytes,
                        std::align_val_t{cache_line_bytes});
}

}  // namespace weft::detail
