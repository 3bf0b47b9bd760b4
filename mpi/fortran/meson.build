fortran_sources = files('callback_procedures.cpp', 'removed_procedures.cpp', 'subroutine.cpp')
if ompi_major != ''
  fortran_sources += files('array_procedures.cpp', 'plain_procedures.cpp', 'special_procedures.cpp')
endif

fortran_lib = static_library(
  'weft-fortran',
  fortran_sources,
  cpp_args: '-DOMPI_WANT_MPI_INTERFACE_WARNING=0',
  dependencies: lib_dependencies + mpi_dep,
  override_options: as_one_unit,
  kwargs: lib_options,
)
