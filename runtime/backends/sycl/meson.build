icpx = find_program('icpx', '/opt/weft-sycl/bin/icpx', required: get_option('sycl'))
if not icpx.found()
  subdir_done()
endif

# The icpx on the PATH may be a link or a script far from its toolkit.
sycl_file = run_command(icpx, '-print-file-name=libsycl.so', check: get_option('sycl').enabled()).stdout().strip()
if not fs.is_absolute(sycl_file)
  assert(not get_option('sycl').enabled(), icpx.full_path() + ' does not know where libsycl.so is')
  subdir_done()
endif
sycl_library_dir = fs.parent(sycl_file)
sycl_library = cpp.find_library('sycl', dirs: sycl_library_dir, required: get_option('sycl'))
if not sycl_library.found()
  subdir_done()
endif

kernel_compilers += {
  'sycl': {
    'program': icpx,
    'generator': generator(
      icpx,
      arguments: [
        '-fsycl',
        # A partial link puts finished device code in the object, so that any linker can take it.
        '-r',
        '-nostdlib',
        # Only the kernels that a program uses are compiled when it runs.
        '-fsycl-device-code-split=per_kernel',
        # Intel's default is fast math.
        '-fp-model=precise',
        kernel_host_args,
        kernel_args,
      ],
      output: '@PLAINNAME@.sycl.o',
      depfile: '@PLAINNAME@.sycl.d',
    ),
    'dependency': declare_dependency(
      # icpx turns some loops into calls to its own memcpy and memset.
      dependencies: [sycl_library, cpp.find_library('intlc', dirs: sycl_library_dir)],
      # Its objects also name a library that they do not use, and lld would insist on finding it.
      link_args: cpp.get_linker_id() == 'ld.lld' ? ['-Wl,--no-dependent-libraries'] : [],
    ),
    'rpath': sycl_library_dir,
  },
}

weft_plugins += shared_module(
  'weft-sycl',
  kernel_compilers['sycl']['generator'].process(
    builtin_kernels,
    'sycl_backend.cpp',
    extra_args: ['-O2', '-ffp-contract=off', '-Wno-overriding-option'],
  ),
  dependencies: [weft_runtime_dep, kernel_compilers['sycl']['dependency']],
  link_language: 'cpp',
  install_rpath: kernel_compilers['sycl']['rpath'],
  kwargs: plugin_settings,
)
