fake_ucx = shared_module('fake-ucx', 'bootstrap/fake_ucx.cpp')
test(
  'parts of the MPI layer',
  executable(
    'mpi-layer-tests',
    'bootstrap/gpu_awareness_test.cpp',
    'bootstrap/thread_level_test.cpp',
    'transport/abort_job_test.cpp',
    'transport/lane_test.cpp',
    'transport/tag_codec_test.cpp',
    dependencies: [catch_main_dep, weft_internal_dep],
    cpp_args: '-DFAKE_UCX="@0@"'.format(fake_ucx.full_path()),
    override_options: test_options,
  ),
  depends: fake_ucx,
)

hypre_dep = dependency('', required: false)
test_libraries = get_option('test_libraries').require(
  exec_lacks == '',
  error_message: 'weft-exec needs ' + exec_lacks,
)
if exec_lacks == ''
  exec_environment = mpi_environment + {
    'TEST_WEFT_EXEC': weft_exec.full_path(),
    'TEST_MPIEXEC': mpiexec.full_path(),
    'PYTHONPATH': meson.current_source_dir() / 'loader',
    'PYTHONDONTWRITEBYTECODE': '1',
  }
  subdir('compat')
  subdir('fortran')
  subdir('libraries')
  subdir('loader')
  subdir('mixing')
endif
