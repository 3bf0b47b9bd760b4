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

if is_variable('weft_exec')
  subdir('compat')
  subdir('fortran')
  subdir('loader')
endif
