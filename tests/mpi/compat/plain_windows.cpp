#include <array>
#include <thread>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

/// Rank `r` has `r` values, so the first has none.
struct SharedInts {
  SharedInts() {
    CALL(MPI_Win_allocate_shared, me * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
         static_cast<void*>(&own), &window);
    MPI_Aint bytes = -1;
    int unit = -1;
    CALL(MPI_Win_shared_query, window, MPI_PROC_NULL, &bytes, &unit, static_cast<void*>(&all));
    note("first part", bytes, unit);
  }
  SharedInts(const SharedInts&) = delete;
  SharedInts& operator=(const SharedInts&) = delete;
  ~SharedInts() {
    CALL(MPI_Win_free, &window);
    ENSURE(window == MPI_WIN_NULL);
  }

  [[nodiscard]] Ints everything() const { return {all, all + ranks * (ranks - 1) / 2}; }

  MPI_Win window = MPI_WIN_NULL;
  int* own = nullptr;
  int* all = nullptr;
};

void share_in_each_way(const SharedInts& shared) {
  MPI_Win window = shared.window;
  CALL(MPI_Win_fence, 0, window);
  for (int i = 0; i < me; ++i) shared.own[i] = 10 * me + i;
  CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
  note("fenced", shared.everything());
  CALL(MPI_Barrier, MPI_COMM_WORLD);

  for (const int promises : {0, MPI_MODE_NOCHECK}) {
    CALL(MPI_Win_lock_all, promises, window);
    if (me > 0) shared.own[0] += 100;
    CALL(MPI_Win_flush, me, window);
    CALL(MPI_Win_flush_local, me, window);
    CALL(MPI_Win_flush_all, window);
    CALL(MPI_Win_flush_local_all, window);
    CALL(MPI_Win_sync, window);
    CALL(MPI_Barrier, MPI_COMM_WORLD);
    CALL(MPI_Win_sync, window);
    note("synchronised", shared.everything());
    CALL(MPI_Win_unlock_all, window);
    CALL(MPI_Barrier, MPI_COMM_WORLD);
  }
}

/// The others get the core between the load and the store, so only the lock keeps the count right.
void count_under_lock(const SharedInts& shared) {
  const int start = shared.all[0];
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  for (int i = 0; i < 10; ++i) {
    CALL(MPI_Win_lock, MPI_LOCK_EXCLUSIVE, 1, 0, shared.window);
    // A library may put off taking the lock until a flush.
    CALL(MPI_Win_flush, 1, shared.window);
    const int before = shared.all[0];
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    shared.all[0] = before + 1;
    CALL(MPI_Win_unlock, 1, shared.window);
  }
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  CALL(MPI_Win_lock, MPI_LOCK_SHARED, 1, 0, shared.window);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  note("counted", shared.all[0] - start);
  CALL(MPI_Win_unlock, 1, shared.window);
}

template <class Value>
Value* attribute_of(MPI_Win window, int key) {
  Value* value = nullptr;
  int is_set = 0;
  CALL(MPI_Win_get_attr, window, key, static_cast<void*>(&value), &is_set);
  return value;
}

void ask_about_window(const SharedInts& shared) {
  MPI_Win window = MPI_Win_f2c(MPI_Win_c2f(shared.window));
  cover("MPI_Win_c2f");
  cover("MPI_Win_f2c");
  MPI_Aint bytes = -1;
  int unit = -1;
  int* last = nullptr;
  CALL(MPI_Win_shared_query, window, ranks - 1, &bytes, &unit, static_cast<void*>(&last));
  note("last part", bytes, unit, last - shared.all);
  note("attributes", me == 0 || attribute_of<int>(window, MPI_WIN_BASE) == shared.own,
       *attribute_of<MPI_Aint>(window, MPI_WIN_SIZE), *attribute_of<int>(window, MPI_WIN_DISP_UNIT),
       *attribute_of<int>(window, MPI_WIN_CREATE_FLAVOR),
       *attribute_of<int>(window, MPI_WIN_MODEL));

  MPI_Group group = MPI_GROUP_NULL;
  MPI_Info info = MPI_INFO_NULL;
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  CALL(MPI_Win_get_group, window, &group);
  CALL(MPI_Win_set_name, window, "table");
  CALL(MPI_Win_get_name, window, name.data(), &unit);
  CALL(MPI_Win_get_info, window, &info);
  CALL(MPI_Win_set_info, window, info);
  CALL(MPI_Info_free, &info);
  note("window", take_members(group), name.data(), unit);
}

MPI_Win expected_window = MPI_WIN_NULL;

void note_window_error(MPI_Win* window, int* code, ...) {
  note("handler", *window == expected_window, class_of(*code));
}

void handle_window_errors(MPI_Win window) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  CALL(MPI_Win_get_errhandler, window, &handler);
  ENSURE(handler == MPI_ERRORS_ARE_FATAL);
  CALL(MPI_Win_create_errhandler, note_window_error, &handler);
  CALL(MPI_Win_set_errhandler, expected_window = window, handler);
  CALL(MPI_Errhandler_free, &handler);
  CALL(MPI_Win_call_errhandler, window, MPI_ERR_OTHER);
  ensure_handled(MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, window), MPI_ERR_RANK);
}

}  // namespace

void check_windows() {
  const SharedInts shared;
  share_in_each_way(shared);
  count_under_lock(shared);
  ask_about_window(shared);
  handle_window_errors(shared.window);
}

}  // namespace plain_mpi
