#pragma once

#include <fmt/format.h>
#include <mpi.h>

#include <mutex>
#include <string>
#include <string_view>

#include <weft/error.hpp>

#include "lib/p2p/call.hpp"
#include "mpi/compat/mpi_rank.hpp"
#include "mpi/transport/mpi_lock.hpp"

namespace weft::detail::compat {

/// An error that MPI reports to the program's error handler. Any other exception ends the job.
struct MpiFailure {
  int code;
  std::string cause;
};

template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(int code,
                                                   fmt::format_string<const Values&...> text,
                                                   const Values&... values) {
  throw MpiFailure{code, fmt::format(text, values...)};
}

inline void check_count(std::int64_t count) {
  if (count < 0) refuse(MPI_ERR_COUNT, "the count is {}", count);
}

/// `role` says what the rank is in the call, such as "destination".
inline void check_peer(const CommObject& comm, const char* role, int peer,
                       int code = MPI_ERR_RANK) {
  if (static_cast<unsigned>(peer) >= static_cast<unsigned>(comm.peers))
    refuse(code, "{} {} is not a rank from 0 to {}", role, peer, comm.peers - 1);
}

inline void check_intra(const CommObject& comm) {
  if (comm.is_inter()) refuse(MPI_ERR_COMM, "the call is not for an inter-communicator");
}

/// Refuses a root that is no rank.
inline bool is_root(const CommObject& comm, int root) {
  check_peer(comm, "root", root, MPI_ERR_ROOT);
  return root == comm.rank();
}

/// Takes what one of the program's callbacks has returned.
inline void check_callback(int code) {
  if (code != MPI_SUCCESS) refuse(code, "the program's callback has failed");
}

/// Calls the site's MPI, which all ranks of the process share. It takes the transport's lock, so it
/// is safe at any thread level from `MPI_THREAD_SERIALIZED` up.
template <class Function, class... Arguments>
void ask_site(Function function, Arguments... arguments) {
  const std::scoped_lock alone(MpiLock::instance());
  if (const int code = function(arguments...); code != MPI_SUCCESS) throw MpiFailure{code, {}};
}

/// While a Fortran binding is at work, where the program has called that.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const void* fortran_caller =
    nullptr;

/// One call of an MPI function by the program.
class MpiCall {
 public:
  MpiCall(const char* name, const void* return_address)
      : origin(name, site_of_code(fortran_caller != nullptr ? fortran_caller : return_address)),
        rank(rank_of_thread(origin)) {}
  /// For a call of Weft's own API.
  explicit MpiCall(const Call& call) : origin(call), rank(rank_of_thread(origin)) {}

  [[nodiscard]] Endpoint& endpoint() const { return rank.endpoint; }
  [[nodiscard]] Pool& pool() const { return rank.endpoint.pool(); }

  template <class Handle>
  [[nodiscard]] bool is(Handle given, Handle predefined) const {
    return rank.handles.to_site(given) == predefined;
  }
  template <class Handle>
  [[nodiscard]] Handle for_program(Handle predefined) const {
    return rank.handles.to_program(predefined);
  }

  [[nodiscard]] CommObject& comm_of(MPI_Comm handle) const {
    if (handle == rank.world_handle) return *rank.world;
    CommObject* const own = rank.comms.find(handle);
    return own != nullptr ? *own : other_comm(handle);
  }
  [[nodiscard]] const TypeObject& type_of(MPI_Datatype handle) const {
    return rank.types.find(handle);
  }
  [[nodiscard]] TypedData data(const void* address, std::int64_t count, MPI_Datatype handle) const {
    if (count <= 0 || address == nullptr || address == MPI_IN_PLACE) [[unlikely]]
      handle = check_unusual_data(address, count, handle);
    return {static_cast<std::byte*>(const_cast<void*>(address)), count, &type_of(handle)};
  }

  /// Ends the job, whatever the error handler is.
  [[noreturn]] void stop(std::string_view cause, int exit_code = 1) const noexcept;
  /// Call it in a `catch`. It ends the job unless the program handles the error. Returns its code.
  [[gnu::cold]] int note_failure() noexcept;
  /// Calls the program's own error handler, if it has one, which may throw or jump.
  [[gnu::cold]] void call_error_handler(int code) const;

  const Call origin;
  MpiRank& rank;
  /// The object whose handler gets the call's errors. It is null if the call names none.
  ErrorOwner* owner = nullptr;

 private:
  static MpiRank& rank_of_thread(const Call& origin) {
    if (calling_rank == nullptr) [[unlikely]]
      stop_without_rank(origin);
    return *calling_rank;
  }
  [[noreturn, gnu::cold]] static void stop_without_rank(const Call& origin) noexcept;
  [[nodiscard]] CommObject& other_comm(MPI_Comm handle) const;
  [[nodiscard]] const ErrorOwner& owner_of_errors() const;
  /// Returns the type to use.
  [[gnu::noinline]] MPI_Datatype check_unusual_data(const void* address, std::int64_t count,
                                                    MPI_Datatype handle) const;
};

inline CommObject& CommObject::of(const MpiCall& call, MPI_Comm handle) {
  return call.comm_of(handle);
}

/// When a function may be called, and by how many threads.
enum class Admission : std::uint8_t {
  always,     ///< Also before `MPI_Init` and after `MPI_Finalize`. It changes nothing in the rank.
  reading,    ///< While MPI is initialised. It changes nothing, so threads may call it at once.
  exclusive,  ///< While MPI is initialised, by one thread of the rank at a time.
};

/// Lasts for a call. It ends the job if the call is not admitted, and tells the rank's tools.
class AdmissionScope {
 public:
  AdmissionScope(const MpiCall& call, Admission admission) : call_(call) {
    if (admission != Admission::always &&
        !call.rank.calls_are_plain.load(std::memory_order_relaxed)) [[unlikely]]
      begin(admission);
  }
  AdmissionScope(const AdmissionScope&) = delete;
  AdmissionScope& operator=(const AdmissionScope&) = delete;
  ~AdmissionScope() {
    if (is_observed_ || is_outermost_) [[unlikely]]
      end();
  }

 private:
  [[gnu::noinline]] void begin(Admission admission) noexcept;
  [[gnu::noinline]] void end() const noexcept;

  const MpiCall& call_;
  bool is_observed_ = false;
  bool is_outermost_ = false;
};

/// Refuses a null handle.
TypeNotes& notes_of(MpiCall& call, MPI_Datatype type);

/// The text of any error code, as `MPI_Error_string` gives it.
std::string error_text(MpiCall& call, int code);

/// Writes a string that is cut to fit `capacity`, with its terminator, and returns its length.
inline int write_string(std::string_view text, char* to, std::size_t capacity) {
  const std::size_t written = text.copy(to, capacity - 1);
  to[written] = '\0';
  return static_cast<int>(written);
}

}  // namespace weft::detail::compat
