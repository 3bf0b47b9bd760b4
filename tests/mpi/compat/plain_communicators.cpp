#include <array>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

/// Notes what a communicator is, uses it, and frees it.
void try_out(const char* label, MPI_Comm comm, MPI_Comm parent = MPI_COMM_WORLD) {
  if (comm == MPI_COMM_NULL) return note(label, "null");
  int likeness = -1;
  int is_inter = -1;
  int sum = -1;
  CALL(MPI_Comm_compare, comm, parent, &likeness);
  CALL(MPI_Comm_test_inter, comm, &is_inter);
  CALL(MPI_Allreduce, numbers(1).data(), &sum, 1, MPI_INT, MPI_SUM, comm);
  MPI_Group remote = MPI_GROUP_NULL;
  if (is_inter != 0) CALL(MPI_Comm_remote_group, comm, &remote);
  note(label, rank_in(comm), members_in(comm), is_inter != 0 ? take_members(remote) : Ints(),
       likeness, sum);
  CALL(MPI_Comm_free, &comm);
  ENSURE(comm == MPI_COMM_NULL);
}

MPI_Group group_of(MPI_Comm comm, const Ints& members) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  CALL(MPI_Comm_group, comm, &all);
  CALL(MPI_Group_incl, all, static_cast<int>(members.size()), members.data(), &group);
  CALL(MPI_Group_free, &all);
  return group;
}

void compute_groups() {
  MPI_Group first = group_of(MPI_COMM_WORLD, {3, 0, 2});
  MPI_Group second = group_of(MPI_COMM_WORLD, {2, 1, 3});
  MPI_Group made = MPI_GROUP_NULL;
  for (const auto operation :
       {USE(MPI_Group_union), USE(MPI_Group_intersection), USE(MPI_Group_difference)}) {
    operation(first, second, &made);
    note("set", take_members(made));
  }
  for (const auto operation : {USE(MPI_Group_range_incl), USE(MPI_Group_range_excl)}) {
    int ranges[][3] = {{2, 0, -2}};
    operation(first, 1, ranges, &made);
    note("range", take_members(made));
  }
  CALL(MPI_Group_excl, first, 1, Ints{1}.data(), &made);
  note("excl", take_members(made));
  CALL(MPI_Group_difference, first, first, &made);
  note("empty", made == MPI_GROUP_EMPTY);

  Ints answers = blank(7);
  made = group_of(MPI_COMM_WORLD, {0, 2, 3});
  CALL(MPI_Group_rank, first, answers.data());
  CALL(MPI_Group_compare, first, MPI_Group_f2c(MPI_Group_c2f(first)), &answers[1]);
  cover("MPI_Group_c2f");
  cover("MPI_Group_f2c");
  CALL(MPI_Group_compare, first, second, &answers[2]);
  CALL(MPI_Group_compare, first, made, &answers[3]);
  CALL(MPI_Group_translate_ranks, first, 3, Ints{0, 1, MPI_PROC_NULL}.data(), second, &answers[4]);
  note("groups", answers, take_members(first), take_members(second), take_members(made));
}

void duplicate_in_each_way(MPI_Comm comm) {
  MPI_Comm made = MPI_COMM_NULL;
  CALL(MPI_Comm_dup, comm, &made);
  try_out("dup", MPI_Comm_f2c(MPI_Comm_c2f(made)), comm);
  CALL(MPI_Comm_dup_with_info, comm, MPI_INFO_NULL, &made);
  try_out("dup with info", made, comm);
  MPI_Request request = MPI_REQUEST_NULL;
  CALL(MPI_Comm_idup, comm, &made, &request);
  CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
  try_out("idup", made, comm);
}

std::string name_of_comm(MPI_Comm comm) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = -1;
  CALL(MPI_Comm_get_name, comm, name.data(), &length);
  return name.data() + text_of(length);
}

/// Messages of one envelope stay apart on many communicators.
void keep_many_apart() {
  std::vector<MPI_Comm> comms(40);
  for (int i = 0; i < 40; ++i) {
    CALL(MPI_Comm_dup, MPI_COMM_WORLD, &comms[i]);
    CALL(MPI_Send, &i, 1, MPI_INT, right, 0, comms[i]);
  }
  CALL(MPI_Comm_set_name, comms[0], ("first on " + text_of(me)).c_str());
  note("names", name_of_comm(comms[0]), name_of_comm(MPI_COMM_WORLD), name_of_comm(MPI_COMM_SELF));
  MPI_Info info = MPI_INFO_NULL;
  CALL(MPI_Comm_get_info, comms[0], &info);
  CALL(MPI_Comm_set_info, comms[0], info);
  CALL(MPI_Info_free, &info);
  Ints received = blank(40);
  for (int i = 39; i >= 0; --i) {
    CALL(MPI_Recv, &received[i], 1, MPI_INT, left, 0, comms[i], MPI_STATUS_IGNORE);
    (i == 0 ? USE(MPI_Comm_disconnect) : MPI_Comm_free)(&comms[i]);
  }
  note("apart", received);
}

