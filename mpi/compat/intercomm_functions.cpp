// Making inter-communicators, and asking about them.

#include <tuple>
#include <utility>

#include "lib/coll/run/joining.hpp"
#include "lib/coll/run/splitting.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/own_collectives.hpp"
#include "mpi/compat/transfers.hpp"

namespace weft::detail::compat {

MPI_Comm split_both_groups(MpiCall& call, CommObject& comm, int color, int key) {
  struct Choice {
    int color, key;
  };
  const std::vector<Choice> choices = own_allgather(call, comm, Choice{color, key});
  const auto place_of_rank = [&](int rank) {
    return std::tuple(rank >= comm.first_group(), choices[rank].key, rank);
  };
  int first_group = 0;
  int second_group = 0;
  int ranks_before = 0;
  for (int rank = 0; rank < std::ssize(choices); ++rank) {
    if (choices[rank].color != color) continue;
    ++(rank < comm.first_group() ? first_group : second_group);
    if (place_of_rank(rank) < place_of_rank(comm.comm.rank())) ++ranks_before;
  }
  if (first_group == 0 || second_group == 0) color = no_color;
  return publish_comm(call, comm, split(*comm.communicator, call.origin, color, ranks_before), {},
                      first_group);
}

namespace {

void check_inter(const CommObject& comm) {
  if (!comm.is_inter()) refuse(MPI_ERR_COMM, "the communicator is not an inter-communicator");
}

void comm_test_inter(MpiCall& /*call*/, CommObject& comm, int& is_inter) {
  is_inter = comm.is_inter() ? 1 : 0;
}

void comm_remote_size(MpiCall& /*call*/, CommObject& comm, int& size) {
  check_inter(comm);
  size = comm.peers;
}

void comm_remote_group(MpiCall& call, CommObject& comm, MPI_Group& group) {
  check_inter(comm);
  group = publish_group(call, comm, comm.peer_group());
}

/// What each leader tells the other, before the members of its group.
struct GroupOffer {
  Context context;
  std::int64_t members;
};

// The group whose first member has the lower world rank comes first. That is also the order in
// which Open MPI and MPICH merge two groups that leave it open.
void intercomm_create(MpiCall& call, CommObject& local, int leader, MPI_Comm bridge_handle,
                      int remote_leader, int tag, MPI_Comm& made) {
  check_intra(local);
  check_peer(local, "the local leader", leader);
  const std::span<const WorldRank> ours = local.local_group();
  const auto trade = [&](const auto& outgoing, auto& incoming) {
    if (local.rank() == leader) {
      CommObject& bridge = call.comm_of(bridge_handle);
      check_peer(bridge, "the remote leader", remote_leader);
      const auto transfer = [&](const Buffer& data, TransferMode mode) {
        return checked_transfer(call, bridge, data.data, static_cast<int>(data.bytes),
                                call.for_program(MPI_BYTE), remote_leader, tag, mode);
      };
      send_and_receive(call, bridge, transfer(erase(outgoing), TransferMode::standard),
                       transfer(erase(incoming), TransferMode::receive), MPI_STATUS_IGNORE);
    }
    own_broadcast(call, local, incoming, leader);
  };

  GroupOffer our_offer{new_context(call.endpoint()), std::ssize(ours)};
  GroupOffer their_offer{};
  own_broadcast(call, local, our_offer, leader);
  trade(our_offer, their_offer);
  if (their_offer.members < 1 || their_offer.members > call.rank.world->size() - local.size())
    call.stop("the two groups overlap, or another message has taken the place of the leader's");
  Members all(their_offer.members);
  trade(ours, all);

  const bool comes_first = ours.front() < all.front();
  const auto first_group = static_cast<int>(comes_first ? ours.size() : all.size());
  all.insert(comes_first ? all.begin() : all.end(), ours.begin(), ours.end());
  std::vector<bool> is_member(call.rank.world->size());
  for (const WorldRank member : all) {
    if (is_member.at(number(member)))
      refuse(MPI_ERR_ARG, "world rank {} is in both groups", number(member));
    is_member[number(member)] = true;
  }
  Comm both =
      join_communicator(call.endpoint(), (comes_first ? our_offer : their_offer).context,
                        std::make_shared<RankGroup>(call.endpoint().process(), std::move(all)));
  made = publish_comm(call, local, std::move(both), {}, first_group);
}

void intercomm_merge(MpiCall& call, CommObject& comm, int is_high, MPI_Comm& made) {
  check_inter(comm);
  made = publish_comm(call, comm, split(*comm.communicator, call.origin, 0, is_high != 0 ? 1 : 0));
}

}  // namespace

FunctionTable intercomm_functions() {
  return {
      WEFT_MPI_AS(reading, Comm_test_inter, comm_test_inter),
      WEFT_MPI_AS(reading, Comm_remote_size, comm_remote_size),
      WEFT_MPI(Comm_remote_group, comm_remote_group),
      WEFT_MPI(Intercomm_create, intercomm_create),
      WEFT_MPI(Intercomm_merge, intercomm_merge),
  };
}

}  // namespace weft::detail::compat
