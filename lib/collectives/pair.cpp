#include "lib/collectives/pair.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "lib/collectives/arguments.hpp"

namespace weft::detail {
namespace {

// Up to here, one more copy costs less than setting up a receive for the caller's buffer.
constexpr std::int64_t longest_copied_bytes = 1024;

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
        links_(rank_.processes()),
        route_(route),
        described_(described),
        call_(call),
        me_(communicator.me()),
        other_(1 - me_) {}

  void run(CollectiveKind kind, const Blocks& input, const Blocks& output) {
    const bool is_root = me_ == described_.root;
    const Bytes in = input.whole();
    const Bytes out = output.whole();
    switch (kind) {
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
        if (!out.empty()) scan(in, out, kind == CollectiveKind::scan);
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
    const std::byte* theirs = receive_short(length(mine));
    finish_sending();
    const Reduction& reduction = described_.reduction;
    reduction.combine(reduction.state, out.data(), me_ == 0 ? mine.data() : theirs,
                      me_ == 0 ? theirs : mine.data(), count_in(mine));
  }

  void scan(Bytes in, Bytes out, bool inclusive) {
    if (me_ == 1) return inclusive ? combine(in, out) : receive(out);
    send(in);
    finish_sending();
    const Reduction& reduction = described_.reduction;
    inclusive ? copy(in, out) : reduction.identity(reduction.state, out.data(), count_in(out));
  }

  [[nodiscard]] std::int64_t count_in(Bytes data) const {
    return how_many(length(data), described_.reduction.element_bytes);
  }

  void send(Bytes data) { sending_ = links_.send_piece(route_.process, route_.send_tag, data); }
  void finish_sending() {
    if (!sending_) return;
    wait([&links = links_, ticket = *sending_] { return links.test_send(ticket); });
    sending_.reset();
  }

  void receive(Bytes data) {
    if (length(data) <= longest_copied_bytes) {
      copy_host(data.data(), receive_short(length(data)), length(data));
    } else {
      finish_receiving(links_.receive_piece(route_.process, route_.receive_tag, data),
                       length(data));
    }
  }
  const std::byte* receive_short(std::int64_t bytes) {
    finish_receiving(links_.receive_short_piece(route_.process, route_.receive_tag), bytes);
    return links_.landing();
  }
  void finish_receiving(Ticket ticket, std::int64_t expected_bytes) {
    links_.test(sending_);  // This costs nothing while the other's message is on its way.
    std::int64_t bytes = 0;
    wait([&links = links_, &bytes, ticket] {
      return (bytes = links.test_receive(ticket)) != not_yet_received;
    });
    if (bytes != expected_bytes) fail_for_size(communicator_, call_, other_, expected_bytes, bytes);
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
  ProcessLinks& links_;
  const PairRoute& route_;
  const CollectiveCall& described_;
  const Call& call_;
  int me_;
  int other_;
  std::optional<Ticket> sending_;
};

/// One copy for each kind, so that each holds only its own checks and steps.
template <CollectiveKind kind>
[[gnu::flatten]] bool perform_kind(Communicator& communicator, const PairRoute& route,
                                   const CollectiveCall& described, const Call& call) {
  if (described.kind != kind) __builtin_unreachable();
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
    Pair(communicator, route, described, call).run(kind, input, output);
  } catch (...) {
    rank.fail_with_current_exception();
  }
  rank.progress_if_busy();
  return true;
}

template <std::size_t... kinds>
constexpr auto performers_of(std::index_sequence<kinds...> /*all*/) {
  return std::array{&perform_kind<static_cast<CollectiveKind>(kinds)>...};
}

}  // namespace

bool perform_in_pair(Communicator& communicator, const PairRoute& route,
                     const CollectiveCall& described, const Call& call) {
  static constexpr auto performers = performers_of(
      std::make_index_sequence<static_cast<std::size_t>(CollectiveKind::alltoallv) + 1>());
  return performers[static_cast<std::size_t>(described.kind)](communicator, route, described, call);
}

}  // namespace weft::detail
