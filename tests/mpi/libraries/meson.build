# The system's libraries were built with the system's MPI, and go with no other.
test_libraries = test_libraries.require(
  mpiexec.full_path().startswith('/usr/bin/'),
  error_message: 'the libraries go only with the MPI of the system',
)
if test_libraries.disabled()
  subdir_done()
endif

# A test whose program is missing skips itself, which must not happen if the option asks for all.
foreach program : ['h5dump', 'hpcc', 'lmp', 'NPopenmpi']
  find_program(program, required: test_libraries)
endforeach

hypre_args = ['-isystem/usr/include/hypre']
hypre_library = cpp.find_library(
  'HYPRE',
  has_headers: 'HYPRE.h',
  header_args: hypre_args,
  required: test_libraries,
)
if hypre_library.found()
  hypre_dep = declare_dependency(dependencies: hypre_library, compile_args: hypre_args)
endif

optional_library = {'method': 'pkg-config', 'include_type': 'system', 'required': test_libraries}
library_programs = []
foreach name, library : {
  'hypre_solve': hypre_dep,
  'petsc_solve': dependency('PETSc', version: '>=3.17', kwargs: optional_library),
  'hdf5_write': dependency('hdf5-mpi', kwargs: optional_library),
}
  if library.found()
    library_programs += executable(
      name.replace('_', '-'),
      name + '.cpp',
      pie: true,
      dependencies: [library, mpi_dep],
    )
  endif
endforeach

test(
  'weft-exec libraries',
  find_program('libraries_test.py'),
  env: exec_environment + {'TEST_PROGRAMS': meson.current_build_dir()},
  depends: [weft_exec, library_programs],
  suite: 'mpi',
  timeout: 600,
)
