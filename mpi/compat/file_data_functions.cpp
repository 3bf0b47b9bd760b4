// Reading and writing files. Each form has done all its work when its first call returns.

#include <limits>
#include <utility>

#include "mpi/compat/file_object.hpp"
#include "mpi/compat/own_collectives.hpp"
#include "mpi/compat/staging.hpp"

namespace weft::detail::compat {
namespace {

/// A nonblocking collective may not wait for other ranks, so each does its own part `alone`.
enum class FileCompany : bool { alone, together };

/// The siblings divide the file among them, and each moves the short pieces of all in its share.
/// Returns this rank's `errno`.
int move_with_siblings(const MpiCall& call, const FileObject& file, const FileMover& mover,
                       FileAccess& access) {
  const bool merges = !file.is_atomic && file.siblings->size() > 1 && access.gains_from_merging();
  int error = 0;
  if (merges && mover.direction == FileDirection::read)
    error = errno_of([&] { access.stop_at_end_of(file.descriptor); });
  FileAccess offered = access;
  if (!merges) offered.end = offered.begin;
  const std::vector<FileAccess> all = own_allgather(call, *file.siblings, offered);
  return std::max(error, errno_of([&] {
                    mover.move_merged(all, file.siblings->rank(), file.siblings->size());
                    if (!merges) mover.move_alone(access);
                  }));
}

FileOutcome move_file_data(MpiCall& call, FileObject& file, FileDirection direction,
                           FileCompany company, std::int64_t position, const TypedData& data) {
  const std::int64_t bytes = file.view.is_empty() ? 0 : data.bytes();
  if (bytes > std::numeric_limits<std::int64_t>::max() - position)
    refuse(MPI_ERR_ARG, "the data would end past the largest offset");
  Staging staging(call);
  Layout layout;
  Buffer memory = data.buffer(layout);
  if (call.endpoint().devices().in_device_memory(memory)) {
    memory = staging.copy_of(data);  // A read may leave some of it as it is.
    if (direction == FileDirection::read) staging.deferred(data, memory);
  }

  FileAccess access{&file.view, position, position + bytes, {memory.data, memory.layout}};
  const FileMover mover{file.descriptor, direction, file.is_atomic || file.needs_locks};
  int error = 0;
  if (company == FileCompany::together) {
    // MPI does not promise that this call follows what the other ranks did before it. But its
    // libraries behave so, and programs count on that.
    own_barrier(call, *file.comm);
    error = move_with_siblings(call, file, mover, access);
  } else {
    error = errno_of([&] { mover.move_alone(access); });
  }
  if (direction == FileDirection::write) file.warn_of_loss(call, error);
  // This also keeps the rank's buffer and view until its siblings have finished with them.
  if (company == FileCompany::together) error = own_maximum(call, *file.comm, error);
  staging.next(call);
  return {error == 0 ? access.end - access.begin : 0, error};
}

// The three ways in which a call ends: blocking, nonblocking, and as the first half of a split
// collective.

void report_outcome(MpiCall& /*call*/, FileObject& file, FileOutcome outcome, MPI_Status* status) {
  if (status != MPI_STATUS_IGNORE) set_hidden_fields(*status, outcome.bytes, false);
  file.check(outcome.error, "access");
}

void report_outcome(MpiCall& call, FileObject& file, FileOutcome outcome, MPI_Request& handle) {
  // A request's failure goes to the handler of its communicator.
  static_cast<ErrorOwner&>(*file.comm) = file;
  RequestObject& request = RequestObject::make(call, *file.comm);
  request.receipt.bytes = request.receipt.room_bytes = outcome.bytes;
  request.receipt.callback_code = error_class_of(outcome.error);
  handle = request.handle;
}

void report_outcome(MpiCall& /*call*/, FileObject& file, FileOutcome outcome) {
  file.split_outcome = outcome;
}

void end_split_access(MpiCall& call, FileObject& file, const void* /*address*/,
                      MPI_Status* status) {
  if (!file.split_outcome) refuse(MPI_ERR_REQUEST, "no split collective has begun on the file");
  const FileOutcome outcome = *file.split_outcome;
  file.split_outcome.reset();
  report_outcome(call, file, outcome, status);
}

/// The bodies for each way to say where the data goes. `End` is what `report_outcome` takes.
template <FileDirection direction, FileCompany company, class... End>
struct FileBodies {
  static void at_offset(MpiCall& call, FileObject& file, MPI_Offset etypes, const void* address,
                        int count, MPI_Datatype type, End... end) {
    const TypedData data = checked_data(call, file, address, count, type);
    move(call, file, file.position_of(etypes), data, end...);
  }

