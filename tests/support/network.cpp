#include "tests/support/network.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <utility>

#include <weft/error.hpp>

#include "runtime/backends/emulated/test_controls.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/wire.hpp"

namespace weft::test {

using detail::Label;
using detail::ProcessId;
using detail::TransportRequest;

namespace {

thread_local bool in_transport_call = false;

/// Counts without ordering the threads that count.
void add_relaxed(std::int64_t& counter, std::int64_t amount) {
  __atomic_fetch_add(&counter, amount, __ATOMIC_RELAXED);
}

std::int64_t load_relaxed(const std::int64_t& counter) {
  return __atomic_load_n(&counter, __ATOMIC_RELAXED);
}

}  // namespace

bool inside_transport() { return in_transport_call; }

Traffic& Traffic::operator+=(const Traffic& other) {
  for (const auto field :
       {&Traffic::packets, &Traffic::bare_packets, &Traffic::packet_bytes, &Traffic::data_pieces,
        &Traffic::data_bytes, &Traffic::bytes_from_device, &Traffic::bytes_to_device}) {
    this->*field += load_relaxed(other.*field);
  }
  return *this;
}

struct Network::State {
  State(detail::Shape job_shape, int lane_count, NetworkOptions network_options)
      : shape(std::move(job_shape)), lanes(lane_count), options(std::move(network_options)) {
    const int processes = shape.processes();
    for (int i = 0; i < processes * lanes; ++i) mailboxes.emplace_back(mix(options.seed, 2 * i));
    for (int i = 0; i < processes * processes; ++i)
      links.emplace_back(mix(options.seed, 2 * i + 1));
    traffic.resize(links.size());
  }

  [[nodiscard]] int pair(int from, int to) const { return from * shape.processes() + to; }
  Mailbox& mailbox(int process, int lane) { return mailboxes[process * lanes + lane]; }

  detail::Shape shape;
  int lanes;
  NetworkOptions options;
  std::deque<Mailbox> mailboxes;
  std::deque<DataLink> links;    ///< By `pair`.
  std::vector<Traffic> traffic;  ///< By `pair`.
  std::atomic<int> closed{0};
};

namespace {

class TestTransport final : public detail::Transport {
 public:
  TestTransport(Network::State& network, int process)
      : network_(&network),
        me_(process),
        gpu_aware_(std::ranges::count(network.options.gpu_aware, process) != 0) {}

  [[nodiscard]] detail::TransportLimits limits() const override {
    const NetworkOptions& options = network_->options;
    return {network_->lanes, options.max_bare_tag, options.max_data_tag, gpu_aware_};
  }

  TransportRequest send(ProcessId to, int lane, const Label& label,
                        std::span<const std::byte> bytes, bool /*attended*/) override {
    const Call call(*this);
    check_packet(to, lane, label, bytes);
    require_contract(!sending_[lane].exchange(true, std::memory_order_relaxed),
                     "only one thread at a time sends on a lane");
    if (network_->options.before_send) network_->options.before_send(me_);
    Traffic& traffic = network_->traffic[network_->pair(me_, number(to))];
    add_relaxed(traffic.packets, 1);
    add_relaxed(traffic.bare_packets, label.framed ? 0 : 1);
    add_relaxed(traffic.packet_bytes, std::ssize(bytes));

    auto transfer = network_->mailbox(number(to), lane).post(ProcessId{me_}, label, bytes);
    sending_[lane].store(false, std::memory_order_relaxed);
    if (transfer == nullptr) return TransportRequest::none;
    return issue(std::move(transfer));
  }

  std::optional<detail::Packet> receive(int lane) override {
    const Call call(*this);
    require_contract(lane >= 0 && lane < network_->lanes, "the lane exists");
    if (lane > 0 && is_before(network_->options.slow_until)) return std::nullopt;
    return network_->mailbox(me_, lane).receive();
  }

  TransportRequest send_data(ProcessId to, int tag, std::span<const std::byte> bytes) override {
    return send_piece(to, tag, bytes, false);
  }

  TransportRequest send_data_synchronously(ProcessId to, int tag,
                                           std::span<const std::byte> bytes) override {
    return send_piece(to, tag, bytes, true);
  }

  TransportRequest receive_data(ProcessId from, int tag, std::span<std::byte> bytes) override {
    const Call call(*this);
    const bool on_device = check_piece(from, tag, bytes);
    const int pair = network_->pair(number(from), me_);
    if (on_device) add_relaxed(network_->traffic[pair].bytes_to_device, std::ssize(bytes));
    return issue(network_->links[pair].receive(tag, bytes), false);
  }

  bool test(TransportRequest transport_request) override {
    const Call call(*this);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): `issue` made it from this pointer.
    auto* transfer = reinterpret_cast<WireTransfer*>(transport_request);
    if (transfer->is_piece && is_before(network_->options.slow_until)) return false;
    if (is_taken() || !transfer->advance()) return false;
    if (transfer->is_send) sends_.fetch_sub(1, std::memory_order_relaxed);
    delete transfer;
    return true;
  }

  bool is_taken() override { return is_before(network_->options.taken_until); }

