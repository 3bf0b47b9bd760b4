# Run by tests/simulated and tests/mpi, linked with the kernels that each back end needs.
device_suite = static_library(
  'device_suite',
  'collectives.cpp',
  'exchange.cpp',
  'messages.cpp',
  'queue_order.cpp',
  'workspace.cpp',
  dependencies: weft_headers_dep,
  override_options: test_options,
)

cpu_kernels = static_library(
  'cpu_kernels',
  'kernels.cpp',
  dependencies: weft_headers_dep,
  override_options: ['optimization=1'],
)

foreach name, compiler : kernel_compilers
  vendor_suite_dep = declare_dependency(
    link_whole: device_suite,
    link_with: static_library(
      name + '_kernels',
      compiler['generator'].process('kernels.cpp', extra_args: ['-O1']),
    ),
    dependencies: compiler['dependency'],
  )

  on_test_transport = executable(
    'simulated-device-tests-' + name,
    dependencies: [vendor_suite_dep, simulated_harness_dep],
  )
  test(
    'device messages on ' + name,
    on_test_transport,
    args: '[device]',
    env: {'WEFT_TEST_BACKEND': name},
    depends: weft_plugins,
    suite: name,
    timeout: 600,
  )

  on_mpi = executable('mpi-device-tests-' + name, dependencies: [vendor_suite_dep, mpi_harness_dep])
  test(
    'MPI device messages on ' + name,
    mpiexec,
    args: ['-n', '2', on_mpi, '[device]'],
    env: mpi_environment + {'WEFT_THREADS': '2', 'WEFT_TEST_BACKEND': name},
    depends: weft_plugins,
    suite: ['mpi', name],
    timeout: 600,
  )
  if name == 'cuda'
    test(
      'MPI ring of sixteen on one CUDA connection',
      mpiexec,
      args: ['-n', '1', on_mpi, '[ring]'],
      env: mpi_environment + {
        'WEFT_THREADS': '16',
        'WEFT_DEVICE': '0',
        'WEFT_TEST_BACKEND': name,
        'CUDA_DEVICE_MAX_CONNECTIONS': '1',
      },
      depends: weft_plugins,
      suite: ['mpi', name],
      timeout: 600,
    )
  endif
endforeach
