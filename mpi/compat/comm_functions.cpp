// Making, naming and freeing communicators.

#include <utility>

#include "lib/coll/run/joining.hpp"
#include "lib/coll/run/splitting.hpp"
#include "lib/coll/run/start.hpp"
#include "lib/team/rank.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/object_labels.hpp"
#include "mpi/compat/own_collectives.hpp"
#include "mpi/compat/request_object.hpp"

namespace weft::detail::compat {

CommObject& CommObject::make(MpiRank& rank, MPI_Errhandler error_handler) {
  auto* object = new CommObject;
  object->error_handler = error_handler;
  rank.all_comms.push_back(*object);
  return *object;
}

void CommObject::adopt(Comm made, int first_group) {
  comm = std::move(made);
  communicator = &CollectiveCommunicator::of(MessageAccess::open(comm, {"weft-exec"}));
  const bool comes_first = comm.rank() < first_group;
  first_peer = comes_first ? first_group : 0;
  first_local = comes_first ? 0 : first_group;
  peers = first_local > 0 ? first_group : comm.size() - first_group;
}

void CommObject::retire() {
  unlink();
  delete this;
}

MPI_Comm publish_comm(MpiCall& call, const CommObject& parent, Comm made,
                      std::shared_ptr<const Topology> topology, int first_group) {
  if (!made) return call.for_program(MPI_COMM_NULL);
  CommObject& object = CommObject::make(call.rank, parent.error_handler);
  object.adopt(std::move(made), first_group);
  object.topology = std::move(topology);
  object.handle_bits = bits_of(call.rank.comms.add(object));
  return object.handle();
}

namespace {

void comm_rank(MpiCall& /*call*/, CommObject& comm, int& rank) { rank = comm.rank(); }

void comm_size(MpiCall& /*call*/, CommObject& comm, int& size) { size = comm.size(); }

void comm_get_parent(MpiCall& call, MPI_Comm& parent) { parent = call.for_program(MPI_COMM_NULL); }

void comm_compare(MpiCall& call, CommObject& comm, MPI_Comm other_handle, int& result) {
  const CommObject& other = call.comm_of(other_handle);
  const int local = compare_members(comm.local_group(), other.local_group());
  const int remote = compare_members(comm.peer_group(), other.peer_group());
  if (&comm == &other) {
    result = MPI_IDENT;
  } else if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL) {
    result = MPI_UNEQUAL;
  } else {
    result = local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
  }
}

void comm_group(MpiCall& call, CommObject& comm, MPI_Group& group) {
  group = publish_group(call, comm, comm.local_group());
}

void comm_dup(MpiCall& call, CommObject& comm, MPI_Comm& made) {
  made = publish_comm(call, comm, duplicate(*comm.communicator, call.origin), comm.topology,
                      comm.first_group());
  check_callback(comm.attributes.copy_to(comm.handle(), call.comm_of(made).attributes));
}

void comm_dup_with_info(MpiCall& call, CommObject& comm, MPI_Info /*hints*/, MPI_Comm& made) {
  comm_dup(call, comm, made);
}

/// Makes the duplicate once the first rank's context has arrived.
struct DuplicateSequel final : Sequel {
  DuplicateSequel(CommObject& original, CommObject& copy)
      : parent(original), child(copy), context(new_context(original.communicator->endpoint())) {}

  Operation* next(MpiCall& call) override {
    child.adopt(join_communicator(call.endpoint(), context, parent.communicator->ranks()),
                parent.first_group());
    call.rank.comms.fill(child.handle(), child);
    return nullptr;
  }

