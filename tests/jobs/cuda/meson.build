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
  if platform['backend'] == 'cuda'
    test(
      'beside CUDA calls on ' + name,
      executable(
        'interop-tests-' + name,
        link_whole: [cuda_interop_suite, device_suite, device_kernels['cuda']],
        dependencies: [platform['dependency'], simulated_harness_dep],
      ),
      args: '[cuda]',
      env: platform['env'] + {'WEFT_TEST_BACKEND': 'cuda'},
      depends: platform['plugins'],
      suite: name,
      timeout: 300,
    )
  endif
endforeach
