eigen_dep = dependency(
  'eigen3',
  version: '>=3.4',
  method: 'pkg-config',
  include_type: 'system',
  required: false,
)
eigen_args = []
if eigen_dep.found()
  eigen_args = ['-DWITH_EIGEN', '-isystem' + eigen_dep.get_variable('prefix') / 'include/eigen3']
endif

test(
  'buffer layouts',
  executable(
    'buffer-tests',
    'buffer_kinds.cpp',
    eigen_dep.found() ? ['eigen.cpp'] : [],
    dependencies: [simulated_harness_dep, eigen_dep],
    override_options: test_options,
  ),
  args: '[buffers]',
  timeout: 120,
)

test(
  'types with gaps are refused',
  expect_output,
  args: [
    ['--exit', 'failure', '--times', eigen_dep.found() ? '7' : '4'],
    ['--says', 'copy them to a contiguous buffer first', '--'],
    cpp.cmd_array(),
    '-std=c++20',
    '-fsyntax-only',
    # A quoted source line would say it once more.
    cpp.get_id() == 'gcc' ? '-fno-diagnostics-show-caret' : '-fno-caret-diagnostics',
    '-I' + meson.project_source_root() / 'include',
    '-I' + meson.project_source_root(),
    eigen_args,
    '-xc++',
    files('refused.cpp.in'),
  ],
  timeout: 120,
)
