#pragma once

#include <cstdint>

namespace weft::detail {

/// Sums over some ranks.
struct WaveCounts {
  WaveCounts& operator+=(const WaveCounts& more) {
    events += more.events;
    in_flight += more.in_flight;
    return *this;
  }

  std::int64_t events = 0;  ///< It rises with all that ranks do.
  /// Over the whole job: the packets that are sent and not received, and the transport requests
  /// that will complete without a further call of the program's.
  std::int64_t in_flight = 0;
};

/// The payload of `Kind::inquiry` and `Kind::answer`. It has no padding.
struct WaveMessage {
  enum class Topic : std::int64_t {
    count,     ///< A wave that sums the counts of every rank.
    deadlock,  ///< The job is ending. It has no answer.
    timeout,   ///< The same.
  };

  Topic topic;
  std::uint64_t latest_run = 0;  ///< The most runs that any process is known to have started.
  WaveCounts counts{};           ///< In an answer.
};

}  // namespace weft::detail
