#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <optional>
#include <vector>

#include "lib/wire/header.hpp"
#include "lib/wire/transport.hpp"
#include "lib/wire/wave_message.hpp"

namespace weft::detail {

class ProcessState;
class Endpoint;

/// Processes form a tree, with process 0 at its root.
[[nodiscard]] ProcessId parent_in_tree(ProcessId process);
[[nodiscard]] std::vector<ProcessId> children_in_tree(const ProcessState& process);

/// Sends wave messages to the first ranks of other processes. Each is a packet of its own, which
/// is not counted and starts no task, so that it does not look like the job's work.
class WaveSender {
 public:
  explicit WaveSender(Endpoint& endpoint) : endpoint_(endpoint) {}

  void send(ProcessId to, Kind kind, const WaveMessage& message);
  /// Starts the sends that a sibling's have held up. Returns whether all have completed.
  bool test();

 private:
  struct Sending {
    std::array<std::byte, sizeof(Header) + sizeof(WaveMessage)> frame;
    ProcessId to;
    std::optional<TransportRequest> request;  ///< Nothing until it has started.
  };

  Endpoint& endpoint_;
  std::list<Sending> sending_;
};

}  // namespace weft::detail
