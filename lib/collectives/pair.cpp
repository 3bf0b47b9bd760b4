#include "lib/collectives/pair.hpp"

#include <algorithm>
#include <array>

#include "lib/collectives/across.hpp"
#include "lib/collectives/arguments.hpp"

namespace weft::detail {
namespace {

/// Every collective of two ranks is at most one message each way, and some work on one's own part.
class Pair {
 public:
  Pair(Communicator& communicator, const CollectiveCall& described, const Call& call, int my_tag,
       int their_tag)
      : communicator_(communicator),
        rank_(communicator.rank()),
        described_(described),
        call_(call),
        me_(communicator.me()),
        other_(1 - me_),
        process_(rank_.process().shape().process_of(communicator.world_rank(other_))),
        my_tag_(my_tag),
        their_tag_(their_tag) {}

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
    alignas(cache_line_bytes) std::array<std::byte, across::short_bytes> theirs;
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
    return static_cast<std::uint32_t>(data.size()) /
           static_cast<std::uint32_t>(described_.reduction.element_bytes);
  }

  void send(Bytes data) {
    sending_ =
        rank_.processes().hold(rank_.process().transport().send_bulk(process_, their_tag_, data));
  }
  void finish_sending() {
    wait([this] { return rank_.processes().test(sending_); });
  }

  void receive(Bytes data) {
    ProcessLinks& links = rank_.processes();
    const Ticket ticket =
        links.hold(rank_.process().transport().receive_bulk(process_, my_tag_, data));
    links.test(sending_);  // While the other's message is on its way.
    std::int64_t bytes = 0;
    wait([&] { return (bytes = links.test_receive(ticket)) != not_yet_received; });
    if (bytes != length(data)) fail_for_size(communicator_, call_, other_, length(data), bytes);
  }

  template <class Condition>
  void wait(Condition holds) {
    for (int tries = rank_.crowded() || rank_.is_busy() ? 1 : ticket_spins; tries > 0; --tries) {
      if (holds()) return;
    }
    wait_long(&holds);
  }
  [[gnu::noinline]] void wait_long(FunctionRef<bool()> holds) {
    rank_.wait_until(call_, holds, [&](Needs& needs) {
      needs.add(Need::What::partner, {communicator_.context(), communicator_.world_rank(other_), 0},
                communicator_);
    });
  }

  Communicator& communicator_;
  Rank& rank_;
  const CollectiveCall& described_;
  const Call& call_;
  int me_;
  int other_;
  ProcessId process_;
  int my_tag_;
  int their_tag_;
  std::optional<Ticket> sending_;
};

}  // namespace

[[gnu::flatten, gnu::noinline]] bool perform_in_pair(Communicator& communicator,
                                                     const CollectiveCall& described,
                                                     const Call& call) {
  Rank& rank = communicator.rank();
  const std::optional<int> my_tag = communicator.membership().direct_tag(communicator.me());
  const std::optional<int> their_tag = communicator.membership().direct_tag(1 - communicator.me());
  // No algorithm divides data that is this short.
  const std::int64_t bytes = std::max(described.input.bytes, described.output.bytes);
  if (!my_tag || !their_tag || bytes >= across::short_bytes ||
      2 * bytes > rank.settings().collective_chunk_bytes || !communicator.allows_shortcuts(false) ||
      !communicator.queued().empty()) {
    return false;
  }

  Blocks input;
  Blocks output;
  PooledBytes extents;
  read_arguments(communicator, described, call, input, output, extents);
  rank.processes().flush();
  try {
    Pair(communicator, described, call, *my_tag, *their_tag).run(input, output);
  } catch (...) {
    rank.fail_with_current_exception();
  }
  rank.progress_if_busy();
  return true;
}

}  // namespace weft::detail
