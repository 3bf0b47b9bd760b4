#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <weft/comm.hpp>

#include "tests/support/payload.hpp"
#include "tests/support/random.hpp"

namespace weft::test {

using Kind = detail::CollectiveKind;

/// Every collective that moves data.
std::span<const Kind> data_collectives();
bool is_reduction(Kind kind);

/// The product of 2 x 2 matrices of 16-bit numbers, each packed in a word. It does not commute.
Word matrix_product(Word left, Word right);
inline constexpr Word identity_matrix = 0x0001'0000'0000'0001;

/// One collective call, from which every rank derives its arguments and its result.
struct CollectiveCase {
  Kind kind;
  /// Words in each rank's block. Uneven blocks have from none to twice this.
  std::int64_t count;
  int root = 0;
  bool commutes = true;  ///< Reduces with `weft::sum`, or else with `matrix_product`.
  bool in_place = false;
  bool nonblocking = false;
  bool with_offsets = false;  ///< Uneven blocks lie in reverse order, with gaps.
  std::uint64_t seed = 0;
  bool varied = true;  ///< If not, uneven blocks all have `count` words.

  [[nodiscard]] std::string describe() const;
};

/// Chooses every other field by chance.
CollectiveCase random_case(Random& random, Kind kind, std::int64_t count, int ranks);
/// Mostly small, sometimes empty.
CollectiveCase random_case(Random& random, int ranks);

/// One rank's part in a case. Its input and its output lie in one block of memory, between words
/// that must not change.
class CollectivePart {
 public:
  struct Range {
    std::int64_t offset = 0;
    std::int64_t size = 0;

    [[nodiscard]] std::span<Word> in(std::span<Word> memory) const {
      return memory.subspan(offset, size);
    }
  };
  struct Blocks {
    std::vector<std::int64_t> counts;
    std::vector<std::int64_t> offsets;
    std::int64_t extent = 0;
  };

  CollectivePart(const CollectiveCase& call, int rank, int ranks);

  [[nodiscard]] Words memory_before() const;
  /// By a serial reference.
  [[nodiscard]] Words memory_after() const;

  /// Makes the call on `memory`, which may be on a device. A blocking call gives a default request.
  Request start(const detail::UnevenCollectives& comm, std::span<Word> memory) const;

  [[nodiscard]] Range input() const { return input_; }
  [[nodiscard]] Range output() const { return output_; }
  [[nodiscard]] const Blocks& input_blocks() const { return input_blocks_; }
  [[nodiscard]] const Blocks& output_blocks() const { return output_blocks_; }

 private:
  [[nodiscard]] std::int64_t block_count(int from, int to) const;
  [[nodiscard]] Blocks blocks(bool sent) const;
  [[nodiscard]] Word word(int from, int to, std::int64_t index) const;
  void place_buffers();
  void reduce_serially(std::span<Word> output) const;
  template <class Op>
  Request start_reduction(const detail::UnevenCollectives& comm, std::span<const Word> in,
                          std::span<Word> out, const Op& op) const;
  Request start_uneven(const detail::UnevenCollectives& comm, std::span<const Word> in,
                       std::span<Word> out) const;

  CollectiveCase call_;
  int rank_;
  int ranks_;
  Blocks input_blocks_;
  Blocks output_blocks_;
  Range input_;
  Range output_;
  std::int64_t memory_words_ = 0;
};

/// Collective. Runs the case in host memory, and compares the result with the serial reference.
void check_collective(const Comm& comm, const CollectiveCase& call);
/// Collective. The same for random cases, which depend only on `stream` and the number of ranks.
void check_random_collectives(const Comm& comm, int cases, std::uint64_t stream);
/// Collective. The same for every collective, with about `bytes` in the longer of a rank's buffers.
void check_every_collective(const Comm& comm, std::int64_t bytes);

}  // namespace weft::test
