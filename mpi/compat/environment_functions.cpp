// Starting and ending MPI, and what it says about the job.

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <mutex>

#include "lib/coll/run/start.hpp"
#include "lib/team/rank.hpp"
#include "mpi/compat/file_object.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/request_object.hpp"

namespace weft::detail::compat {
namespace {

std::optional<int> site_attribute(int keyval) {
  int* value = nullptr;
  int is_set = 0;
  ask_site(PMPI_Comm_get_attr, MPI_COMM_WORLD, keyval, static_cast<void*>(&value), &is_set);
  return is_set != 0 ? std::optional(*value) : std::nullopt;
}

void set_predefined_attributes(MpiRank& rank) {
  auto& attributes = rank.predefined_attributes;
  for (const int keyval : {MPI_HOST, MPI_IO, MPI_APPNUM})
    attributes[keyval] = site_attribute(keyval);
  attributes[MPI_WTIME_IS_GLOBAL] = 0;
  attributes[MPI_TAG_UB] = std::numeric_limits<int>::max();
  attributes[MPI_LASTUSEDCODE] = MPI_ERR_LASTCODE;
  // To answer in a process that has no launcher, MPICH would start one.
  const bool is_alone = rank.endpoint.process().shape().processes() == 1;
  attributes[MPI_UNIVERSE_SIZE] =
      std::max(is_alone ? 0 : site_attribute(MPI_UNIVERSE_SIZE).value_or(0), rank.world->size());
}

/// `MPI_INFO_ENV` has described weft-exec's processes so far. Its ranks all run one command.
void describe_environment(const MpiRank& rank, std::span<char*> words) {
  const auto set = [](const char* key, const std::string& value) {
    // A key that the site does not have stays out. Open MPI cannot hold an empty value.
    const std::scoped_lock alone(MpiLock::instance());
    if (PMPI_Info_delete(MPI_INFO_ENV, key) == MPI_SUCCESS && !value.empty() &&
        value.size() < MPI_MAX_INFO_VAL)
      PMPI_Info_set(MPI_INFO_ENV, key, value.c_str());
  };
  static constexpr std::array levels{"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED",
                                     "MPI_THREAD_SERIALIZED"};
  for (const char* key : {"maxprocs", "soft", "ompi_np"})
    set(key, std::to_string(rank.world->size()));
  set("thread_level", levels.at(rank.thread_level));
  std::string arguments;
  for (std::size_t i = 1; i < words.size(); ++i)
    arguments.append(i > 1 ? " " : "").append(words[i]);
  set("command", words.empty() ? "" : words.front());
  set("argv", arguments);
}

void init_thread(MpiCall& call, int* count, char*** words, int required, int& provided) {
  MpiRank& rank = call.rank;
  if (rank.phase != MpiPhase::before_init) call.stop("MPI has already been initialised");
  provided = rank.thread_level =
      std::clamp<int>(required, MPI_THREAD_SINGLE, MPI_THREAD_SERIALIZED);
  rank.main_thread = std::this_thread::get_id();
  set_predefined_attributes(rank);
  static std::once_flag once;
  const bool has_words = count != nullptr && words != nullptr && *words != nullptr;
  std::call_once(once, describe_environment, std::cref(rank),
                 has_words ? std::span(*words, *count) : std::span<char*>());
  rank.phase = MpiPhase::initialized;
  rank.calls_are_plain = !rank.endpoint.observed() && provided < MPI_THREAD_SERIALIZED;
}

void init(MpiCall& call, int* count, char*** words) {
  int provided = 0;
  init_thread(call, count, words, MPI_THREAD_SINGLE, provided);
}

// After the barrier, every message that will be received has been. So a send whose request was
// freed no longer needs the program's memory.
void finalize(MpiCall& call) {
  MpiRank& rank = call.rank;
  check_callback(rank.self->attributes.clear(rank.self->handle()));
  if (site_clears_world_attributes)
    check_callback(rank.world->attributes.clear(rank.world->handle()));
  Communicator& everyone =
      MessageAccess::open(Rank::of(rank.endpoint).private_world(), call.origin);
  perform_collective(CollectiveCommunicator::of(everyone), {}, call.origin, nullptr);
  drop_transfers(call);
  for (const FileObject* file : rank.files.all()) file->shared_pointer.remove();
  rank.calls_are_plain = false;
  rank.phase = MpiPhase::finalized;
}

void initialized(MpiCall& call, int& flag) {
  flag = call.rank.phase != MpiPhase::before_init ? 1 : 0;
}

void finalized(MpiCall& call, int& flag) { flag = call.rank.phase == MpiPhase::finalized ? 1 : 0; }

void query_thread(MpiCall& call, int& level) { level = call.rank.thread_level; }

void is_thread_main(MpiCall& call, int& flag) {
  flag = call.rank.main_thread == std::this_thread::get_id() ? 1 : 0;
}

void abort_with(MpiCall& call, MPI_Comm /*comm*/, int code) {
  call.stop(fmt::format("the program has aborted the job with code {}", code), code);
}

void get_address(MpiCall& /*call*/, const void* location, MPI_Aint& address) {
  address = reinterpret_cast<MPI_Aint>(location);
}

// The rest need no rank.

double wtime() {
  using Clock = std::chrono::steady_clock;
  static const Clock::time_point first = Clock::now();
  return std::chrono::duration<double>(Clock::now() - first).count();
}

int pcontrol(int /*level*/, ...) { return MPI_SUCCESS; }

#ifndef MPI_Aint_add
MPI_Aint aint_add(MPI_Aint base, MPI_Aint distance) { return base + distance; }
MPI_Aint aint_diff(MPI_Aint first, MPI_Aint second) { return first - second; }
#endif

template <MpiName backend>
int is_backend() {
  if (calling_rank == nullptr) return 0;
  return calling_rank->endpoint.devices().runner().backend() == backend.text ? 1 : 0;
}

}  // namespace

FunctionTable environment_functions() {
  return {
      WEFT_MPI_AS(always, Init, init),
      WEFT_MPI_AS(always, Init_thread, init_thread),
      WEFT_MPI(Finalize, finalize),
      WEFT_MPI_AS(always, Initialized, initialized),
      WEFT_MPI_AS(always, Finalized, finalized),
      WEFT_MPI_AS(reading, Query_thread, query_thread),
      WEFT_MPI_AS(reading, Is_thread_main, is_thread_main),
      WEFT_MPI_AS(always, Abort, abort_with),
      WEFT_MPI_AS(always, Get_address, get_address),
      {"MPI_Wtime", reinterpret_cast<void*>(&wtime)},
      {"MPI_Wtick", reinterpret_cast<void*>(&PMPI_Wtick)},
      {"MPI_Pcontrol", reinterpret_cast<void*>(&pcontrol)},
      {"MPIX_Query_cuda_support", reinterpret_cast<void*>(&is_backend<"cuda">)},
#ifdef OPEN_MPI
      {"MPIX_Query_rocm_support", reinterpret_cast<void*>(&is_backend<"hip">)},
#else
      {"MPIX_Query_hip_support", reinterpret_cast<void*>(&is_backend<"hip">)},
#endif
#ifndef MPI_Aint_add
      {"MPI_Aint_add", reinterpret_cast<void*>(&aint_add)},
      {"MPI_Aint_diff", reinterpret_cast<void*>(&aint_diff)},
#endif
  };
}

}  // namespace weft::detail::compat
