#include "lib/inspect/wave_sender.hpp"

#include <algorithm>

#include "lib/p2p/endpoint.hpp"
#include "lib/wire/frame.hpp"

namespace weft::detail {
namespace {

constexpr int children_per_process = 4;

}  // namespace

ProcessId parent_in_tree(ProcessId process) {
  return ProcessId{(number(process) - 1) / children_per_process};
}

std::vector<ProcessId> children_in_tree(const ProcessState& process) {
  const int first = number(process.id()) * children_per_process + 1;
  const int last = std::min(first + children_per_process, process.shape().processes());
  std::vector<ProcessId> children;
  for (int child = first; child < last; ++child) children.push_back(ProcessId{child});
  return children;
}

void WaveSender::send(ProcessId to, Kind kind, const WaveMessage& message) {
  Sending& sending = sending_.emplace_back();
  write_frame(sending.frame.data(),
              make_header({{}, endpoint_.world_rank(), 0}, kind, sizeof(message)), &message);
  sending.to = to;
  sending.request = endpoint_.processes().try_send_uncounted(to, sending.frame);
}

bool WaveSender::test() {
  for (auto sending = sending_.begin(); sending != sending_.end();) {
    std::optional<TransportRequest>& request = sending->request;
    if (!request) request = endpoint_.processes().try_send_uncounted(sending->to, sending->frame);
    const bool sent = request && (*request == TransportRequest::none ||
                                  endpoint_.process().transport().test(*request));
    sending = sent ? sending_.erase(sending) : std::next(sending);
  }
  return sending_.empty();
}

}  // namespace weft::detail
