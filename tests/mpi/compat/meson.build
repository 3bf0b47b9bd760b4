plain_mpi = executable(
  'plain-mpi',
  'generated_datatypes.cpp',
  'plain_attributes.cpp',
  'plain_collectives.cpp',
  'plain_communicators.cpp',
  'plain_corners.cpp',
  'plain_datatypes.cpp',
  'plain_environment.cpp',
  'plain_errors.cpp',
  'plain_files.cpp',
  'plain_messages.cpp',
  'plain_mistakes.cpp',
  'plain_reductions.cpp',
  'plain_requests.cpp',
  'plain_topologies.cpp',
  'plain_windows.cpp',
  'transcript.cpp',
  cpp_args: [
    '-DOMPI_WANT_MPI_INTERFACE_WARNING=0',
    # Clang then gives the program copies of Open MPI's handles, as g++ does.
    cpp.get_supported_arguments('-fdirect-access-external-data'),
  ],
  pie: true,
  include_directories: internal_includes,
  dependencies: [mpi_dep, threads_dep],
  override_options: test_options,
)

compat_inside = executable(
  'compat-inside',
  'compat_inside.cpp',
  link_with: compat_lib,
  dependencies: weft_internal_dep,
  override_options: test_options,
)

test(
  'weft-exec functions',
  find_program('agreement_test.py'),
  env: mpi_environment + {
    'TEST_WEFT_EXEC': weft_exec.full_path(),
    'TEST_MPIEXEC': mpiexec.full_path(),
    'TEST_PLAIN_MPI': plain_mpi.full_path(),
    'TEST_COMPAT_INSIDE': compat_inside.full_path(),
    'PYTHONPATH': meson.current_source_dir() / '../loader',
    'PYTHONDONTWRITEBYTECODE': '1',
  },
  depends: [weft_exec, plain_mpi, compat_inside],
  suite: 'mpi',
  timeout: 600,
)
