// Windows of shared memory, which the program reads and writes with plain loads and stores.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "lib/coll/run/splitting.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/object_labels.hpp"
#include "mpi/compat/own_collectives.hpp"
#include "mpi/compat/window_object.hpp"

namespace weft::detail::compat {
namespace {

constexpr std::int64_t lock_bytes = separation_bytes;

void check_one_node(const MpiCall& call, const CommObject& comm) {
  const Shape& shape = call.endpoint().process().shape();
  for (const WorldRank member : comm.local_group()) {
    if (shape.node(shape.process_of(member)) != shape.node(call.endpoint().process().id()))
      refuse(MPI_ERR_RMA_SHARED, "world rank {} is on another node", number(member));
  }
}

void win_allocate_shared(MpiCall& call, MPI_Aint bytes, int unit_bytes, MPI_Info /*hints*/,
                         CommObject& comm, void* base, MPI_Win& made) {
  check_intra(comm);
  if (bytes < 0) refuse(MPI_ERR_SIZE, "the size is {}", bytes);
  if (unit_bytes <= 0) refuse(MPI_ERR_DISP, "the unit of displacements is {}", unit_bytes);
  check_one_node(call, comm);

  auto window = std::make_unique<WindowObject>();
  window->parts = own_allgather(call, comm, WindowPart{0, bytes, unit_bytes});
  std::int64_t end = round_up(comm.size() * lock_bytes, std::int64_t{sysconf(_SC_PAGESIZE)});
  for (WindowPart& part : window->parts) {
    part.offset_bytes = end;
    if (__builtin_add_overflow(end, part.bytes, &end))
      refuse(MPI_ERR_NO_MEM, "the window's size does not fit in 64 bits");
  }
  const WindowPart& own = window->parts[comm.rank()];
  window->memory = std::make_unique<WindowMemory>(
      call, comm, end, comm.rank() > 0 ? own.offset_bytes : 0, own.offset_bytes + own.bytes);
  window->held.resize(comm.size());
  window->comm = &CommObject::make(call.rank, MPI_ERRORS_ARE_FATAL);
  window->comm->adopt(duplicate(*comm.communicator, call.origin));

  *static_cast<void**>(base) = window->base_of(own);
  WindowObject& kept = *window.release();
  made = call.rank.windows.add(kept);
  kept.handle_bits = bits_of(made);
}

void win_free(MpiCall& call, MPI_Win& handle) {
  WindowObject& window = WindowObject::of(call, handle);
  call.owner = &window;
  if (std::ranges::count(window.held, HeldLock::none) != std::ssize(window.held))
    refuse(MPI_ERR_RMA_SYNC, "the rank still holds a lock on the window");
  check_callback(window.attributes.clear(window.handle()));
  own_barrier(call, *window.comm);
  call.owner = nullptr;
  call.rank.windows.remove(window.handle());
  window.comm->release();
  delete &window;
  handle = call.for_program(MPI_WIN_NULL);
}

// `MPI_PROC_NULL` stands for the first rank that has any memory.
void win_shared_query(MpiCall& /*call*/, WindowObject& window, int rank, MPI_Aint& bytes,
                      int& unit_bytes, void* base) {
  if (rank == MPI_PROC_NULL) {
    const auto found =
        std::ranges::find_if(window.parts, [](const WindowPart& part) { return part.bytes > 0; });
    rank = found != window.parts.end() ? static_cast<int>(found - window.parts.begin()) : 0;
  }
  check_peer(*window.comm, "rank", rank);
  const WindowPart& part = window.parts[rank];
  bytes = part.bytes;
  unit_bytes = part.unit_bytes;
  *static_cast<void**>(base) = window.base_of(part);
}

// Programs call it in a loop while they wait for a store, so it also keeps messages moving.
void win_sync(MpiCall& call, WindowObject& /*window*/) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  call.endpoint().poll();
}

void win_flush(MpiCall& call, int rank, WindowObject& window) {
  if (rank != MPI_PROC_NULL) check_peer(*window.comm, "rank", rank);
  win_sync(call, window);
}

void win_fence(MpiCall& call, int /*promises*/, WindowObject& window) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  own_barrier(call, *window.comm);
}