  static void at_own_pointer(MpiCall& call, FileObject& file, const void* address, int count,
                             MPI_Datatype type, End... end) {
    const TypedData data = checked_data(call, file, address, count, type);
    move(call, file, std::exchange(file.own_position, file.own_position + data.bytes()), data,
         end...);
  }

  static void at_shared_pointer(MpiCall& call, FileObject& file, const void* address, int count,
                                MPI_Datatype type, End... end) {
    const TypedData data = checked_data(call, file, address, count, type);
    move(call, file, file.shared_pointer.advance(data.bytes()), data, end...);
  }

  static void in_rank_order(MpiCall& call, FileObject& file, const void* address, int count,
                            MPI_Datatype type, End... end) {
    const TypedData data = checked_data(call, file, address, count, type);
    const std::int64_t own_end =
        file.shared_position(call) +
        own_reduction(call, *file.comm, CollectiveKind::scan, data.bytes(), sum);
    file.shared_pointer.reset(own_maximum(call, *file.comm, own_end));
    move(call, file, own_end - data.bytes(), data, end...);
  }

 private:
  static TypedData checked_data(const MpiCall& call, const FileObject& file, const void* address,
                                int count, MPI_Datatype type) {
    file.check_access(direction);
    if (sizeof...(End) == 0 && file.split_outcome)
      refuse(MPI_ERR_REQUEST, "a split collective has begun on the file already");
    return call.data(address, count, type);
  }

  static void move(MpiCall& call, FileObject& file, std::int64_t position, const TypedData& data,
                   End... end) {
    report_outcome(call, file, move_file_data(call, file, direction, company, position, data),
                   end...);
  }
};

template <FileDirection direction>
struct FileForms {
  using Blocking = FileBodies<direction, FileCompany::alone, MPI_Status*>;
  using Nonblocking = FileBodies<direction, FileCompany::alone, MPI_Request&>;
  using Joint = FileBodies<direction, FileCompany::together, MPI_Status*>;
  using Split = FileBodies<direction, FileCompany::together>;
};

}  // namespace

#define WEFT_FILE_FORM(name, verb, body) WEFT_MPI(File_##name, FileForms<FileDirection::verb>::body)
#define WEFT_FILE_FORMS(verb)                                                 \
  WEFT_FILE_FORM(verb, verb, Blocking::at_own_pointer),                       \
      WEFT_FILE_FORM(verb##_at, verb, Blocking::at_offset),                   \
      WEFT_FILE_FORM(verb##_shared, verb, Blocking::at_shared_pointer),       \
      WEFT_FILE_FORM(verb##_all, verb, Joint::at_own_pointer),                \
      WEFT_FILE_FORM(verb##_at_all, verb, Joint::at_offset),                  \
      WEFT_FILE_FORM(verb##_ordered, verb, Joint::in_rank_order),             \
      WEFT_FILE_FORM(i##verb, verb, Nonblocking::at_own_pointer),             \
      WEFT_FILE_FORM(i##verb##_at, verb, Nonblocking::at_offset),             \
      WEFT_FILE_FORM(i##verb##_shared, verb, Nonblocking::at_shared_pointer), \
      WEFT_FILE_FORM(i##verb##_all, verb, Nonblocking::at_own_pointer),       \
      WEFT_FILE_FORM(i##verb##_at_all, verb, Nonblocking::at_offset),         \
      WEFT_FILE_FORM(verb##_all_begin, verb, Split::at_own_pointer),          \
      WEFT_FILE_FORM(verb##_at_all_begin, verb, Split::at_offset),            \
      WEFT_FILE_FORM(verb##_ordered_begin, verb, Split::in_rank_order),       \
      WEFT_MPI(File_##verb##_all_end, end_split_access),                      \
      WEFT_MPI(File_##verb##_at_all_end, end_split_access),                   \
      WEFT_MPI(File_##verb##_ordered_end, end_split_access)

FunctionTable file_data_functions() { return {WEFT_FILE_FORMS(read), WEFT_FILE_FORMS(write)}; }

}  // namespace weft::detail::compat
