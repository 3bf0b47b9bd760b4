// Making, naming and freeing communicators.

#include <utility>

#include "lib/coll/run/joining.hpp"
#include "lib/coll/run/splitting.hpp"
#include "lib/coll/run/start.hpp"
#include "lib/team/rank.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/request_object.hpp"

namespace weft::detail::compat {

CommObject& CommObject::make(MpiRank& rank, MPI_Errhandler error_handler) {
  auto* object = new CommObject;
  object->error_handler = error_handler;
  rank.comms.push_back(*object);
  return *object;
}

void CommObject::adopt(Comm made) {
  comm = std::move(made);
  communicator = &CollectiveCommunicator::of(MessageAccess::open(comm, {"weft-exec"}));
  seal = own_seal;
}

void CommObject::retire() {
  unlink();
  delete this;
}

MPI_Comm publish(MpiCall& call, const CommObject& parent, Comm made,
                 std::shared_ptr<const CartesianGrid> grid) {
  if (!made) return call.for_program(MPI_COMM_NULL);
  CommObject& object = CommObject::make(call.rank, parent.error_handler);
  object.adopt(std::move(made));
  object.grid = std::move(grid);
  return object.handle;
}

namespace {

void comm_rank(MpiCall& /*call*/, CommObject& comm, int& rank) { rank = comm.rank(); }

void comm_size(MpiCall& /*call*/, CommObject& comm, int& size) { size = comm.size(); }

void comm_test_inter(MpiCall& /*call*/, CommObject& /*comm*/, int& is_inter) { is_inter = 0; }

void comm_get_parent(MpiCall& call, MPI_Comm& parent) { parent = call.for_program(MPI_COMM_NULL); }

void comm_compare(MpiCall& call, CommObject& comm, MPI_Comm other_handle, int& result) {
  const CommObject& other = call.comm_of(other_handle);
  result =
      compare_members(comm.communicator->ranks()->members, other.communicator->ranks()->members);
  if (result == MPI_IDENT && &comm != &other) result = MPI_CONGRUENT;
}

void comm_group(MpiCall& call, CommObject& comm, MPI_Group& group) {
  const std::shared_ptr<RankGroup>& ranks = comm.communicator->ranks();
  group = publish(call, {ranks, &ranks->members});
}

void inherit(const CommObject& parent, CommObject& child) {
  child.grid = parent.grid;
  child.has_predefined_attributes = parent.has_predefined_attributes;
  check_callback(parent.attributes.copy_to(parent.handle, child.attributes));
}

void comm_dup(MpiCall& call, CommObject& comm, MPI_Comm& made) {
  made = publish(call, comm, duplicate(*comm.communicator, call.origin));
  inherit(comm, call.comm_of(made));
}

void comm_dup_with_info(MpiCall& call, CommObject& comm, MPI_Info /*hints*/, MPI_Comm& made) {
  comm_dup(call, comm, made);
}

/// Makes the duplicate once the first rank's context has arrived.
struct DuplicateSequel final : Sequel {
  DuplicateSequel(CommObject& original, CommObject& copy)
      : parent(original), child(copy), context(new_context(original.communicator->endpoint())) {}

  Operation* next(MpiCall& call) override {
    child.adopt(join_communicator(call.endpoint(), context, parent.communicator->ranks()));
    return nullptr;
  }