/// Counts the ranks that share the lock, or is -1 while one has it alone. Its release publishes the
/// holder's stores.
std::atomic_ref<int> lock_of(const WindowObject& window, int rank) {
  return std::atomic_ref(*reinterpret_cast<int*>(window.memory->data() + rank * lock_bytes));
}

void take_lock(MpiCall& call, WindowObject& window, int rank, HeldLock wanted, int promises) {
  if (window.held[rank] != HeldLock::none)
    refuse(MPI_ERR_RMA_SYNC, "the rank holds the lock of rank {} already", rank);
  if ((promises & MPI_MODE_NOCHECK) != 0) wanted = HeldLock::unchecked;
  const std::atomic_ref<int> lock = lock_of(window, rank);
  const bool is_exclusive = wanted == HeldLock::exclusive;
  bool has_it = wanted == HeldLock::unchecked;
  const auto try_lock = [&] {
    int holders = lock.load(std::memory_order_relaxed);
    while (!has_it && (is_exclusive ? holders == 0 : holders >= 0))
      has_it = lock.compare_exchange_weak(holders, is_exclusive ? -1 : holders + 1);
    return has_it;
  };
  call.endpoint().wait_until(call.origin, try_lock, [](WaitForEdges& /*edges*/) {});
  window.held[rank] = wanted;
}

void win_lock(MpiCall& call, int type, int rank, int promises, WindowObject& window) {
  if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
    refuse(MPI_ERR_LOCKTYPE, "{} is not a type of lock", type);
  if (rank == MPI_PROC_NULL) return;
  check_peer(*window.comm, "rank", rank);
  take_lock(call, window, rank, type == MPI_LOCK_SHARED ? HeldLock::shared : HeldLock::exclusive,
            promises);
}

void win_lock_all(MpiCall& call, int promises, WindowObject& window) {
  for (int rank = 0; rank < window.comm->size(); ++rank)
    take_lock(call, window, rank, HeldLock::shared, promises);
}

void release_lock(WindowObject& window, int rank) {
  switch (std::exchange(window.held[rank], HeldLock::none)) {
    case HeldLock::none:
      refuse(MPI_ERR_RMA_SYNC, "the rank does not hold the lock of rank {}", rank);
    case HeldLock::unchecked:
      return;
    case HeldLock::shared:
      --lock_of(window, rank);
      return;
    case HeldLock::exclusive:
      lock_of(window, rank) = 0;
  }
}

void win_unlock(MpiCall& call, int rank, WindowObject& window) {
  if (rank == MPI_PROC_NULL) return;
  check_peer(*window.comm, "rank", rank);
  release_lock(window, rank);
  win_sync(call, window);
}

void win_unlock_all(MpiCall& call, WindowObject& window) {
  for (int rank = 0; rank < window.comm->size(); ++rank) release_lock(window, rank);
  win_sync(call, window);
}

void win_get_group(MpiCall& call, WindowObject& window, MPI_Group& group) {
  group = publish_group(call, *window.comm, window.comm->local_group());
}

}  // namespace

FunctionTable window_functions() {
  return {
      WEFT_MPI(Win_allocate_shared, win_allocate_shared),
      WEFT_MPI(Win_free, win_free),
      WEFT_MPI_AS(reading, Win_shared_query, win_shared_query),
      WEFT_MPI(Win_sync, win_sync),
      WEFT_MPI(Win_flush, win_flush),
      WEFT_MPI(Win_flush_local, win_flush),
      WEFT_MPI(Win_flush_all, win_sync),
      WEFT_MPI(Win_flush_local_all, win_sync),
      WEFT_MPI(Win_fence, win_fence),
      WEFT_MPI(Win_lock, win_lock),
      WEFT_MPI(Win_unlock, win_unlock),
      WEFT_MPI(Win_lock_all, win_lock_all),
      WEFT_MPI(Win_unlock_all, win_unlock_all),
      WEFT_MPI(Win_get_group, win_get_group),
      WEFT_MPI(Win_set_name, set_object_name<WindowObject>),
      WEFT_MPI(Win_get_name, get_object_name<WindowObject>),
      WEFT_MPI(Win_set_info, set_object_info<WindowObject>),
      WEFT_MPI(Win_get_info, get_object_info<WindowObject>),
  };
}

}  // namespace weft::detail::compat
