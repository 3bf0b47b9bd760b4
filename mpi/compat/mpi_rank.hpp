#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "mpi/compat/comm_object.hpp"
#include "mpi/compat/entry_points.hpp"
#include "mpi/compat/type_object.hpp"

namespace weft::detail {

namespace compat {

struct RequestObject;

/// What `MPI_Op_create` makes.
struct UserOperator {
  MPI_User_function* function;
  bool commutes;
};

/// What `MPI_Add_error_class` or `MPI_Add_error_code` makes.
struct AddedError {
  int error_class;
  std::string text;
};

/// The integers that stand for one kind of handle in Fortran. An address keeps its number for good.
struct FortranNumbers {
  std::vector<void*> handles;
  std::unordered_map<void*, MPI_Fint> numbers;
};

/// What MPI keeps for a datatype besides its type map. The site's would be shared by all ranks.
struct TypeNotes {
  std::optional<std::string> name;
  AttributeSet<MPI_Datatype> attributes;
};

}  // namespace compat

/// Only the thread that is inside an MPI function changes it.
class MpiRank {
 public:
  MpiRank(Comm& all, HandleCopies copies);
  MpiRank(const MpiRank&) = delete;
  MpiRank& operator=(const MpiRank&) = delete;
  ~MpiRank();

  Endpoint& endpoint;
  const HandleCopies handles;
  // Predefined handles that common calls need, as the program knows them.
  MPI_Comm world_handle = handles.to_program(MPI_COMM_WORLD);
  MPI_Request null_request = handles.to_program(MPI_REQUEST_NULL);

  std::atomic<MpiPhase> phase{MpiPhase::before_init};
  /// MPI is initialised, and nothing has to be done as a call begins and ends.
  std::atomic<bool> calls_are_plain{false};
  int thread_level = MPI_THREAD_SINGLE;
  std::thread::id main_thread;
  /// The thread inside MPI. It is kept only at `MPI_THREAD_SERIALIZED`.
  std::atomic<std::thread::id> thread_inside;

  List<compat::CommObject> comms;
  compat::CommObject* world;
  compat::CommObject* self;
  compat::TypeTable types;

  /// Requests that the program has freed, or never saw, while their operation was pending.
  std::vector<compat::RequestObject*> orphans;
  std::size_t orphans_at_next_sweep = 0;
  /// What `MPI_Buffer_attach` was given. Buffered sends use the rank's pool, and not this memory.
  std::optional<Bytes> attached_buffer;

  // These objects are only a function, so each is made once and lasts as long as the rank.
  std::map<std::pair<MPI_User_function*, bool>, compat::UserOperator> operators;
  std::map<MPI_Comm_errhandler_function*, compat::ErrorHandler> error_handlers;

  std::map<int, std::shared_ptr<const compat::Keyval<MPI_Comm>>> comm_keyvals;
  std::map<int, std::shared_ptr<const compat::Keyval<MPI_Datatype>>> type_keyvals;
  int keyvals_made = 0;
  std::map<int, int> predefined_attributes;
  std::unordered_map<MPI_Datatype, compat::TypeNotes> type_notes;
  std::vector<compat::AddedError> added_errors;  ///< From `MPI_ERR_LASTCODE + 1` up.
  std::array<compat::FortranNumbers, 6> fortran_numbers;
};

namespace compat {

/// The rank that the calling thread belongs to, or null.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local MpiRank* calling_rank = nullptr;

}  // namespace compat
}  // namespace weft::detail
