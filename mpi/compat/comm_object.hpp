// Communicators and groups as the program knows them.

#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lib/coll/core/collective_communicator.hpp"
#include "mpi/compat/attribute_set.hpp"
#include "mpi/compat/entry_points.hpp"
#include "mpi/compat/handle_table.hpp"

namespace weft::detail::compat {

class MpiCall;
struct Topology;

using Members = std::vector<WorldRank>;

struct GroupObject {
  /// A communicator's group shares its table.
  std::shared_ptr<const Members> members;
};

/// The program's handle, and each request, message or window on the communicator, hold one count.
///
/// An inter-communicator is one of Weft's that has the ranks of one group and then those of the
/// other. A *peer* is a rank that a message can name: any rank, or there one of the remote group.
struct CommObject : ErrorOwner, Link<> {
  static constexpr ObjectKind kind = ObjectKind::comm;

  /// A new object of the rank, which has no communicator and no handle yet.
  static CommObject& make(MpiRank& rank, MPI_Errhandler error_handler);
  static CommObject& of(const MpiCall& call, MPI_Comm handle);
  /// For an inter-communicator, `first_group` is the size of the group that comes first.
  void adopt(Comm made, int first_group = 0);
  void release() {
    if (--owners == 0) [[unlikely]]
      retire();
  }
  [[gnu::noinline]] void retire();

  [[nodiscard]] MPI_Comm handle() const { return handle_with<MPI_Comm>(handle_bits); }
  [[nodiscard]] bool is_inter() const { return first_peer != first_local; }
  /// What `adopt` was given.
  [[nodiscard]] int first_group() const { return first_peer + first_local; }
  [[nodiscard]] int rank() const { return comm.rank() - first_local; }
  [[nodiscard]] int size() const { return is_inter() ? comm.size() - peers : peers; }
  [[nodiscard]] std::span<const WorldRank> local_group() const {
    return std::span(communicator->ranks()->members).subspan(first_local, size());
  }
  [[nodiscard]] std::span<const WorldRank> peer_group() const {
    return std::span(communicator->ranks()->members).subspan(first_peer, peers);
  }

  CollectiveCommunicator* communicator = nullptr;  ///< That of `comm`.
  int owners = 1;
  int peers = 0;
  int first_peer = 0;  ///< Its rank in `comm`.
  int first_local = 0;
  Comm comm;
  std::string name;
  AttributeSet<MPI_Comm> attributes;
  std::shared_ptr<const Topology> topology;
};

/// Gives the program a communicator that was made from `parent`, or `MPI_COMM_NULL` if it is empty.
MPI_Comm publish_comm(MpiCall& call, const CommObject& parent, Comm made,
                      std::shared_ptr<const Topology> topology = {}, int first_group = 0);
/// `MPI_Comm_split` on an inter-communicator.
MPI_Comm split_both_groups(MpiCall& call, CommObject& comm, int color, int key);

/// The members of a group that the program names.
const Members& members_of(MpiCall& call, MPI_Group group);
MPI_Group publish_group(MpiCall& call, std::shared_ptr<const Members> members);
/// `part` is the local group of `comm`, or its peers.
MPI_Group publish_group(MpiCall& call, const CommObject& comm, std::span<const WorldRank> part);
/// `MPI_IDENT`, `MPI_SIMILAR` or `MPI_UNEQUAL`.
int compare_members(std::span<const WorldRank> first, std::span<const WorldRank> second);
/// The rank of a member, or `MPI_UNDEFINED`.
int rank_among(const Members& members, WorldRank member);

}  // namespace weft::detail::compat
