#pragma once

#include <bit>
#include <string>
#include <vector>

#include "mpi/transport/tag_codec.hpp"

// Three ways to put two thread ranks and a user's tag into one MPI tag. Each is made for a bound
// and a thread count, and its `max_tag()` is negative if it cannot serve them.
namespace tags {

struct Envelope {
  int source;
  int destination;
  int tag;

  friend bool operator==(const Envelope&, const Envelope&) = default;
};

/// (source * threads + destination) * 2^14 + tag, as in Arcane's hybrid mode.
class ArithmeticScheme {
 public:
  static constexpr const char* name = "arithmetic";

  ArithmeticScheme(int tag_ub, int threads)
      : threads_(threads), fits_(std::int64_t{threads} * threads * tags - 1 <= tag_ub) {}

  [[nodiscard]] int max_tag() const { return fits_ ? tags - 1 : -1; }
  [[nodiscard]] int encode(Envelope e) const {
    return (e.source * threads_ + e.destination) * tags + e.tag;
  }
  [[nodiscard]] Envelope decode(int mpi_tag) const {
    const int pair = mpi_tag / tags;
    return {pair / threads_, pair % threads_, mpi_tag % tags};
  }

 private:
  static constexpr int tags = 1 << 14;

  int threads_;
  bool fits_;
};

/// Six bits for each thread, above the user's tag, as in MPICH's threadcomm.
class FixedFieldScheme {
 public:
  static constexpr const char* name = "fixed fields";

  FixedFieldScheme(int tag_ub, int threads)
      : tag_bits_(static_cast<int>(std::bit_width(static_cast<unsigned>(tag_ub) + 1)) - 1 -
                  2 * thread_bits),
        fits_(threads <= 1 << thread_bits) {}

  [[nodiscard]] int max_tag() const { return fits_ ? (1 << tag_bits_) - 1 : -1; }
  [[nodiscard]] int encode(Envelope e) const {
    return (((e.source << thread_bits) | e.destination) << tag_bits_) | e.tag;
  }
  [[nodiscard]] Envelope decode(int mpi_tag) const {
    const int pair = mpi_tag >> tag_bits_;
    return {pair >> thread_bits, pair & ((1 << thread_bits) - 1), mpi_tag & ((1 << tag_bits_) - 1)};
  }

 private:
  static constexpr int thread_bits = 6;

  int tag_bits_;
  bool fits_;
};

/// The bare messages of Weft's own codec.
class WeftScheme {
 public:
  static constexpr const char* name = "Weft's fields";

  WeftScheme(int tag_ub, int threads) : codec_(tag_ub, threads) {}

  [[nodiscard]] int max_tag() const { return codec_.max_bare_tag(); }
  [[nodiscard]] int encode(Envelope e) const {
    using weft::detail::ThreadIndex;
    return codec_.encode({false, ThreadIndex{e.source}, ThreadIndex{e.destination}, e.tag});
  }
  [[nodiscard]] Envelope decode(int mpi_tag) const {
    const weft::detail::Label label = codec_.decode(mpi_tag);
    return {number(label.source), number(label.destination), label.tag};
  }

 private:
  weft::detail::TagCodec codec_;
};

struct SchemeReport {
  std::string name;
  int max_threads = 0;  ///< Under this bound, and at most Weft's own limit.
  int max_tag = -1;     ///< Negative if the scheme cannot serve; the rest is then unset.
  double encode_seconds = 0;
  double decode_seconds = 0;
  /// Whether every pair of threads came back, within the bound, at the lowest and highest tags.
  bool round_trips = false;
};

std::vector<SchemeReport> compare_schemes(int tag_ub, int threads);

}  // namespace tags
