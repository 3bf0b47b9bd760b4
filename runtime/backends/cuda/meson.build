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

cuda_arch = get_option('nvcc_arch')
if cuda_arch == 'auto'
  cuda_arch = fs.exists('/dev/nvidiactl') ? 'native' : 'sm_75'
endif

kernel_compilers += {
  'cuda': {
    'program': nvcc,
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