  CommObject& parent;
  CommObject& child;
  Context context;
};

void comm_idup(MpiCall& call, CommObject& comm, MPI_Comm& made, MPI_Request& request) {
  CommObject& child = CommObject::make(call.rank, comm.error_handler);
  inherit(comm, child);
  auto sequel = std::make_unique<DuplicateSequel>(comm, child);
  const Buffer context = erase(sequel->context, true);
  Operation& broadcast =
      start_collective(*comm.communicator, {CollectiveKind::broadcast, 0, context, context},
                       call.origin, nullptr, {});
  made = child.handle;
  request = RequestObject::make(call, comm, &broadcast, std::move(sequel)).handle();
}

void comm_split(MpiCall& call, CommObject& comm, int color, int key, MPI_Comm& made) {
  if (color < 0 && color != MPI_UNDEFINED) refuse(MPI_ERR_ARG, "color {} is negative", color);
  made = publish(call, comm,
                 split(*comm.communicator, call.origin, color < 0 ? no_color : color, key));
}

void comm_split_type(MpiCall& call, CommObject& comm, int type, int key, MPI_Info /*hints*/,
                     MPI_Comm& made) {
  if (type != MPI_COMM_TYPE_SHARED && type != MPI_UNDEFINED)
    call.stop(fmt::format("the type is {}, and weft-exec has only MPI_COMM_TYPE_SHARED", type));
  const ProcessState& process = call.endpoint().process();
  comm_split(call, comm, type == MPI_UNDEFINED ? type : process.shape().node(process.id()), key,
             made);
}

const GroupObject::Members& subgroup(MpiCall& call, const CommObject& comm, MPI_Group group) {
  const GroupObject::Members& members = members_of(call, group);
  std::vector<bool> is_member(call.rank.world->size());
  for (const WorldRank member : comm.communicator->ranks()->members)
    is_member[number(member)] = true;
  for (const WorldRank member : members) {
    if (!is_member[number(member)])
      refuse(MPI_ERR_GROUP, "world rank {} is not in the communicator", number(member));
  }
  return members;
}

// The ranks may give different groups, which do not overlap. So a group's first member names it.
void comm_create(MpiCall& call, CommObject& comm, MPI_Group group, MPI_Comm& made) {
  const GroupObject::Members& members = subgroup(call, comm, group);
  const int rank = rank_among(members, call.endpoint().world_rank());
  comm_split(call, comm, rank == MPI_UNDEFINED ? rank : number(members.front()), rank, made);
}

// The tag tells apart the calls of different threads, which cannot overlap here.
void comm_create_group(MpiCall& call, CommObject& comm, MPI_Group group, int tag, MPI_Comm& made) {
  if (tag < 0) refuse(MPI_ERR_TAG, "tag {} is negative", tag);
  const GroupObject::Members& members = subgroup(call, comm, group);
  Communicator& everyone =
      MessageAccess::open(Rank::of(call.endpoint()).private_world(), call.origin);
  const bool joins = rank_among(members, call.endpoint().world_rank()) != MPI_UNDEFINED;
  made =
      publish(call, comm, joins ? communicator_of_group(everyone, call.origin, members) : Comm());
}

void comm_free(MpiCall& call, MPI_Comm& handle) {
  CommObject& comm = call.comm_of(handle);
  call.comm = &comm;
  if (&comm == call.rank.world || &comm == call.rank.self)
    refuse(MPI_ERR_COMM, "a predefined communicator cannot be freed");
  check_callback(comm.attributes.clear(comm.handle));
  call.comm = nullptr;
  break_seal(comm.seal);
  comm.release();
  handle = call.for_program(MPI_COMM_NULL);
}

void comm_disconnect(MpiCall& call, MPI_Comm& handle) {
  perform_collective(*call.comm_of(handle).communicator, {}, call.origin, nullptr);
  comm_free(call, handle);
}

void comm_set_name(MpiCall& /*call*/, CommObject& comm, const char& name) {
  comm.name = std::string_view(&name).substr(0, MPI_MAX_OBJECT_NAME - 1);
}

void comm_get_name(MpiCall& /*call*/, CommObject& comm, char& name, int& characters) {
  characters = write_string(comm.name, &name, MPI_MAX_OBJECT_NAME);
}

// A communicator reports the hints that it uses, and it uses none.
void comm_set_info(MpiCall& /*call*/, CommObject& /*comm*/, MPI_Info /*hints*/) {}

void comm_get_info(MpiCall& /*call*/, CommObject& /*comm*/, MPI_Info& hints) {
  ask_site(PMPI_Info_create, &hints);
}

}  // namespace

FunctionTable comm_functions() {
  return {
      WEFT_MPI_AS(reading, Comm_rank, comm_rank),
      WEFT_MPI_AS(reading, Comm_size, comm_size),
      WEFT_MPI_AS(reading, Comm_test_inter, comm_test_inter),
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
      WEFT_MPI(Comm_set_name, comm_set_name),
      WEFT_MPI(Comm_get_name, comm_get_name),
      WEFT_MPI(Comm_set_info, comm_set_info),
      WEFT_MPI(Comm_get_info, comm_get_info),
  };
}

}  // namespace weft::detail::compat
