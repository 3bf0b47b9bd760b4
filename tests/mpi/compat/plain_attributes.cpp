#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

/// The values that attributes point to.
int attribute_values[4] = {10, 11, 12, 13};

template <class Handle>
int copy_next(Handle /*owner*/, int /*key*/, void* state, void* value, void* copied, int* keeps) {
  note("copied", *static_cast<int*>(value), state == attribute_values);
  *static_cast<int**>(copied) = static_cast<int*>(value) + 1;
  *keeps = 1;
  return MPI_SUCCESS;
}

template <class Handle>
int note_deletion(Handle /*owner*/, int /*key*/, void* value, void* /*state*/) {
  note("deleted", *static_cast<int*>(value));
  return MPI_SUCCESS;
}

template <class Get, class Handle>
int value_at(Get get, Handle owner, int key) {
  int* value = nullptr;
  int is_set = -1;
  ENSURE(get(owner, key, static_cast<void*>(&value), &is_set) == MPI_SUCCESS);
  return is_set != 0 ? *value : -1;
}

/// `make(original, &copy)` duplicates an object, or for a window just makes another.
template <class Handle>
void live_and_die(Handle base, auto make, auto destroy, auto create_key, auto free_key, auto set,
                  auto get, auto erase, auto dup_function) {
  int counted = MPI_KEYVAL_INVALID, shared = MPI_KEYVAL_INVALID;
  create_key(copy_next<Handle>, note_deletion<Handle>, &counted, attribute_values);
  create_key(
      dup_function, +[](Handle, int, void*, void*) { return MPI_SUCCESS; }, &shared, nullptr);
  Handle first{};
  Handle second{};
  make(base, &first);
  note("unset", value_at(get, first, counted));
  set(first, counted, attribute_values);
  set(first, counted, attribute_values + 1);
  set(first, shared, attribute_values + 3);
  make(first, &second);
  note("inherited", value_at(get, second, counted), value_at(get, second, shared));
  erase(first, counted);
  note("erased", value_at(get, first, counted));
  free_key(&counted);
  free_key(&shared);
  ENSURE(counted == MPI_KEYVAL_INVALID);
  destroy(&first);
  destroy(&second);
}

/// Libraries clean up in such a callback, and still use MPI there.
int clean_up_at_end(MPI_Comm comm, int /*key*/, void* value, void* /*state*/) {
  int sum = 0;
  CALL(MPI_Allreduce, value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  note("at the end", comm == MPI_COMM_SELF, sum);
  return MPI_SUCCESS;
}

}  // namespace

void check_attributes() {
  live_and_die(MPI_COMM_WORLD, MPI_Comm_dup, MPI_Comm_free, USE(MPI_Comm_create_keyval),
               USE(MPI_Comm_free_keyval), USE(MPI_Comm_set_attr), USE(MPI_Comm_get_attr),
               USE(MPI_Comm_delete_attr), MPI_COMM_DUP_FN);
  live_and_die(MPI_COMM_WORLD, MPI_Comm_dup, MPI_Comm_free, USE(MPI_Keyval_create),
               USE(MPI_Keyval_free), USE(MPI_Attr_put), USE(MPI_Attr_get), USE(MPI_Attr_delete),
               MPI_COMM_NULL_COPY_FN);
  live_and_die(MPI_INT, MPI_Type_dup, MPI_Type_free, USE(MPI_Type_create_keyval),
               USE(MPI_Type_free_keyval), USE(MPI_Type_set_attr), USE(MPI_Type_get_attr),
               USE(MPI_Type_delete_attr), MPI_TYPE_DUP_FN);
  const auto make_window = [](MPI_Win /*original*/, MPI_Win* made) {
    void* base = nullptr;
    CALL(MPI_Win_allocate_shared, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base),
         made);
  };
  live_and_die(MPI_WIN_NULL, make_window, MPI_Win_free, USE(MPI_Win_create_keyval),
               USE(MPI_Win_free_keyval), USE(MPI_Win_set_attr), USE(MPI_Win_get_attr),
               USE(MPI_Win_delete_attr), MPI_WIN_DUP_FN);

  // A predefined type is shared by the ranks of a process, but its attributes are not.
  int key = MPI_KEYVAL_INVALID;
  CALL(MPI_Type_create_keyval, MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &key, nullptr);
  CALL(MPI_Type_set_attr, MPI_FLOAT, key, &me);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  note("own", value_at(MPI_Type_get_attr, MPI_FLOAT, key));
  CALL(MPI_Type_delete_attr, MPI_FLOAT, key);

  for (int* value : {attribute_values, attribute_values + 1}) {
    CALL(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, clean_up_at_end, &key, nullptr);
    CALL(MPI_Comm_set_attr, MPI_COMM_SELF, key, value);
  }
  CALL(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, note_deletion<MPI_Comm>, &key, nullptr);
  CALL(MPI_Comm_set_attr, MPI_COMM_WORLD, key, attribute_values + 3);

  const int largest_tag = value_at(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB);
  int value = me;
  CALL(MPI_Sendrecv_replace, &value, 1, MPI_INT, right, largest_tag, left, largest_tag,
       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  note("predefined", largest_tag >= 32767, value,
       value_at(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_IO),
       value_at(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_HOST));
}

}  // namespace plain_mpi
