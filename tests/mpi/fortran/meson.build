c_routines = shared_library('c-routines', 'c_routines.cpp', dependencies: mpi_dep)

test(
  'weft-exec Fortran',
  find_program('fortran_test.py'),
  env: exec_environment + {'TEST_C_ROUTINES': c_routines.full_path()},
  depends: [weft_exec, c_routines],
  suite: 'mpi',
  timeout: 600,
)
