# Weft beside a program's own CUDA calls, on the GPU and on the stand-in.
if 'cuda' not in kernel_compilers
  subdir_done()
endif

cuda_interop_suite = static_library(
  'cuda_interop_suite',
  'current_device.cpp',
  'default_stream.cpp',
  'graph_capture.cpp',
  dependencies: [weft_headers_dep, cuda_headers_dep],
  override_options: test_options,
)

foreach name, platform : vendor_platforms
  if platform['backend'] != 'cuda'
    continue
  endif
  interop_tests = executable(
    'interop-tests-' + name,
    name == 'cuda-stand-in' ? ['peer_access.cpp'] : [],
    link_whole: [cuda_interop_suite, device_suite, device_kernels['cuda']],
    dependencies: [platform['dependency'], simulated_harness_dep],
    override_options: test_options,
  )
  variables = platform['env'] + {'WEFT_TEST_BACKEND': 'cuda'}
  common = {'depends': platform['plugins'], 'suite': name, 'timeout': 300}
  test('beside CUDA calls on ' + name, interop_tests, args: '[cuda]', env: variables, kwargs: common)

  if name == 'cuda-stand-in'
    foreach access : ['0', '1']
      test(
        'eight GPUs, with peer access ' + access,
        interop_tests,
        args: '[peers]',
        env: variables + {'WEFT_TEST_GPUS': '8', 'WEFT_TEST_PEER_ACCESS': access},
        kwargs: common,
      )
    endforeach
  endif
endforeach
