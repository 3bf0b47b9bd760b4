// Several threads of one process trade with another process.

#include <algorithm>

#include <weft/exchange.hpp>

#include "bench/common/bursts.hpp"
#include "bench/common/launch_check.hpp"
#include "bench/compare/row.hpp"

namespace bench {
namespace {

/// The last near rank sends, and its peer receives. The other ranks only stand by.
struct Ends {
  explicit Ends(const Player& player)
      : sender(player.cast().near.first + player.cast().near.count - 1),
        receiver(player.cast().far.first + player.cast().far.count - 1),
        sends(player.rank() == sender),
        receives(player.rank() == receiver) {}

  int sender;
  int receiver;
  bool sends;
  bool receives;
};

template <class Link>
class LongMessage {
 public:
  LongMessage(Link link, Ends ends, Participant& participant, std::int64_t count)
      : link_(link), ends_(ends), data_(participant.input.first(count)) {}

  void write(double stamp) const { write_ramp(data_, stamp); }
  [[nodiscard]] bool holds(double stamp) const { return is_ramp(data_, stamp); }
  void begin() { link_.isend(data_, ends_.receiver, 0, request_); }
  void end() { link_.wait_all({&request_, 1}); }
  void receive() const { link_.recv(data_, ends_.sender); }
  void stand_by() const {}

 private:
  Link link_;
  Ends ends_;
  Data data_;
  typename Link::Request request_{};
};

/// Every other row of a field.
class Face {
 public:
  Face(Participant& participant, std::int64_t count)
      : count_(count), field_(participant.input.first(2 * count)) {}

  void write(double stamp) const {
    for_each_row(
        [&](std::int64_t at, Data row) { write_ramp(row, stamp + static_cast<double>(at)); });
  }
  [[nodiscard]] bool holds(double stamp) const {
    bool right = true;
    for_each_row(
        [&](std::int64_t at, Data row) { right &= is_ramp(row, stamp + static_cast<double>(at)); });
    return right;
  }

 protected:
  [[nodiscard]] Data field() const { return field_; }

  /// `visit` is also told how many of the face's values come before the row.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    constexpr std::int64_t row_values = 256;
    for (std::int64_t at = 0; at < count_; at += row_values) {
      visit(at, field_.subspan(2 * at, std::min(row_values, count_ - at)));
    }
  }

 private:
  std::int64_t count_;
  Data field_;
};

/// A halo that goes one way. One that also came back would make plain MPI wait for the absent rank.
template <class Link>
class OneWayHalo;

template <>
class OneWayHalo<WeftLink> : public Face {
 public:
  OneWayHalo(WeftLink link, Ends ends, Participant& participant, std::int64_t count)
      : Face(participant, count) {
    std::vector<std::int64_t> indices;
    for_each_row([&](std::int64_t /*at*/, Data row) {
      for (const double& value : row) indices.push_back(&value - field().data());
    });
    std::vector<weft::Neighbour> neighbours;
    if (ends.sends) neighbours.push_back({.rank = ends.receiver, .send = indices});
    if (ends.receives) neighbours.push_back({.rank = ends.sender, .receive = indices});
    plan_ = weft::Exchange(link.comm(), neighbours);
  }

  void begin() { plan_.begin(field()); }
  void end() { plan_.end(); }
  void receive() {
    begin();
    end();
  }
  void stand_by() { receive(); }

 private:
  weft::Exchange plan_;
};

template <>
class OneWayHalo<MpiLink> : public Face {
 public:
  OneWayHalo(MpiLink link, Ends ends, Participant& participant, std::int64_t count)
      : Face(participant, count),
        link_(link),
        ends_(ends),
        packed_(participant.output.first(count)) {}

  void begin() {
    for_each_row([&](std::int64_t at, Data row) { std::ranges::copy(row, &packed_[at]); });
    link_.isend(packed_, ends_.receiver, 0, request_);
  }
  void end() { MpiLink::wait_all({&request_, 1}); }
  void receive() const {
    link_.recv(packed_, ends_.sender);
    for_each_row(
        [&](std::int64_t at, Data row) { std::copy_n(&packed_[at], row.size(), row.data()); });
  }
  void stand_by() const {}

