# Run by tests/simulated and tests/mpi, linked with the kernels that each back end needs.
device_suite = static_library(
  'device_suite',
  'collectives.cpp',
  'messages.cpp',
  'queue_order.cpp',
  'workspace.cpp',
  dependencies: weft_headers_dep,
  override_options: test_options + unity_options,
)

cpu_kernels = static_library(
  'cpu_kernels',
  'kernels.cpp',
  dependencies: weft_headers_dep,
  override_options: ['optimization=1'],
)
