#pragma once

#include <cassert>

#include "lib/wire/transport.hpp"

namespace weft::detail {

/// Packs a `Label` into an MPI tag. From the highest bits to the lowest:
///
///     user tag | source thread | destination thread | bare
///
/// The thread fields are as narrow as the job allows. The user's tag is on top, so that it takes
/// all the room up to a bound that is not a power of two. Every framed packet has tag 0. The other
/// tags whose last bit is clear are for collectives, with the signature plus one on top.
class TagCodec {
 public:
  static constexpr int kind_bits = 1;
  static constexpr int framed_tag = 0;

  /// `most_threads` is the largest thread count of any process, from 1 to `max_threads`.
  TagCodec(int tag_ub, int most_threads);

  /// The largest user tag that fits for every pair of threads. It is -1 if the thread fields alone
  /// pass the bound, and then every packet is framed.
  [[nodiscard]] int max_bare_tag() const { return max_bare_tag_; }
  /// The width of each of the two thread fields.
  [[nodiscard]] int thread_bits() const { return thread_bits_; }
  /// The width of `max_bare_tag()`, which need not fill it.
  [[nodiscard]] int user_tag_bits() const;

  [[nodiscard]] int encode(const Label& label) const {
    if (label.framed) return framed_tag;
    assert(label.tag >= 0 && label.tag <= max_bare_tag_);
    assert(number(label.source) <= thread_mask_ && number(label.destination) <= thread_mask_);
    if (label.collective)
      return pack(label.tag + 1, number(label.source), number(label.destination)) - 1;
    return pack(label.tag, number(label.source), number(label.destination));
  }

  [[nodiscard]] Label decode(int mpi_tag) const {
    if (mpi_tag == framed_tag) return {};
    const bool collective = (mpi_tag & 1) == 0;
    const int fields = mpi_tag >> kind_bits;
    return {.framed = false,
            .source = ThreadIndex{(fields >> thread_bits_) & thread_mask_},
            .destination = ThreadIndex{fields & thread_mask_},
            .tag = (fields >> (2 * thread_bits_)) - (collective ? 1 : 0),
            .collective = collective};
  }

 private:
  [[nodiscard]] int pack(int tag, int source, int destination) const {
    return (((((tag << thread_bits_) | source) << thread_bits_) | destination) << kind_bits) | 1;
  }

  int thread_bits_;
  int thread_mask_;
  int max_bare_tag_ = -1;
};

}  // namespace weft::detail