 private:
  MpiLink link_;
  Ends ends_;
  Data packed_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

/// Times a receiver whose sender has begun a transfer and gone away. The sender comes back early
/// once the data has arrived, which shortens the run and changes no wait.
template <class Link, class Transfer>
class AbsentSenderLoop {
 public:
  AbsentSenderLoop(Link link, Player& player, Participant& participant, std::int64_t bytes)
      : link_(link),
        player_(&player),
        ends_(player),
        transfer_(link, ends_, participant, bytes / 8) {}

  double operator()(std::int64_t transfers) {
    constexpr double away_seconds = 50e-3;
    constexpr double patience_seconds = 5e-3;
    double total = 0;
    for (std::int64_t i = 0; i < transfers; ++i) {
      ++stamp_;
      link_.poll();  // Takes in what the last transfer has left, such as acknowledgements.
      if (ends_.sends) {
        transfer_.write(stamp_);
        transfer_.begin();
      }
      player_->meet();
      total += player_->meet(link_, ends_.receives ? time_receiving() : 0, away_seconds).largest;
      if (ends_.sends) {
        transfer_.end();
      } else if (ends_.receives) {
        expect_right_data(transfer_.holds(stamp_));
      } else {
        transfer_.stand_by();
      }
      player_->meet(link_, 0, patience_seconds);
    }
    return total;
  }

 private:
  double time_receiving() {
    Player::settle();
    const Stopwatch watch;
    transfer_.receive();
    return watch.seconds();
  }

  Link link_;
  Player* player_;
  Ends ends_;
  Transfer transfer_;
  double stamp_ = 0;
};

/// `prepare` takes a link of either kind, the player and the participant.
template <class Prepare>
std::vector<Contender> on_weft_and_mpi(const Prepare& prepare) {
  return {{"Weft", Players::ranks,
           [=](Participant& participant) {
             return prepare(WeftLink(*participant.world), *participant.weft_player, participant);
           }},
          {"MPI", Players::processes, [=](Participant& participant) {
             return prepare(MpiLink(MPI_COMM_WORLD), *participant.mpi_player, participant);
           }}};
}

void add_burst_row(Catalogue& catalogue, Direction direction, std::int64_t bytes,
                   std::optional<Target> target) {
  const Burst burst = Burst::of(direction, bytes, catalogue.ranks);
  const auto prepare = [burst]<class Link>(Link link, Player& player,
                                           Participant& /*participant*/) {
    return make_loop<BurstLoop<Link>>(link, player, burst);
  };
  catalogue
      .add(Shape::hybrid, direction == Direction::near_sends ? "send" : "receive", bytes, target,
           on_weft_and_mpi(prepare))
      .operations_per_iteration = burst.messages;
}

template <template <class> class Transfer>
void add_wait_rows(Catalogue& catalogue, const char* benchmark) {
  for (const std::int64_t bytes : catalogue.sizes({128 * kib, mib, 8 * mib})) {
    const auto prepare = [bytes]<class Link>(Link link, Player& player, Participant& participant) {
      return make_loop<AbsentSenderLoop<Link, Transfer<Link>>>(link, player, participant, bytes);
    };
    catalogue.add(Shape::hybrid, benchmark, bytes,
                  target_if(bytes >= 128 * kib && bytes <= 8 * mib,
                            {.speed_up = 1 / 1.2, .spare_seconds = 0.1e-3}),
                  on_weft_and_mpi(prepare));
  }
}

}  // namespace

void add_hybrid_rows(Catalogue& catalogue) {
  for (const std::int64_t bytes : catalogue.sizes({8})) {
    add_burst_row(catalogue, Direction::near_sends, bytes,
                  target_if(bytes == 8, {told_to_use_tcp() ? 0.95 : 0.55}));
  }
  for (const std::int64_t bytes : catalogue.sizes({8, 4 * mib})) {
    add_burst_row(catalogue, Direction::near_receives, bytes,
                  bytes == 8 ? Target{0.7} : target_if(bytes == 4 * mib, {0.9}));
  }
  add_wait_rows<LongMessage>(catalogue, "isend-wait");
  add_wait_rows<OneWayHalo>(catalogue, "halo-wait");
}

}  // namespace bench
