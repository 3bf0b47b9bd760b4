# Run by tests/simulated and tests/mpi.
collective_suite = static_library(
  'collective_suite',
  'bad_arguments.cpp',
  'barrier.cpp',
  'groups.cpp',
  'operators.cpp',
  'reference.cpp',
  'uneven.cpp',
  dependencies: weft_headers_dep,
  override_options: test_options,
)
