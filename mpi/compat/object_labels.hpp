// The names and hints of communicators, windows and files.

#pragma once

#include "mpi/compat/mpi_call.hpp"

namespace weft::detail::compat {

template <class Object>
void set_object_name(MpiCall& /*call*/, Object& object, const char& name) {
  object.name = &name;
}

template <class Object>
void get_object_name(MpiCall& /*call*/, Object& object, char& name, int& characters) {
  characters = write_string(object.name, &name, MPI_MAX_OBJECT_NAME);
}

// An object reports the hints that it uses, and it uses none.
template <class Object>
void set_object_info(MpiCall& /*call*/, Object& /*object*/, MPI_Info /*hints*/) {}

template <class Object>
void get_object_info(MpiCall& /*call*/, Object& /*object*/, MPI_Info& hints) {
  ask_site(PMPI_Info_create, &hints);
}

}  // namespace weft::detail::compat
