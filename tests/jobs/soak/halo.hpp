#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <weft/exchange.hpp>

#include "tests/jobs/soak/parcel.hpp"
#include "tests/support/random.hpp"

namespace weft::test {

/// A halo plan between the ranks at one distance, and what each exchange must leave in its fields.
/// `shared` gives the same numbers in every rank, and `own` does not.
class Halo {
 public:
  /// Collective.
  Halo(const Comm& comm, int to, int from, Random& shared, Random& own);

  /// Begins an exchange in any mode, with new fields on the host or on the queue's device.
  void begin(RunQueue& queue, Random& shared, Random& own);
  /// Ends the exchange, if one has begun, and checks every word of its fields.
  void finish(Random& own);

 private:
  /// Either rank may be `no_rank`. The fields hold `blocks` lists of `count_` entries.
  struct NeighbourMessage {
    int to;
    int from;
    int send_block;
    int receive_block;
  };
  static constexpr int blocks = 4;

  [[nodiscard]] std::int64_t entry(int block, std::int64_t k) const {
    return is_strided_ ? k * blocks + block : block * count_ + k;
  }
  [[nodiscard]] Words field(std::uint64_t key, int width) const;
  void apply(detail::ExchangeMode mode, std::uint64_t key, int width, Words& words) const;

  int rank_;
  bool is_strided_;
  int usual_words_;  ///< In an entry of all the fields together.
  std::int64_t count_;
  std::vector<NeighbourMessage> messages_;
  std::optional<Parcel> fields_;
  Exchange plan_;
};

}  // namespace weft::test
