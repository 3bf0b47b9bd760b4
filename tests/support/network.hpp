#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "lib/job/shape.hpp"
#include "lib/wire/transport.hpp"

namespace weft::test {

struct NetworkOptions {
  std::uint64_t seed = 0;
  int max_bare_tag = (1 << 20) - 1;
  int max_data_tag = 32767;
  /// The processes whose transport accepts device memory. Any other refuses to touch it.
  std::vector<int> gpu_aware{};
  /// Called with the sending process, inside the transport, for each packet.
  std::function<void(int)> before_send{};
  /// The last process's transport throws `TransportError` from this call on. Negative never does.
  std::int64_t failing_call = -1;
  /// Until then, the first process's transport requests do not complete, as if another thread had
  /// MPI's lock.
  std::chrono::steady_clock::time_point taken_until{};
  /// Until then, the first process's rendezvous transport requests do not complete, and only its
  /// first lane delivers.
  std::chrono::steady_clock::time_point slow_until{};
};

/// What one process has sent to another.
struct Traffic {
  std::int64_t packets = 0;
  std::int64_t bare_packets = 0;
  std::int64_t packet_bytes = 0;
  std::int64_t data_pieces = 0;
  std::int64_t data_bytes = 0;
  std::int64_t bytes_from_device = 0;
  std::int64_t bytes_to_device = 0;

  [[nodiscard]] std::int64_t messages() const { return packets + data_pieces; }
  Traffic& operator+=(const Traffic& other);
};

/// Connects the processes of a job that lives in one program. Its transports take every liberty
/// that `Transport` allows, by seeded chance: packets are delayed and reordered, send buffers are
/// read late, and transport requests complete late. They end the program if a caller breaks the
/// contract.
class Network {
 public:
  Network(const detail::Shape& shape, int lanes, NetworkOptions options);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  /// The network must outlive the result.
  std::unique_ptr<detail::Transport> connect(int process);

  [[nodiscard]] Traffic traffic(int from, int to) const;
  [[nodiscard]] Traffic total_traffic() const;

  struct State;

 private:
  std::unique_ptr<State> state_;
};

/// True while the calling thread is inside a test transport, whose allocations are not Weft's.
bool inside_transport();

}  // namespace weft::test
