nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
if not nvcc.found()
  subdir_done()
endif

# NVIDIA's installers and conda lay the toolkit out differently.
cuda_root = fs.parent(fs.parent(nvcc.full_path()))
cuda_include_args = []
cuda_library_dirs = []
foreach base : [cuda_root, cuda_root / 'targets/x86_64-linux', cuda_root / 'targets/sbsa-linux']
  if base != '/usr' and fs.exists(base / 'include/cuda_runtime_api.h')
    cuda_include_args += '-isystem' + base / 'include'
    cuda_library_dirs += [base / 'lib64', base / 'lib']
  endif
endforeach

# Linked statically, so that the plug-in needs only the driver.
cudart = cpp.find_library('cudart_static', dirs: cuda_library_dirs, required: get_option('cuda'))
if not cudart.found()
  subdir_done()
endif

cuda_arch = get_option('nvcc_arch')
if cuda_arch == 'auto'
  cuda_arch = fs.exists('/dev/nvidiactl') ? 'native' : 'sm_75'
endif

kernel_compilers += {
  'cuda': {
    'generator': generator(
      nvcc,
      arguments: [
        '-c',
        '-x', 'cu',
        '-arch=' + cuda_arch,
        '--extended-lambda',
        '--expt-relaxed-constexpr',
        '-Xcompiler=' + ','.join(kernel_host_args),
        # GCC raises it, wrongly, inside CUB.
        '-Xcompiler=-Wno-maybe-uninitialized',
        get_option('werror') ? ['-Werror', 'all-warnings'] : [],
        kernel_args,
      ],
      output: '@PLAINNAME@.cuda.o',
      depfile: '@PLAINNAME@.cuda.d',
    ),
    'dependency': declare_dependency(
      compile_args: cuda_include_args,
      dependencies: [cudart, threads_dep, dependency('dl'), cpp.find_library('rt')],
    ),
    'rpath': '',
  },
}

weft_plugins += shared_module(
  'weft-cuda',
  'cuda_backend.cpp',
  kernel_compilers['cuda']['generator'].process(
    builtin_kernels,
    'cuda_sort.cpp',
    extra_args: ['-O2', '--fmad=false'],
  ),
  dependencies: [weft_runtime_dep, kernel_compilers['cuda']['dependency']],
  kwargs: plugin_settings,
)