/// The even ranks and the odd ones, each in reverse order.
MPI_Comm join_halves() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm both = MPI_COMM_NULL;
  CALL(MPI_Comm_split, MPI_COMM_WORLD, me % 2, -me, &half);
  CALL(MPI_Intercomm_create, half, size_of(half) - 1, MPI_COMM_WORLD, 1 - me % 2, 5, &both);
  CALL(MPI_Comm_free, &half);
  return both;
}

void send_between_groups(MPI_Comm comm, int peers) {
  const Ints sent = numbers(peers);
  std::vector<MPI_Request> sends(peers);
  for (int peer = 0; peer < peers; ++peer)
    CALL(MPI_Isend, &sent[peer], 1, MPI_INT, peer, rank_in(comm), comm, &sends[peer]);
  for (int peer = 0; peer < peers; ++peer) {
    int value = -1;
    MPI_Status probed;
    MPI_Status status;
    CALL(MPI_Probe, peer, MPI_ANY_TAG, comm, &probed);
    CALL(MPI_Recv, &value, 1, MPI_INT, MPI_ANY_SOURCE, peer, comm, &status);
    note("from the other group", value, probed, status);
  }
  CALL(MPI_Waitall, peers, sends.data(), MPI_STATUSES_IGNORE);
  CALL(MPI_Barrier, comm);
}

void reduce_between_groups(MPI_Comm comm, int root, int peers) {
  const int size = size_of(comm);
  for (const int length : {1, 5000}) {
    const int total = length * size * peers;
    const Ints data = numbers(total);
    const Ints empty = blank(total);
    Ints counts(size, length * peers);
    --counts.front();
    ++counts.back();
    BOTH(MPI_Reduce, MPI_Ireduce, empty, data.data(), out, total, MPI_INT, MPI_SUM, root, comm);
    BOTH(MPI_Allreduce, MPI_Iallreduce, empty, data.data(), out, total, MPI_INT, MPI_MAX, comm);
    BOTH(MPI_Reduce_scatter, MPI_Ireduce_scatter, empty, data.data(), out, counts.data(), MPI_INT,
         MPI_SUM, comm);
    BOTH(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, empty, data.data(), out,
         length * peers, MPI_INT, MPI_SUM, comm);
  }
}

}  // namespace

void check_communicators() {
  compute_groups();
  duplicate_in_each_way(MPI_COMM_WORLD);
  MPI_Comm made = MPI_COMM_NULL;
  CALL(MPI_Comm_split, MPI_COMM_WORLD, me == 1 ? MPI_UNDEFINED : me % 2, 0, &made);
  try_out("split", made);
  CALL(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -me, MPI_INFO_NULL, &made);
  try_out("node", made);
  MPI_Group group = group_of(MPI_COMM_WORLD, me % 2 == 0 ? Ints{2, 0} : Ints{1, 3});
  CALL(MPI_Comm_create, MPI_COMM_WORLD, group, &made);
  try_out("create", made);
  CALL(MPI_Group_free, &group);
  if (me != 1 && me < 4) {
    group = group_of(MPI_COMM_WORLD, {3, 0, 2});
    CALL(MPI_Comm_create_group, MPI_COMM_WORLD, group, 4, &made);
    try_out("create group", made);
    CALL(MPI_Group_free, &group);
  }
  CALL(MPI_Comm_get_parent, &made);
  try_out("parent", made);
  note("in Fortran", MPI_Comm_c2f(MPI_COMM_WORLD), MPI_Comm_c2f(MPI_COMM_NULL),
       MPI_Comm_f2c(MPI_Comm_c2f(MPI_COMM_SELF)) == MPI_COMM_SELF);
  cover("MPI_Comm_c2f");
  cover("MPI_Comm_f2c");
  keep_many_apart();
}

void check_intercommunicators() {
  MPI_Comm comm = join_halves();
  int peers = 0;
  CALL(MPI_Comm_remote_size, comm, &peers);
  send_between_groups(comm, peers);
  MPI_Datatype spaced = spaced_int();
  for (const int side : {0, 1}) {
    const int root = me % 2 != side ? 1 : rank_in(comm) == 1 ? MPI_ROOT : MPI_PROC_NULL;
    move_data_on(comm, root, side == 0 ? MPI_INT : spaced);
    reduce_between_groups(comm, root, peers);
  }
  CALL(MPI_Type_free, &spaced);

  duplicate_in_each_way(comm);
  MPI_Comm made = MPI_COMM_NULL;
  for (const int low_side : {0, 1}) {
    CALL(MPI_Intercomm_merge, comm, me % 2 != low_side ? 1 : 0, &made);
    try_out("merge", made);
  }
  CALL(MPI_Comm_split, comm, 0, me, &made);
  try_out("reordered", made, comm);
  CALL(MPI_Comm_split, comm, me == 2 ? 1 : 0, 0, &made);
  try_out("split", made, comm);
  MPI_Group group = group_of(comm, me % 2 == 0 ? Ints{1} : Ints{0, 1});
  CALL(MPI_Comm_create, comm, group, &made);
  CALL(MPI_Group_free, &group);
  try_out("create", made, comm);
  try_out("halves", comm, comm);
}

}  // namespace plain_mpi
