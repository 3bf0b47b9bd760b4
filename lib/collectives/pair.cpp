#include "lib/collectives/pair.hpp"

#include <algorithm>
#include <array>

#include "lib/collectives/arguments.hpp"

namespace weft::detail {
namespace {

[[gnu::noinline]] void wait_long(Communicator& communicator, const Call& call,
                                 FunctionRef<bool()> holds) {
  communicator.rank().wait_until(
      call, holds, [&](Needs& needs) { needs.add_partner(communicator, 1 - communicator.me()); });
}

/// Every collective of two ranks is at most one message each way, and some work on one's own part.
class Pair {
 public:
  Pair(Communicator& communicator, const PairRoute& route, const CollectiveCall& described,
       const Call& call)
      : communicator_(communicator),
        rank_(communicator.rank()),
        route_(route),
        described_(described),
        call_(call),
        me_(communicator.me()),
        other_(1 - me_) {}

  void run(const Blocks& input, const Blocks& output) {
    const bool is_root = me_ == described_.root;
    const Bytes in = input.whole();
    const Bytes out = output.whole();
    switch (described_.kind) {
      case CollectiveKind::barrier:
        send(in);
        receive(out);
        break;
      case CollectiveKind::broadcast:
        is_root ? send(out) : receive(out);
        break;
      case CollectiveKind::allreduce:
        send(in);
        combine(in, out);
        break;
      case CollectiveKind::reduce:
        is_root ? combine(in, out) : send(in);
        break;
      case CollectiveKind::reduce_scatter:
        if (out.empty()) break;
        send(input.block(other_));
        combine(input.block(me_), out);
        break;
      case CollectiveKind::scan:
      case CollectiveKind::exscan:
        if (!out.empty()) scan(in, out);
        break;
      case CollectiveKind::gather:
      case CollectiveKind::gatherv:
        is_root ? trade({}, output.block(other_), in, output.block(me_)) : trade(in, {});
        break;
      case CollectiveKind::scatter:
      case CollectiveKind::scatterv:
        is_root ? trade(input.block(other_), {}, input.block(me_), out) : trade({}, out);
        break;
      case CollectiveKind::allgather:
      case CollectiveKind::allgatherv:
        trade(in, output.block(other_), in, output.block(me_));
        break;
      case CollectiveKind::alltoall:
      case CollectiveKind::alltoallv:
        trade(input.block(other_), output.block(other_), input.block(me_), output.block(me_));
        break;
    }
    finish_sending();
  }

 private:
  static void copy(Bytes from, Bytes to) {
    if (from.data() != to.data()) copy_host(to.data(), from.data(), length(from));
  }

  /// An empty block is not sent.
  void trade(Bytes outgoing, Bytes incoming, Bytes own = {}, Bytes own_place = {}) {
    if (!outgoing.empty()) send(outgoing);
    copy(own, own_place);
    if (!incoming.empty()) receive(incoming);
  }

  void combine(Bytes mine, Bytes out) {
    alignas(cache_line_bytes) std::array<std::byte, short_message_bytes> theirs;
    receive({theirs.data(), mine.size()});
    finish_sending();
    const Reduction& reduction = described_.reduction;
    reduction.combine(reduction.state, out.data(), me_ == 0 ? mine.data() : theirs.data(),
                      me_ == 0 ? theirs.data() : mine.data(), count_in(mine));
  }

  void scan(Bytes in, Bytes out) {
    const bool inclusive = described_.kind == CollectiveKind::scan;
    if (me_ == 1) return inclusive ? combine(in, out) : receive(out);
    send(in);
    finish_sending();
    const Reduction& reduction = described_.reduction;
    inclusive ? copy(in, out) : reduction.identity(reduction.state, out.data(), count_in(out));
  }

  [[nodiscard]] std::int64_t count_in(Bytes data) const {
    return how_many(length(data), described_.reduction.element_bytes);
  }

  void send(Bytes data) {
    sending_ = rank_.processes().hold(
        rank_.process().transport().send_bulk(route_.process, route_.send_tag, data));
  }
  void finish_sending() {
    if (!sending_) return;
    wait([&links = rank_.processes(), ticket = *sending_] { return links.test_send(ticket); });
    sending_.reset();
  }

  void receive(Bytes data) {
    ProcessLinks& links = rank_.processes();
    const Ticket ticket = links.hold(
        rank_.process().transport().receive_bulk(route_.process, route_.receive_tag, data));
    // This costs nothing while the other's message is on its way.
    if (sending_ && links.test_send(*sending_)) sending_.reset();
    std::int64_t bytes = 0;
    wait([&links, &bytes, ticket] {
      return (bytes = links.test_receive(ticket)) != not_yet_received;
    });
    if (bytes != length(data)) fail_for_size(communicator_, call_, other_, length(data), bytes);
  }

  template <class Condition>
  void wait(Condition holds) {
    if (holds()) return;
    for (int tries = rank_.crowded() || rank_.is_busy() ? 0 : ticket_spins; tries > 0; --tries) {
      if (holds()) return;
    }
    const Condition copy = holds;  // Only this way needs it in memory.
    wait_long(communicator_, call_, &copy);
  }

  Communicator& communicator_;
  Rank& rank_;
  const PairRoute& route_;
  const CollectiveCall& described_;
  const Call& call_;
  int me_;
  int other_;
  std::optional<Ticket> sending_;
};

}  // namespace

[[gnu::flatten, gnu::noinline]] bool perform_in_pair(Communicator& communicator,
                                                     const PairRoute& route,
                                                     const CollectiveCall& described,
                                                     const Call& call) {
  Rank& rank = communicator.rank();
  // No algorithm divides data that is this short.
  const std::int64_t bytes = std::max(described.input.bytes, described.output.bytes);
  if (bytes >= short_message_bytes || 2 * bytes > rank.settings().collective_chunk_bytes ||
      !communicator.queued().empty()) {
    return false;
  }

  Blocks input;
  Blocks output;
  PooledBytes extents;
  read_arguments(communicator, described, call, input, output, extents);
  rank.processes().flush();
  try {
    Pair(communicator, route, described, call).run(input, output);
  } catch (...) {
    rank.fail_with_current_exception();
  }
  rank.progress_if_busy();
  return true;
}

}  // namespace weft::detail
