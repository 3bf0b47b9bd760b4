// The test transport itself: it must keep the interface's promises, and take its liberties.

#include <array>
#include <thread>
#include <vector>

#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

using detail::ProcessId;

struct TwoProcesses {
  Network network{{std::array{2, 1}, {0, 0}}, 1, {}};
  std::unique_ptr<detail::Transport> sender = network.connect(0);
  std::unique_ptr<detail::Transport> receiver = network.connect(1);

  [[nodiscard]] detail::Packet next_packet() const {
    for (;;) {
      if (const auto packet = receiver->receive(0)) return *packet;
    }
  }
};

}  // namespace

TEST_CASE("The test transport keeps the order of a lane, whichever thread sends", "[transport]") {
  constexpr int count = 50;
  TwoProcesses job;
  std::vector<detail::TransportRequest> transport_requests;
  const auto send_all = [&](int thread) {
    for (int tag = 0; tag < count; ++tag) {
      const detail::Label label{false, detail::ThreadIndex{thread}, {}, tag};
      const detail::TransportRequest request = job.sender->send(ProcessId{1}, 0, label, {}, true);
      if (request != detail::TransportRequest::none) transport_requests.push_back(request);
    }
  };
  send_all(0);
  std::thread(send_all, 1).join();

  for (int i = 0; i < 2 * count; ++i) {
    const detail::Label label = job.next_packet().label;
    REQUIRE(number(label.source) * count + label.tag == i);
  }
  CHECK(job.network.traffic(0, 1).packets == 2 * count);
  CHECK(job.network.traffic(1, 0).packets == 0);
  for (const detail::TransportRequest request : transport_requests) {
    while (!job.sender->test(request)) {
    }
  }
  CHECK_FALSE(job.sender->close());
  CHECK(job.receiver->close());
}

TEST_CASE("The test transport reads a buffer late exactly when it gives a transport request",
          "[transport]") {
  TwoProcesses job;
  int late_reads = 0;
  for (int i = 0; i < 50; ++i) {
    std::array data{std::byte{1}};
    const auto request = job.sender->send(ProcessId{1}, 0, {}, data, true);
    data[0] = std::byte{2};
    const bool late = job.next_packet().bytes[0] == std::byte{2};
    REQUIRE(late == (request != detail::TransportRequest::none));
    late_reads += late ? 1 : 0;
    while (late && !job.sender->test(request)) {
    }
  }
  CHECK(late_reads > 0);
  CHECK(late_reads < 50);
}

}  // namespace weft::test
