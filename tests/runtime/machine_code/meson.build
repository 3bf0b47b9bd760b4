if 'cuda' not in kernel_compilers
  subdir_done()
endif

# Some toolkits lack it, and the test is then skipped.
cuobjdump = find_program(
  'cuobjdump',
  '/usr/local/cuda/bin/cuobjdump',
  '/opt/weft-cuda-tools/bin/cuobjdump',
  required: false,
)
test(
  'machine-code',
  find_program('machine_code_test.py'),
  args: [
    kernel_compilers['cuda']['program'].full_path(),
    cuobjdump.found() ? cuobjdump.full_path() : '',
    meson.project_source_root(),
    user_nvcc_flags,
    device_kernels['cuda'],
  ],
  suite: ['runtime', 'cuda'],
  timeout: 180,
)
