fortran_lib = static_library(
  'weft-fortran',
  'array_procedures.cpp',
  'callback_procedures.cpp',
  'plain_procedures.cpp',
  'special_procedures.cpp',
  'subroutine.cpp',
  cpp_args: '-DOMPI_WANT_MPI_INTERFACE_WARNING=0',
  dependencies: lib_dependencies + mpi_dep,
  override_options: as_one_unit,
  kwargs: lib_options,
)
