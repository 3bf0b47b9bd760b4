#pragma once

#include <cstdint>

#include <weft/comm.hpp>

namespace weft::test {

/// What one rank has done, so that a run can show that it mixed everything.
struct Tally {
  std::int64_t messages = 0;  ///< Received and checked.
  std::int64_t collectives = 0;
  std::int64_t halo_exchanges = 0;
  std::int64_t splits = 0;
  std::int64_t cancels = 0;
  std::int64_t dropped_requests = 0;
  std::int64_t device_buffers = 0;

  friend Tally operator+(const Tally& a, const Tally& b) {
    return {a.messages + b.messages,
            a.collectives + b.collectives,
            a.halo_exchanges + b.halo_exchanges,
            a.splits + b.splits,
            a.cancels + b.cancels,
            a.dropped_requests + b.dropped_requests,
            a.device_buffers + b.device_buffers};
  }
};

/// Collective. Runs the seed's program until the job has passed at least `messages`, and checks
/// every byte. Returns the tally of the whole job.
Tally run_random_program(const Comm& world, std::uint64_t seed, std::int64_t messages);

}  // namespace weft::test
