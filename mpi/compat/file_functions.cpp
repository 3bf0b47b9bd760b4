// Opening and closing files, and their sizes, views and pointers.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <memory>
#include <random>

#include "mpi/compat/file_object.hpp"
#include "mpi/compat/fortran_handles.hpp"
#include "mpi/compat/function_table.hpp"
#include "mpi/compat/object_labels.hpp"
#include "mpi/compat/own_collectives.hpp"

namespace weft::detail::compat {

FileErrorOwner& FileErrorOwner::of(MpiCall& call, MPI_File handle) {
  if (FileObject* const file = call.rank.files.find(handle)) return *file;
  if (call.is(handle, MPI_FILE_NULL)) return call.rank.null_file;
  call.owner = &call.rank.null_file;
  refuse(MPI_ERR_FILE, "the handle is not that of an open file");
}

namespace {

/// Collective. Returns the `errno` with which `step` has failed on some rank, or zero.
template <class Step>
int errno_of_any(const MpiCall& call, const FileObject& file, bool takes_step, Step step) {
  return own_maximum(call, *file.comm, takes_step ? errno_of(step) : 0);
}

const char* path_in(const char* name) {
  for (const char* system : {"ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "panfs:"}) {
    const std::size_t length = std::strlen(system);
    if (site_strips_file_system && strncasecmp(name, system, length) == 0) return name + length;
  }
  return name;
}

int open_flags_of(int mode) {
  const unsigned access = mode & (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR);
  const int forbidden = access == MPI_MODE_RDONLY ? MPI_MODE_CREATE | MPI_MODE_EXCL
                        : access == MPI_MODE_RDWR ? MPI_MODE_SEQUENTIAL
                                                  : 0;
  if (!std::has_single_bit(access) || (mode & forbidden) != 0)
    refuse(MPI_ERR_AMODE, "{:#x} is not a possible mode", mode);
  if (access == MPI_MODE_RDWR) return O_RDWR;
  return access == MPI_MODE_RDONLY ? O_RDONLY : O_WRONLY;
}

/// What the first rank tells the others, once it has created the file.
struct FileCreation {
  std::uint64_t key;
  std::int64_t bytes;
  std::int64_t error;
};

void open_everywhere(const MpiCall& call, FileObject& file, int flags) {
  const bool is_first = file.comm->rank() == 0;
  const auto has = [&](int option) { return (file.mode & option) != 0; };
  // A rank may still be using the file, or deleting it.
  own_barrier(call, *file.comm);
  FileCreation creation{};
  if (is_first) {
    creation.error = errno_of([&] {
      const int creating = has(MPI_MODE_EXCL) ? O_CREAT | O_EXCL : O_CREAT;
      file.descriptor.open(file.name, flags | (has(MPI_MODE_CREATE) ? creating : 0));
      if (has(MPI_MODE_APPEND)) creation.bytes = file.descriptor.size();
    });
    std::random_device entropy;
    creation.key = std::uniform_int_distribution<std::uint64_t>()(entropy);
  }
  own_broadcast(call, *file.comm, creation, 0);
  file.check(creation.error, "open");

  const Shape& shape = call.endpoint().process().shape();
  const bool spans_nodes = std::ranges::any_of(file.comm->local_group(), [&](WorldRank member) {
    return shape.node(shape.process_of(member)) != shape.node(call.endpoint().process().id());
  });
  const std::filesystem::path path = std::filesystem::absolute(file.name);
  if (is_first && has(MPI_MODE_DELETE_ON_CLOSE)) file.path_to_delete = path;
  file.shared_pointer.keep_in((spans_nodes ? path.parent_path() : "/dev/shm") /
                                  fmt::format(".weft-pointer-{:016x}", creation.key),
                              file.comm->size());
  file.shared_pointer.reset(file.own_position = creation.bytes);
  // Beside the data, that would double the work of the file system's servers in every open.
  if (!spans_nodes) file.shared_pointer.open_early();

  const auto open_existing = [&] { file.descriptor.open(file.name, flags); };
  file.check(errno_of_any(call, file, !is_first, open_existing), "open");
  file.needs_locks = spans_nodes && own_maximum(call, *file.comm, int{file.descriptor.is_on_nfs()});
}

void file_open(MpiCall& call, MPI_Comm handle, const char* name, int mode, MPI_Info /*hints*/,
               MPI_File* made) {
  call.owner = &call.rank.null_file;
  if (name == nullptr || made == nullptr) refuse(MPI_ERR_ARG, "the name or the result is null");
  *made = call.for_program(MPI_FILE_NULL);
  const CommObject& comm = call.comm_of(handle);
  check_intra(comm);
  const int flags = open_flags_of(mode);
  auto file = std::make_unique<FileObject>(call, comm, call.type_of(call.for_program(MPI_BYTE)));
  file->name = path_in(name);
  file->mode = mode;
  open_everywhere(call, *file, flags);
  FileObject& kept = *file.release();
  *made = call.rank.files.add(kept);
  kept.handle_bits = bits_of(*made);
}

// The file is closed even if that fails.
void file_close(MpiCall& call, MPI_File& handle) {
  const std::unique_ptr<FileObject> file(&FileObject::of(call, handle));
  call.owner = &(call.rank.owner_of_failure = *file);
  call.rank.files.remove(std::exchange(handle, call.for_program(MPI_FILE_NULL)));
  const int own_error = errno_of([&] { file->descriptor.close(); });
  file->warn_of_loss(call, own_error);
  const int error = own_maximum(call, *file->comm, own_error);
  file->shared_pointer.remove();
  if ((file->mode & MPI_MODE_DELETE_ON_CLOSE) != 0) {
    const auto remove = [&] { checked_system_call(unlink(file->path_to_delete.c_str())); };
    file->check(errno_of_any(call, *file, file->comm->rank() == 0, remove), "delete");
  }
  file->check(error, "close");
}

void file_delete(MpiCall& call, const char* name, MPI_Info /*hints*/) {
  call.owner = &call.rank.null_file;
  if (name == nullptr) refuse(MPI_ERR_ARG, "the name is null");
  if (const int error = errno_of([&] { checked_system_call(unlink(path_in(name))); })) {
    refuse(error_class_of(error), "cannot delete {}: {}", name,
           std::generic_category().message(error));
  }
}

template <void (PosixFile::*change)(std::int64_t) const>
void change_file_size(MpiCall& call, FileObject& file, MPI_Offset size) {
  const std::int64_t bytes = size;
  const std::int64_t most = own_maximum(call, *file.comm, bytes);
  const std::int64_t least = ~own_maximum(call, *file.comm, ~bytes);
  if (least < 0) refuse(MPI_ERR_ARG, "the size is {}", least);
  if (least != most) refuse(MPI_ERR_NOT_SAME, "the ranks give sizes from {} to {}", least, most);
  file.check_access(FileDirection::write);
  const auto step = [&] { (file.descriptor.*change)(bytes); };
  file.check(errno_of_any(call, file, file.comm->rank() == 0, step), "resize");
}

std::int64_t size_of_file(const FileObject& file) {
  std::int64_t bytes = 0;
  file.check(errno_of([&] { bytes = file.descriptor.size(); }), "measure");
  return bytes;
}

void file_get_size(MpiCall& /*call*/, FileObject& file, MPI_Offset& bytes) {
  bytes = size_of_file(file);
}

// One descriptor flushes what all the ranks of its process have written.
void file_sync(MpiCall& call, FileObject& file) {
  if ((file.mode & MPI_MODE_RDONLY) != 0)
    refuse(MPI_ERR_ACCESS, "{} is open only for reading", file.name);
  own_barrier(call, *file.siblings);
  const int error = file.siblings->rank() == 0 ? errno_of([&] { file.descriptor.flush(); }) : 0;
  file.warn_of_loss(call, error);
  file.check(own_maximum(call, *file.comm, error), "flush");
}

void file_get_group(MpiCall& call, FileObject& file, MPI_Group& group) {
  group = publish_group(call, *file.comm, file.comm->local_group());
}

void file_get_amode(MpiCall& /*call*/, FileObject& file, int& mode) { mode = file.mode; }

void file_set_atomicity(MpiCall& call, FileObject& file, int flag) {
  file.is_atomic = own_maximum(call, *file.comm, flag != 0 ? 1 : 0) != 0;
}

void file_get_atomicity(MpiCall& /*call*/, FileObject& file, int& flag) {
  flag = file.is_atomic ? 1 : 0;
}

void file_set_view(MpiCall& call, FileObject& file, MPI_Offset displacement,
                   MPI_Datatype etype_handle, MPI_Datatype filetype_handle,
                   const char& representation, MPI_Info /*hints*/) {
  const auto is = [&](const char* name) { return strcasecmp(&representation, name) == 0; };
  // An error code would probably be ignored, and the file would then have other bytes.
  if (is("external32")) call.stop("weft-exec does not implement the representation external32");
  if (!is("native") && !is("internal"))
    refuse(MPI_ERR_UNSUPPORTED_DATAREP, "{} is not a representation of data", &representation);
  const std::int64_t shared_position = file.shared_position(call);
  if (displacement == MPI_DISPLACEMENT_CURRENT && (file.mode & MPI_MODE_SEQUENTIAL) != 0)
    displacement = file.view.offset_of(shared_position);
  if (displacement < 0) refuse(MPI_ERR_ARG, "the displacement is {}", displacement);
  const TypeObject& etype = call.type_of(etype_handle);
  const TypeObject& filetype = call.type_of(filetype_handle);
  if (etype.size_bytes == 0 || filetype.size_bytes % etype.size_bytes != 0) {
    refuse(MPI_ERR_ARG, "a filetype of {} bytes is not made of etypes of {}", filetype.size_bytes,
           etype.size_bytes);
  }
  file.view = FileView(displacement, etype, filetype);
  file.etype.set(etype);
  file.filetype.set(filetype);
  file.shared_pointer.reset(file.own_position = 0);
}

void file_get_view(MpiCall& call, FileObject& file, MPI_Offset& displacement, MPI_Datatype& etype,
                   MPI_Datatype& filetype, char& representation) {
  displacement = file.view.displacement();
  etype = file.etype.for_program(call);
  filetype = file.filetype.for_program(call);
  write_string("native", &representation, MPI_MAX_DATAREP_STRING);
}

void file_get_type_extent(MpiCall& call, FileObject& /*file*/, MPI_Datatype type,
                          MPI_Aint& extent) {
  MPI_Aint lower_bound = 0;
  ask_site(PMPI_Type_get_extent, call.rank.handles.to_site(type), &lower_bound, &extent);
}

std::int64_t sought_position(const FileObject& file, std::int64_t current, MPI_Offset etypes,
                             int whence) {
  if (whence == MPI_SEEK_SET) return file.position_of(etypes);
  if (whence != MPI_SEEK_CUR && whence != MPI_SEEK_END)
    refuse(MPI_ERR_ARG, "{} is not a place to seek from", whence);
  const std::int64_t from = whence == MPI_SEEK_CUR ? current : file.view.end_in(size_of_file(file));
  return file.position_of(from / file.view.etype_bytes() + etypes);
}

void file_seek(MpiCall& /*call*/, FileObject& file, MPI_Offset etypes, int whence) {
  file.own_position = sought_position(file, file.own_position, etypes, whence);
}

void file_seek_shared(MpiCall& call, FileObject& file, MPI_Offset etypes, int whence) {
  const std::int64_t sought = sought_position(file, file.shared_position(call), etypes, whence);
  // No rank writes before all have seen the end of the file.
  file.shared_pointer.reset(own_maximum(call, *file.comm, sought));
}

void file_get_position(MpiCall& /*call*/, FileObject& file, MPI_Offset& etypes) {
  etypes = file.own_position / file.view.etype_bytes();
}

void file_get_position_shared(MpiCall& /*call*/, FileObject& file, MPI_Offset& etypes) {
  etypes = file.shared_pointer.advance(0) / file.view.etype_bytes();
}

void file_get_byte_offset(MpiCall& /*call*/, FileObject& file, MPI_Offset etypes,
                          MPI_Offset& bytes) {
  bytes = file.view.offset_of(file.position_of(etypes));
}

// MPICH's handle of a file is a pointer too, and its null one is zero.
MPI_Fint file_c2f(MpiCall& call, MPI_File handle) {
  return call.is(handle, MPI_FILE_NULL) ? 0 : to_fortran(call.rank, ObjectKind::file, handle);
}

MPI_File file_f2c(MpiCall& call, MPI_Fint number) {
  return from_fortran<MPI_File>(call.rank, ObjectKind::file, number);
}

}  // namespace

FunctionTable file_functions() {
  return {
      WEFT_MPI(File_open, file_open),
      WEFT_MPI(File_close, file_close),
      WEFT_MPI(File_delete, file_delete),
      WEFT_MPI(File_set_size, change_file_size<&PosixFile::resize>),
      WEFT_MPI(File_preallocate, change_file_size<&PosixFile::allocate>),
      WEFT_MPI(File_get_size, file_get_size),
      WEFT_MPI(File_sync, file_sync),
      WEFT_MPI(File_get_group, file_get_group),
      WEFT_MPI(File_get_amode, file_get_amode),
      WEFT_MPI(File_set_info, set_object_info<FileObject>),
      WEFT_MPI(File_get_info, get_object_info<FileObject>),
      WEFT_MPI(File_set_atomicity, file_set_atomicity),
      WEFT_MPI(File_get_atomicity, file_get_atomicity),
      WEFT_MPI(File_set_view, file_set_view),
      WEFT_MPI(File_get_view, file_get_view),
      WEFT_MPI(File_get_type_extent, file_get_type_extent),
      WEFT_MPI(File_seek, file_seek),
      WEFT_MPI(File_seek_shared, file_seek_shared),
      WEFT_MPI(File_get_position, file_get_position),
      WEFT_MPI(File_get_position_shared, file_get_position_shared),
      WEFT_MPI(File_get_byte_offset, file_get_byte_offset),
      WEFT_MPI_AS(reading, File_c2f, file_c2f),
      WEFT_MPI_AS(reading, File_f2c, file_f2c),
  };
}

}  // namespace weft::detail::compat
