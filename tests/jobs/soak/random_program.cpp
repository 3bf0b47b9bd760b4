// A program is a series of rounds, each on one of a few communicators. All ranks draw the same
// rounds, and each chooses alone how to play its part. A rank waits only for what its peers do in
// the same round or an earlier one, so the program cannot deadlock. Operations stay pending over
// several rounds.

#include "tests/jobs/soak/random_program.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <optional>
#include <string>

#include <weft/runner.hpp>

#include "tests/jobs/soak/halo.hpp"
#include "tests/jobs/soak/parcel.hpp"
#include "tests/support/collective_case.hpp"
#include "tests/support/expect.hpp"

namespace weft::test {
namespace {

/// Between processes: each side of what a batch holds, of what goes ahead, and of what is eager.
constexpr std::array<std::int64_t, 6> packet_sizes{2048, 2049, 4000, 4001, 32'768, 32'769};

Bytes as_bytes(const Words& words) {
  const auto bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

/// Every rank sends to the one at the same distance. A tag serves one round, so that a receive from
/// any source knows what it will get.
struct Shift {
  Shift(const Comm& on, Random& shared, int round)
      : comm(on),
        to((comm.rank() + shared.below(comm.size())) % comm.size()),
        from((2 * comm.rank() + comm.size() - to) % comm.size()),
        tag{shared.one_in(3) ? 0x7fff'ffff - round : round},
        key(shared.next()) {}

  [[nodiscard]] std::uint64_t id(int sender, std::int64_t index) const {
    return key + static_cast<std::uint64_t>(index) * comm.size() + sender;
  }

  const Comm& comm;
  int to;
  int from;
  Tag tag;
  std::uint64_t key;
};

class Player {
 public:
  Player(const Comm& world, std::uint64_t seed, std::int64_t messages)
      : world_(world),
        seed_(seed),
        quota_((messages + world.size() - 1) / world.size()),
        own_(mix(seed, ~std::uint64_t{0} - world.rank())),
        queue_(world.runner().make_queue()) {
    for (Comm& comm : comms_) comm = world.dup();
  }

  Tally play() {
    for (int round = 0; tally_.messages < quota_; ++round) {
      const Context context("round " + std::to_string(round));
      Random shared(mix(seed_, round));
      const int slot = shared.below(comms_.size() + 2);
      const Comm& comm = slot < std::ssize(comms_) ? comms_[slot] : world_;
      const int activity = shared.below(19);
      if (activity < 7) {
        exchange(Shift(comm, shared, round), shared);
      } else if (activity < 11) {
        stream(Shift(comm, shared, round), shared);
      } else if (activity < 15) {
        collective(comm, shared);
      } else if (activity < 18) {
        halo(Shift(comm, shared, round), shared);
      } else {
        split(comm, shared);
      }
      finish_down_to(own_.below(40));
      if (halo_ && own_.one_in(3)) halo_->finish(own_);
    }
    if (halo_) halo_->finish(own_);
    finish_down_to(0);
    return tally_;
  }

 private:
  void finish_down_to(std::size_t parcels) {
    while (pending_.size() > parcels) {
      const auto parcel = std::next(pending_.begin(), own_.below(pending_.size()));
      parcel->finish();
      pending_.erase(parcel);
    }
  }

  Parcel& new_parcel(Bytes before, Bytes after) {
    const bool on_device = own_.one_in(8);
    tally_.device_buffers += on_device ? 1 : 0;
    return pending_.emplace_back(std::move(before), std::move(after),
                                 on_device ? &queue_ : nullptr);
  }

  /// The calls of a communicator, in queue order or not.
  detail::UnevenCollectives calls_of(const Comm& comm) {
    if (own_.one_in(4)) return comm.on(queue_);
    return comm;
  }

  /// A few messages of any size, by any kind of call.
  void exchange(const Shift& shift, Random& shared) {
    std::vector<std::int64_t> sizes(1 + shared.below(6));
    for (std::int64_t& size : sizes) {
      size = shared.one_in(3) ? shared.pick(boundary_sizes) : shared.below(2 << shared.below(15));
      if (shared.one_in(6)) size = shared.pick(packet_sizes);
    }
    std::optional<Batch> batch;
    if (own_.one_in(4)) batch.emplace(shift.comm);
    // Whichever side goes first must not block.
    const bool receives_first = own_.one_in(2);
    for (const bool first : {true, false}) {
      for (int index = 0; index < std::ssize(sizes); ++index) {
        const bool blocks = !first && own_.one_in(2);
        first == receives_first ? receive(shift, index, sizes[index], blocks)
                                : send(shift, index, sizes[index], blocks);
      }
    }
  }

  void send(const Shift& shift, int index, std::int64_t size, bool blocks) {
    const Bytes data = payload(size, shift.id(shift.comm.rank(), index));
    Parcel& parcel = new_parcel(data, data);
    const detail::UnevenCollectives calls = calls_of(shift.comm);
    const std::span<std::byte> bytes = parcel.bytes();
    const bool synchronous = own_.one_in(4);
    if (blocks) {
      synchronous ? calls.ssend(bytes, shift.to, shift.tag)
                  : calls.send(bytes, shift.to, shift.tag);
      parcel.overwrite();
      return;
    }
    parcel.request = synchronous ? calls.issend(bytes, shift.to, shift.tag)
                                 : calls.isend(bytes, shift.to, shift.tag);
    if (own_.one_in(4)) {
      if (own_.one_in(2)) static_cast<void>(parcel.request.test());
      parcel.request = {};
      parcel.overwrite();
      ++tally_.dropped_requests;
    }
  }

  void receive(const Shift& shift, int index, std::int64_t size, bool blocks) {
    ++tally_.messages;
    const std::int64_t room = size + own_.below(9);
    Bytes after = blank(room);
    fill_payload(std::span(after).first(size), shift.id(shift.from, index));
    Parcel& parcel = new_parcel(blank(room), std::move(after));
    const detail::UnevenCollectives calls = calls_of(shift.comm);
    const int wildcard = own_.below(4);
    const int source = wildcard == 0 ? any_source : shift.from;
    const Tag tag = wildcard == 1 ? any_tag : shift.tag;

    if (blocks) {
      const Status status = own_.one_in(2) ? calls.recv(parcel.bytes(), source, tag)
                                           : calls.recv(parcel.bytes(), calls.mprobe(source, tag));
      expect_status(status, shift.from, shift.tag, size);
      return;
    }
    parcel.request = calls.irecv(parcel.bytes(), source, tag);
    // Both of these race with the message. It lands whole, or is left for the next receive.
    const int whim = own_.below(8);
    if (whim < 2) static_cast<void>(shift.comm.iprobe(source, tag));
    if (whim == 0 && parcel.request.cancel()) {
      ++tally_.cancels;
      parcel.request = calls.irecv(parcel.bytes(), source, tag);
    } else if (whim == 1 && size >= 8) {
      ++tally_.dropped_requests;
      parcel.request = {};
      if (parcel.has_landed()) return;
      parcel.request = calls.irecv(parcel.bytes(), source, tag);
    }
    parcel.expected_status = Status{shift.from, shift.tag, size};
  }

  /// Many short messages, in windows that may pass the credits.
  void stream(const Shift& shift, Random& shared) {
    constexpr std::int64_t slot_bytes = 96;
    const std::int64_t count = 1 + shared.below(1 + quota_ / 8);
    const std::int64_t window = std::min<std::int64_t>(count, 64 << shared.below(7));
    const auto size_of = [](std::uint64_t id) { return static_cast<int>(mix(id) % slot_bytes); };
    Bytes outgoing(window * slot_bytes);
    std::array<std::byte, slot_bytes> incoming{};
    std::vector<Request> requests;

    for (std::int64_t first = 0; first < count; first += window) {
      const std::int64_t last = std::min(count, first + window);
      std::optional<Batch> batch;
      if (!own_.one_in(4)) batch.emplace(shift.comm);
      const bool drops = own_.one_in(8);
      for (std::int64_t index = first; index < last; ++index) {
        const std::uint64_t id = shift.id(shift.comm.rank(), index);
        const auto bytes = std::span(outgoing).subspan((index - first) * slot_bytes, size_of(id));
        fill_payload(bytes, id);
        requests.push_back(shift.comm.isend(bytes, shift.to, shift.tag));
        if (drops) requests.pop_back();
      }
      if (drops) tally_.dropped_requests += last - first;
      batch.reset();
      const int source = own_.one_in(2) ? any_source : shift.from;
      for (std::int64_t index = first; index < last; ++index) {
        const std::uint64_t id = shift.id(shift.from, index);
        expect_status(shift.comm.recv(incoming, source, shift.tag), shift.from, shift.tag,
                      size_of(id));
        expect_payload(std::span(incoming).first(size_of(id)), id);
      }
      wait_all(requests);
      requests.clear();
    }
    tally_.messages += count;
  }

  void collective(const Comm& comm, Random& shared) {
    ++tally_.collectives;
    const CollectiveCase call = random_case(shared, comm.size());
    const CollectivePart part(call, comm.rank(), comm.size());
    Parcel& parcel = new_parcel(as_bytes(part.memory_before()), as_bytes(part.memory_after()));
    const std::span<std::byte> bytes = parcel.bytes();
    parcel.request = part.start(
        calls_of(comm), {reinterpret_cast<Word*>(bytes.data()), bytes.size() / sizeof(Word)});
    if (call.nonblocking && own_.one_in(4)) {
      parcel.request = {};
      ++tally_.dropped_requests;
    }
  }

  /// A few exchanges, on a new plan or on the last one. The last of them is left pending.
  void halo(const Shift& shift, Random& shared) {
    if (!halo_ || shared.one_in(2)) {
      if (halo_) halo_->finish(own_);
      halo_.emplace(shift.comm, shift.to, shift.from, shared, own_);
    }
    for (int left = 1 + shared.below(6); left > 0; --left) {
      ++tally_.halo_exchanges;
      halo_->finish(own_);
      halo_->begin(queue_, shared, own_);
    }
  }

  /// The communicator that is replaced may still have operations pending.
  void split(const Comm& parent, Random& shared) {
    ++tally_.splits;
    const int slot = shared.below(comms_.size());
    const int colors = 1 + shared.below(3);
    comms_[slot] = parent.split(own_.below(colors), own_.below(3));
  }

  const Comm& world_;
  std::uint64_t seed_;
  std::int64_t quota_;  ///< The messages that this rank is to receive.
  Random own_;
  RunQueue queue_;
  std::array<Comm, 3> comms_;
  std::list<Parcel> pending_;
  std::optional<Halo> halo_;
  Tally tally_;
};

}  // namespace

Tally run_random_program(const Comm& world, std::uint64_t seed, std::int64_t messages) {
  const Context context("program " + std::to_string(seed));
  const Tally mine = Player(world, seed, messages).play();
  return world.allreduce(mine, [](const Tally& a, const Tally& b) { return a + b; });
}

}  // namespace weft::test
