c_routines = shared_library('c-routines', 'c_routines.cpp', dependencies: mpi_dep)

test(
  'weft-exec Fortran',
  find_program('fortran_test.py'),
  env: mpi_environment + {
    'TEST_WEFT_EXEC': weft_exec.full_path(),
    'TEST_MPIEXEC': mpiexec.full_path(),
    'TEST_C_ROUTINES': c_routines.full_path(),
    'PYTHONPATH': meson.current_source_dir() / '../loader',
    'PYTHONDONTWRITEBYTECODE': '1',
  },
  depends: [weft_exec, c_routines],
  suite: 'mpi',
  timeout: 600,
)