  CommObject& parent;
  CommObject& child;
  Context context;
};

// The handle is refused until the request is complete.
void comm_idup(MpiCall& call, CommObject& comm, MPI_Comm& made, MPI_Request& request) {
  CommObject& child = CommObject::make(call.rank, comm.error_handler);
  child.topology = comm.topology;
  check_callback(comm.attributes.copy_to(comm.handle(), child.attributes));
  auto sequel = std::make_unique<DuplicateSequel>(comm, child);
  const Buffer context = erase(sequel->context, true);
  Operation& broadcast =
      start_collective(*comm.communicator, {CollectiveKind::broadcast, 0, context, context},
                       call.origin, nullptr, {});
  made = call.rank.comms.reserve();
  child.handle_bits = bits_of(made);
  request = RequestObject::make(call, comm, &broadcast, std::move(sequel)).handle;
}

void comm_split(MpiCall& call, CommObject& comm, int color, int key, MPI_Comm& made) {
  if (color < 0 && color != MPI_UNDEFINED) refuse(MPI_ERR_ARG, "color {} is negative", color);
  if (color == MPI_UNDEFINED) color = no_color;
  made = comm.is_inter()
             ? split_both_groups(call, comm, color, key)
             : publish_comm(call, comm, split(*comm.communicator, call.origin, color, key));
}

void comm_split_type(MpiCall& call, CommObject& comm, int type, int key, MPI_Info /*hints*/,
                     MPI_Comm& made) {
  if (type != MPI_COMM_TYPE_SHARED && type != MPI_UNDEFINED)
    call.stop(fmt::format("the type is {}, and weft-exec has only MPI_COMM_TYPE_SHARED", type));
  const ProcessState& process = call.endpoint().process();
  comm_split(call, comm, type == MPI_UNDEFINED ? type : process.shape().node(process.id()), key,
             made);
}

const Members& subgroup(MpiCall& call, const CommObject& comm, MPI_Group group) {
  const Members& members = members_of(call, group);
  std::vector<bool> is_member(call.rank.world->size());
  for (const WorldRank member : comm.local_group()) is_member[number(member)] = true;
  for (const WorldRank member : members) {
    if (!is_member[number(member)])
      refuse(MPI_ERR_GROUP, "world rank {} is not in the communicator", number(member));
  }
  return members;
}

// The ranks may give different groups, which do not overlap. So a group's first member names it,
// unless it is to meet a remote one.
void comm_create(MpiCall& call, CommObject& comm, MPI_Group group, MPI_Comm& made) {
  const Members& members = subgroup(call, comm, group);
  const int rank = rank_among(members, call.endpoint().world_rank());
  const int color = comm.is_inter() || members.empty() ? 0 : number(members.front());
  comm_split(call, comm, rank == MPI_UNDEFINED ? rank : color, rank, made);
}

// The tag tells apart the calls of different threads, which cannot overlap here.
void comm_create_group(MpiCall& call, CommObject& comm, MPI_Group group, int tag, MPI_Comm& made) {
  check_intra(comm);
  if (tag < 0) refuse(MPI_ERR_TAG, "tag {} is negative", tag);
  const Members& members = subgroup(call, comm, group);
  Communicator& everyone =
      MessageAccess::open(Rank::of(call.endpoint()).private_world(), call.origin);
  const bool joins = rank_among(members, call.endpoint().world_rank()) != MPI_UNDEFINED;
  made = publish_comm(call, comm,
                      joins ? communicator_of_group(everyone, call.origin, members) : Comm());
}

void comm_free(MpiCall& call, MPI_Comm& handle) {
  CommObject& comm = call.comm_of(handle);
  call.owner = &comm;
  if (&comm == call.rank.world || &comm == call.rank.self)
    refuse(MPI_ERR_COMM, "a predefined communicator cannot be freed");
  check_callback(comm.attributes.clear(comm.handle()));
  call.owner = nullptr;
  call.rank.comms.remove(comm.handle());
  comm.release();
  handle = call.for_program(MPI_COMM_NULL);
}

void comm_disconnect(MpiCall& call, MPI_Comm& handle) {
  own_barrier(call, call.comm_of(handle));
  comm_free(call, handle);
}

}  // namespace

FunctionTable comm_functions() {
  return {
      WEFT_MPI_AS(reading, Comm_rank, comm_rank),
      WEFT_MPI_AS(reading, Comm_size, comm_size),
      WEFT_MPI_AS(reading, Comm_get_parent, comm_get_parent),
      WEFT_MPI_AS(reading, Comm_compare, comm_compare),
      WEFT_MPI(Comm_group, comm_group),
      WEFT_MPI(Comm_dup, comm_dup),
      WEFT_MPI(Comm_dup_with_info, comm_dup_with_info),
      WEFT_MPI(Comm_idup, comm_idup),
      WEFT_MPI(Comm_split, comm_split),
      WEFT_MPI(Comm_split_type, comm_split_type),
      WEFT_MPI(Comm_create, comm_create),
      WEFT_MPI(Comm_create_group, comm_create_group),
      WEFT_MPI(Comm_free, comm_free),
      WEFT_MPI(Comm_disconnect, comm_disconnect),
      WEFT_MPI(Comm_set_name, set_object_name<CommObject>),
      WEFT_MPI(Comm_get_name, get_object_name<CommObject>),
      WEFT_MPI(Comm_set_info, set_object_info<CommObject>),
      WEFT_MPI(Comm_get_info, get_object_info<CommObject>),
  };
}

}  // namespace weft::detail::compat
