#include "mpi/compat/file_object.hpp"

#include <cstdio>
#include <utility>

#include "lib/coll/run/splitting.hpp"
#include "mpi/compat/own_collectives.hpp"

namespace weft::detail::compat {

ViewType::~ViewType() {
  const std::scoped_lock alone(MpiLock::instance());
  if (is_derived_) PMPI_Type_free(&site_handle_);
}

void ViewType::set(const TypeObject& type) {
  if (std::exchange(is_derived_, false)) ask_site(PMPI_Type_free, &site_handle_);
  site_handle_ = type.site_handle;
  if (is_predefined_type(site_handle_)) return;
  ask_site(PMPI_Type_dup, type.site_handle, &site_handle_);
  is_derived_ = true;
}

MPI_Datatype ViewType::for_program(const MpiCall& call) const {
  MPI_Datatype handle = call.for_program(site_handle_);
  if (is_derived_) ask_site(PMPI_Type_dup, site_handle_, &handle);
  return handle;
}

FileObject::FileObject(MpiCall& call, const CommObject& parent, const TypeObject& byte)
    : comm(&CommObject::make(call.rank, MPI_ERRORS_ARE_FATAL)),
      siblings(&CommObject::make(call.rank, MPI_ERRORS_ARE_FATAL)),
      view(0, byte, byte) {
  error_handler = call.rank.null_file.error_handler;
  comm->adopt(duplicate(*parent.communicator, call.origin));
  siblings->adopt(split_by_process(*comm->communicator, call.origin));
}

FileObject::~FileObject() {
  siblings->release();
  comm->release();
}

void FileObject::check_access(FileDirection direction) const {
  if (direction == FileDirection::write && (mode & MPI_MODE_RDONLY) != 0)
    refuse(MPI_ERR_READ_ONLY, "{} is open only for reading", name);
  if (direction == FileDirection::read && (mode & MPI_MODE_WRONLY) != 0)
    refuse(MPI_ERR_ACCESS, "{} is open only for writing", name);
}

void FileObject::check(int error, const char* action) const {
  if (error == 0) return;
  refuse(error_class_of(error), "cannot {} {}: {}", action, name,
         std::generic_category().message(error));
}

void FileObject::warn_of_loss(const MpiCall& call, int error) {
  if (error == 0 || std::exchange(has_warned, true)) return;
  fmt::print(stderr, "weft: warning: {} on rank {}{}: cannot write {}: {}\n", call.origin.name,
             call.rank.world->rank(), place_of(call.origin), name,
             std::generic_category().message(error));
}

std::int64_t FileObject::position_of(MPI_Offset etypes) const {
  std::int64_t position = 0;
  if (etypes < 0 || __builtin_mul_overflow(etypes, view.etype_bytes(), &position))
    refuse(MPI_ERR_ARG, "the offset is {}", etypes);
  return position;
}

std::int64_t FileObject::shared_position(const MpiCall& call) const {
  return own_maximum(call, *comm, shared_pointer.last_seen());
}

}  // namespace weft::detail::compat
