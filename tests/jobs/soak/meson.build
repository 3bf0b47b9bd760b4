soak = executable(
  'soak',
  'soak.cpp',
  link_with: static_library(
    'random_program',
    'halo.cpp',
    'parcel.cpp',
    'random_program.cpp',
    dependencies: weft_headers_dep,
    override_options: support_options,
  ),
  dependencies: simulated_harness_dep,
  override_options: test_options,
)

test('random programs', soak, args: '[soak]', timeout: 600)
test(
  'MPI random programs',
  mpiexec,
  args: ['-n', '2', soak, '[soak_on_mpi]'],
  env: mpi_environment + {'WEFT_THREADS': '2'},
  suite: 'mpi',
  timeout: 300,
)
