#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "bench/common/links.hpp"
#include "bench/common/player.hpp"
#include "bench/compare/threadcomm.hpp"

namespace bench {

/// Who runs a contender. Outside the hybrid rows, the conductor is among them in every case: it is
/// thread 0 of process 0.
enum class Players : std::uint8_t { ranks, processes, conductor };

/// Page-aligned memory that only grows, so that a row's contenders get the same addresses.
class Arena {
 public:
  /// Its result lasts until a call with a larger count.
  Data first(std::int64_t count) {
    constexpr std::size_t page_bytes = 4096;
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(double);
    std::size_t room = bytes + page_bytes;
    if (storage_.size() * sizeof(double) < room) storage_.assign(room / sizeof(double), 0.0);
    void* start = storage_.data();
    return {static_cast<double*>(std::align(page_bytes, bytes, start, room)),
            static_cast<std::size_t>(count)};
  }

 private:
  std::vector<double> storage_;
};

/// What one thread of the benchmark has to work with.
struct Participant {
  weft::Comm* world = nullptr;  ///< Null in a process that holds no Weft rank.
  bool is_process = false;      ///< Whether this thread acts for its process in plain MPI.
  const Threadcomm* threadcomm = nullptr;
  /// Its parts in the hybrid rows, where it has any.
  Player* weft_player = nullptr;
  Player* mpi_player = nullptr;
  Arena input{};
  Arena output{};

  [[nodiscard]] bool conducts() const { return world != nullptr && world->rank() == 0; }
  [[nodiscard]] bool is_among(Players players) const {
    if (players == Players::ranks) return world != nullptr;
    return players == Players::processes ? is_process : conducts();
  }
};

}  // namespace bench
