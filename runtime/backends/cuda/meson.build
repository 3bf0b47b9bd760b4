nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
if not nvcc.found()
  subdir_done()
endif

# The nvcc on the PATH may be a script far from its toolkit, and toolkits are laid out in several
# ways. A dry run prints the folders that nvcc itself would use.
dry_run = run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: get_option('cuda').enabled())
cuda_include_args = []
cuda_library_dirs = []
foreach line : dry_run.stderr().split('\n')
  if line.startswith('#$ INCLUDES=') or line.startswith('#$ LIBRARIES=')
    foreach word : line.replace('"', ' ').split()
      if word.startswith('-I') and word != '-I/usr/include'
        cuda_include_args += '-isystem' + word.substring(2)
      elif word.startswith('-L')
        cuda_library_dirs += word.substring(2)
      endif
    endforeach
  endif
endforeach

# Linked statically, so that the plug-in needs only the driver.
cudart = cpp.find_library('cudart_static', dirs: cuda_library_dirs, required: get_option('cuda'))
if not cudart.found()
  subdir_done()
endif

# Machine code serves one family of GPUs, and the driver compiles PTX for any later one. nvcc's
# -arch=sm_XY embeds both, but its -arch=native leaves the PTX out.
cuda_arch_args = ['-arch=' + get_option('nvcc_arch')]
# Whether the tests can expect a GPU: there is one here, or the build is for another machine's.
builds_for_nvidia_gpu = get_option('nvcc_arch') not in ['auto', 'native']
if not builds_for_nvidia_gpu
  cuda_arch_args = []
  nvidia_smi = find_program('nvidia-smi', required: false)
  if nvidia_smi.found()
    gpus = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
    capabilities = gpus.returncode() == 0 ? gpus.stdout().replace('.', '').split() : []
    builds_for_nvidia_gpu = capabilities.length() > 0
    foreach code : run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
      if code.substring(3) in capabilities
        cuda_arch_args += '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(code.substring(3))
      endif
    endforeach
  endif
  if cuda_arch_args.length() == 0
    cuda_arch_args = ['-arch=sm_75']
  endif
endif

kernel_compilers += {
  'cuda': {
    'program': nvcc,
    'generator': generator(
      nvcc,
      arguments: [
        '-c',
        '-x', 'cu',
        cuda_arch_args,
        # The tests' stand-in for CUDA reads the PTX.
        '--no-compress',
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

# The tests link the same objects with their stand-in.
cuda_plugin_objects = static_library(
  'cuda-plugin',
  'cuda_backend.cpp',
  kernel_compilers['cuda']['generator'].process(
    builtin_kernels,
    'cuda_sort.cpp',
    extra_args: ['-O2', '--fmad=false'],
  ),
  dependencies: [weft_runtime_dep, kernel_compilers['cuda']['dependency'].partial_dependency(compile_args: true)],
  gnu_symbol_visibility: plugin_settings['gnu_symbol_visibility'],
  pic: true,
)

weft_plugins += shared_module(
  'weft-cuda',
  link_whole: cuda_plugin_objects,
  dependencies: [weft_runtime_dep, kernel_compilers['cuda']['dependency']],
  kwargs: plugin_settings,
)
