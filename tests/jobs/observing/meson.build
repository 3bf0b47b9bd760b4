test('stats', simulated_tests, args: '[stats]', depends: weft_plugins, timeout: 300)

observed_program = executable(
  'observed-program',
  'observed_program.cpp',
  dependencies: weft_dep,
  override_options: test_options,
)

test(
  'trace',
  find_program('trace_test.py'),
  args: [mpiexec.full_path(), observed_program],
  depends: weft_plugins,
  env: mpi_environment,
  suite: 'mpi',
  timeout: 300,
)
