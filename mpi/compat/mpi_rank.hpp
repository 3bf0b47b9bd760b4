#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <list>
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

struct FileObject;
struct MessageObject;
struct RequestObject;
struct WindowObject;

/// What `MPI_Op_create` makes.
struct UserOperator {
  MPI_User_function* function;
  bool commutes;
};

/// What `MPI_Comm_create_errhandler` and its kin make.
struct ErrorHandler {
  using Function = void(void* handle, int* code, ...);

  ObjectKind kind;  ///< Of the objects that it is for.
  Function* function;
  MPI_Errhandler handle{};
};

/// A file, or `MPI_FILE_NULL`, which has an error handler too.
struct FileErrorOwner : ErrorOwner {
  static constexpr ObjectKind kind = ObjectKind::file;
  static FileErrorOwner& of(MpiCall& call, MPI_File handle);
};

/// What `MPI_Add_error_class` or `MPI_Add_error_code` makes.
struct AddedError {
  int error_class;
  std::string text;
};

/// Open MPI's predefined handles of one kind, as the program knows them, by their Fortran numbers.
using PredefinedHandles = std::array<std::uintptr_t, 32>;

/// What MPI keeps for a datatype besides its type map. The site's would be shared by all ranks.
struct TypeNotes {
  std::optional<std::string> name;
  AttributeSet<MPI_Datatype> attributes;
  /// MPICH's `MPI_Type_get_contents` gives out the same handle again, and each must be freed.
  int further_references = 0;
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
  bool is_started_by_weft = false;  ///< If so, the program need not finalise MPI.
  int thread_level = MPI_THREAD_SINGLE;
  std::thread::id main_thread;
  /// The thread inside MPI. It is kept only at `MPI_THREAD_SERIALIZED`.
  std::atomic<std::thread::id> thread_inside;

  compat::HandleTable<compat::CommObject, MPI_Comm, compat::ObjectKind::comm> comms;
  compat::HandleTable<compat::RequestObject, MPI_Request, compat::ObjectKind::request> requests;
  compat::HandleTable<compat::MessageObject, MPI_Message, compat::ObjectKind::message> messages;
  compat::HandleTable<compat::GroupObject, MPI_Group, compat::ObjectKind::group> groups;
  compat::HandleTable<compat::UserOperator, MPI_Op, compat::ObjectKind::op> operators;
  compat::HandleTable<compat::WindowObject, MPI_Win, compat::ObjectKind::window> windows;
  compat::HandleTable<compat::FileObject, MPI_File, compat::ObjectKind::file> files;
  compat::HandleTable<compat::ErrorHandler, MPI_Errhandler, compat::ObjectKind::error_handler>
      error_handlers;
  /// A handler is only a function, so each is made once, and lasts as long as the rank.
  std::list<compat::ErrorHandler> all_error_handlers;
  /// Stands for the communicator of a request that has failed, which may have been its last owner.
  compat::ErrorOwner owner_of_failure;
  /// Its handler gets the errors of opening and deleting, and is a new file's.
  compat::FileErrorOwner null_file{
      {MPI_ERRORS_RETURN, compat::bits_of(handles.to_program(MPI_FILE_NULL))}};

  List<compat::CommObject> all_comms;  ///< Also those that have no handle.
  compat::CommObject* world;
  compat::CommObject* self;
  compat::TypeTable types;

  /// Requests that the program has freed, or never saw, while their operation was pending.
  std::vector<compat::RequestObject*> orphans;
  std::size_t orphans_at_next_sweep = 0;
  /// What `MPI_Buffer_attach` was given. Buffered sends use the rank's pool, and not this memory.
  std::optional<Bytes> attached_buffer;

  compat::Keyvals<MPI_Comm> comm_keyvals;
  compat::Keyvals<MPI_Datatype> type_keyvals;
  compat::Keyvals<MPI_Win> window_keyvals;
  int keyvals_made = 0;
  std::map<int, std::optional<int>> predefined_attributes;
  std::unordered_map<MPI_Datatype, compat::TypeNotes> type_notes;
  std::vector<compat::AddedError> added_errors;  ///< From `MPI_ERR_LASTCODE + 1` up.
  std::array<compat::PredefinedHandles, compat::object_kinds> predefined_handles{};
  /// The datatypes that have the lowest numbers in Fortran, as far as the rank has met them.
  std::array<std::atomic<MPI_Datatype>, 1024> numbered_types{};
};

namespace compat {

/// The rank that the calling thread belongs to, or null.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local MpiRank* calling_rank = nullptr;

}  // namespace compat
}  // namespace weft::detail