  bool close() override {
    const Call call(*this);
    require_contract(sends_.load(std::memory_order_relaxed) == 0,
                     "close follows the last send's completion");
    if (!closing_.exchange(true, std::memory_order_relaxed)) ++network_->closed;
    if (network_->closed < network_->shape.processes()) return false;
    for (int lane = 0; lane < network_->lanes; ++lane) {
      if (!network_->mailbox(me_, lane).empty()) return false;
    }
    return true;
  }

  [[noreturn]] void abort(int code) noexcept override {
    std::fputs(take_failures().c_str(), stderr);
    std::fflush(nullptr);
    std::_Exit(code);
  }

 private:
  /// Marks the thread as inside the transport, or injects the failure.
  struct Call {
    explicit Call(TestTransport& transport) {
      const Network::State& network = *transport.network_;
      if (network.options.failing_call >= 0 && transport.me_ == network.shape.processes() - 1 &&
          transport.calls_.fetch_add(1, std::memory_order_relaxed) >=
              network.options.failing_call) {
        throw TransportError("the network has failed, as the test asked");
      }
      in_transport_call = true;
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { in_transport_call = false; }
  };

  TransportRequest send_piece(ProcessId to, int tag, std::span<const std::byte> bytes,
                              bool synchronous) {
    const Call call(*this);
    const bool on_device = check_piece(to, tag, bytes);
    const int pair = network_->pair(me_, number(to));
    add_relaxed(network_->traffic[pair].data_pieces, 1);
    add_relaxed(network_->traffic[pair].data_bytes, std::ssize(bytes));
    if (on_device) add_relaxed(network_->traffic[pair].bytes_from_device, std::ssize(bytes));
    return issue(network_->links[pair].send(tag, bytes, synchronous));
  }

  TransportRequest issue(std::unique_ptr<WireTransfer> transfer, bool is_send = true) {
    require_contract(!is_send || !closing_.load(std::memory_order_relaxed),
                     "no send starts after close");
    transfer->is_send = is_send;
    if (is_send) sends_.fetch_add(1, std::memory_order_relaxed);
    return TransportRequest{reinterpret_cast<std::uintptr_t>(transfer.release())};
  }

  /// For the options that hold the first process up.
  [[nodiscard]] bool is_before(std::chrono::steady_clock::time_point until) const {
    return me_ == 0 && until != decltype(until){} && std::chrono::steady_clock::now() < until;
  }

  void check_peer(ProcessId peer) const {
    require_contract(number(peer) >= 0 && number(peer) < network_->shape.processes(),
                     "the peer exists");
  }

  void check_packet(ProcessId to, int lane, Label label, std::span<const std::byte> bytes) const {
    check_peer(to);
    require_contract(!closing_.load(std::memory_order_relaxed), "no packet is sent after close");
    require_contract(lane >= 0 && lane < network_->lanes, "the lane exists");
    require_contract(std::ssize(bytes) <= detail::max_packet_bytes, "a packet fits a lane");
    require_contract(bytes.empty() || !detail::is_protected_device_memory(bytes.data()),
                     "a packet is in host memory");
    if (label.framed) return require_contract(label == Label{}, "a framed label is empty");
    require_contract(
        label.tag >= 0 && label.tag + (label.collective ? 1 : 0) <= network_->options.max_bare_tag,
        "a bare tag fits its field");
    require_contract(number(label.source) < network_->shape.threads(ProcessId{me_}) &&
                         number(label.destination) < network_->shape.threads(to),
                     "a bare label names threads that exist");
  }

  /// Returns whether the piece is in device memory.
  [[nodiscard]] bool check_piece(ProcessId peer, int tag, std::span<const std::byte> bytes) const {
    check_peer(peer);
    require_contract(tag >= 0 && tag <= network_->options.max_data_tag, "a data tag is in range");
    require_contract(std::ssize(bytes) <= detail::max_piece_bytes,
                     "a piece of rendezvous data has a valid size");
    const bool on_device = !bytes.empty() && detail::is_protected_device_memory(bytes.data());
    require_contract(gpu_aware_ || !on_device, "only a GPU-aware transport gets device memory");
    return on_device;
  }

  Network::State* network_;
  int me_;
  bool gpu_aware_;
  std::atomic<std::int64_t> calls_{0};
  std::atomic<int> sends_{0};
  std::array<std::atomic<bool>, detail::max_lanes> sending_{};
  std::atomic<bool> closing_{false};
};

}  // namespace

Network::Network(const detail::Shape& shape, int lanes, NetworkOptions options)
    : state_(std::make_unique<State>(shape, lanes, std::move(options))) {}

Network::~Network() = default;

std::unique_ptr<detail::Transport> Network::connect(int process) {
  return std::make_unique<TestTransport>(*state_, process);
}

Traffic Network::traffic(int from, int to) const {
  return Traffic{} += state_->traffic[state_->pair(from, to)];
}

Traffic Network::total_traffic() const {
  Traffic total;
  for (const Traffic& one : state_->traffic) total += one;
  return total;
}

}  // namespace weft::test
