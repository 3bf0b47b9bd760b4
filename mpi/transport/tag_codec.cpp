#include "mpi/transport/tag_codec.hpp"

#include <bit>

namespace weft::detail {

TagCodec::TagCodec(int tag_ub, int most_threads)
    : thread_bits_(static_cast<int>(std::bit_width(static_cast<unsigned>(most_threads - 1)))),
      thread_mask_((1 << thread_bits_) - 1) {
  assert(most_threads >= 1 && most_threads <= max_threads);
  const int highest_pair = pack(0, most_threads - 1, most_threads - 1);
  if (highest_pair <= tag_ub) {
    max_bare_tag_ = (tag_ub - highest_pair) >> (2 * thread_bits_ + kind_bits);
  }
}

int TagCodec::user_tag_bits() const {
  if (max_bare_tag_ < 0) return 0;
  return static_cast<int>(std::bit_width(static_cast<unsigned>(max_bare_tag_)));
}

}  // namespace weft::detail
