c_routines = shared_library('c-routines', 'c_routines.cpp', dependencies: mpi_dep)

test(
  'weft-exec Fortran',
  find_program('fortran_test.py'),
  # Open MPI 5's other components for windows print errors as they decline a shared one.
  env: exec_environment + {'TEST_C_ROUTINES': c_routines.full_path(), 'OMPI_MCA_osc': 'sm'},
  depends: [weft_exec, c_routines],
  suite: 'mpi',
  timeout: 600,
)
