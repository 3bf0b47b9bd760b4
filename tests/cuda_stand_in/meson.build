# Where a vendor's kernels can be tested, by the name of the suite. A program links the kernels of
# `backend` with `dependency`, and its test sets `env` and depends on `plugins`.
vendor_platforms = {}
foreach name, compiler : kernel_compilers
  if name != 'cuda' or builds_for_nvidia_gpu
    vendor_platforms += {
      name: {'backend': name, 'dependency': compiler['dependency'], 'env': {}, 'plugins': weft_plugins},
    }
  endif
endforeach

if 'cuda' not in kernel_compilers
  subdir_done()
endif

cuda_headers_dep = kernel_compilers['cuda']['dependency'].partial_dependency(compile_args: true)

# It replaces both the runtime and the driver. With the driver's name, it is what the plug-in's
# dlopen finds already loaded.
cuda_stand_in_dep = declare_dependency(
  link_with: shared_library(
    'cuda',
    'api/contexts.cpp',
    'api/events.cpp',
    'api/gpu_machine.cpp',
    'api/graphs.cpp',
    'api/launches.cpp',
    'api/memory.cpp',
    'api/streams.cpp',
    'ptx/address_space.cpp',
    'ptx/conversion_steps.cpp',
    'ptx/decoder.cpp',
    'ptx/floating_point_steps.cpp',
    'ptx/integer_steps.cpp',
    'ptx/memory_steps.cpp',
    'ptx/opcode.cpp',
    'ptx/ptx_module.cpp',
    'ptx/running_grid.cpp',
    'ptx/synchronization_steps.cpp',
    'ptx/tokens.cpp',
    soversion: '1',
    cpp_args: ['-ffp-contract=off', '-frounding-math', '-fvisibility-inlines-hidden', '-fno-semantic-interposition'],
    include_directories: internal_includes,
    dependencies: [cuda_headers_dep, threads_dep],
    override_options: ['optimization=2'] + as_one_unit,
  ),
  include_directories: internal_includes,
  dependencies: cuda_headers_dep,
)

vendor_platforms += {
  'cuda-stand-in': {
    'backend': 'cuda',
    'dependency': cuda_stand_in_dep,
    'env': {'WEFT_PLUGIN_PATH': meson.current_build_dir()},
    'plugins': shared_module(
      'weft-cuda',
      link_whole: cuda_plugin_objects,
      dependencies: [weft_runtime_dep, cuda_stand_in_dep, dependency('dl')],
      link_args: plugin_settings['link_args'],
    ),
  },
}

stand_in_tests = executable(
  'stand-in-tests',
  'self_tests/instructions_test.cpp',
  'self_tests/strictness_test.cpp',
  dependencies: [catch_main_dep, cuda_stand_in_dep],
  override_options: test_options,
)
test('the CUDA stand-in', stand_in_tests, suite: 'cuda-stand-in')
foreach mistake, message : {
  'an unknown instruction': 'cannot interpret "add.sat.s32',
  'an overrun': 'is out of bounds',
  'a misaligned access': 'is misaligned',
  'a call without a context': 'has no current device',
  'the host in device memory': 'SIGSEGV',
  'a kernel in pageable memory': 'outside all that CUDA has allocated',
  'a kernel in another device\'s memory': 'device 0 has no peer access to device 1',
  'a copy of freed memory': 'device memory that is not allocated',
}
  test(
    'the CUDA stand-in stops ' + mistake,
    expect_output,
    args: ['--exit=failure', '--says=' + message, '--', stand_in_tests, mistake],
    suite: 'cuda-stand-in',
  )
endforeach
