# Run by tests/jobs/simulated and tests/jobs/launched, linked with the kernels that each back end needs.
device_suite = static_library(
  'device_suite',
  'device_collectives.cpp',
  'device_exchange.cpp',
  'device_layouts.cpp',
  'device_messages.cpp',
  'queue_order.cpp',
  'workspace.cpp',
  dependencies: weft_headers_dep,
  override_options: test_options,
)

cpu_kernels = static_library(
  'cpu_kernels',
  'suite_kernels.cpp',
  dependencies: weft_headers_dep,
  override_options: ['optimization=1'],
)

device_kernels = {}
foreach name, compiler : kernel_compilers
  device_kernels += {
    name: static_library(name + '_kernels', compiler['generator'].process('suite_kernels.cpp', extra_args: ['-O1'])),
  }
endforeach

foreach name, platform : vendor_platforms
  vendor_suite_dep = declare_dependency(
    link_whole: [device_suite, device_kernels[platform['backend']]],
    dependencies: platform['dependency'],
  )
  variables = platform['env'] + {'WEFT_TEST_BACKEND': platform['backend']}

  on_test_transport = executable(
    'simulated-device-tests-' + name,
    dependencies: [vendor_suite_dep, simulated_harness_dep],
  )
  test(
    'device messages on ' + name,
    on_test_transport,
    args: '[device]',
    env: variables,
    depends: platform['plugins'],
    suite: name,
    timeout: 600,
  )

  on_mpi = executable('mpi-device-tests-' + name, dependencies: [vendor_suite_dep, mpi_harness_dep])
  test(
    'MPI device messages on ' + name,
    mpiexec,
    args: ['-n', '2', on_mpi, '[device]'],
    env: mpi_environment + variables + {'WEFT_THREADS': '2'},
    depends: platform['plugins'],
    suite: ['mpi', name],
    timeout: 600,
  )

  if name == 'cuda'
    test(
      'MPI ring of sixteen on one CUDA connection',
      mpiexec,
      args: ['-n', '1', on_mpi, '[ring]'],
      env: mpi_environment + variables + {
        'WEFT_THREADS': '16',
        'WEFT_DEVICE': '0',
        'CUDA_DEVICE_MAX_CONNECTIONS': '1',
      },
      depends: platform['plugins'],
      suite: ['mpi', name],
      timeout: 600,
    )
  elif name == 'cuda-stand-in'
    test(
      'device messages fail when stream waits are ignored',
      expect_output,
      args: [
        '--exit=failure',
        '--says=the number of wrong words',
        '--', on_test_transport, 'A send falls between the kernels before and after it',
      ],
      env: variables + {'WEFT_TEST_IGNORE_WAITS': '1'},
      depends: platform['plugins'],
      suite: name,
      timeout: 300,
    )
  endif
endforeach
