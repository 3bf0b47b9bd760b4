# These install the whole build, so it must be complete. A sanitized library is not one to install.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

packaging_cases = {
  'exported symbols': [],
  'headers alone with g++': [],
  'headers alone with clang': ['full'],
  'with CMake and no MPI': [],
  'with pkg-config': ['mpi'],
  'with Meson': ['mpi'],
  'with CMake': ['mpi'],
  'programs and plug-ins': ['mpi'],
  # These two build the library again, from the last commit.
  'as a subproject': ['mpi', 'full'],
  'from a tarball': ['mpi', 'full'],
}
if is_variable('weft_exec')
  packaging_cases += {'weft-exec': ['mpi']}
endif
if 'cuda' in kernel_compilers
  packaging_cases += {'with CMake and nvcc': ['mpi', 'full']}
  if cpp.has_header('cublas_v2.h', dependencies: cuda_headers_dep)
    packaging_cases += {'beside Thrust and cuBLAS': builds_for_nvidia_gpu ? ['mpi', 'cuda'] : []}
  endif
endif

vendor_args = []
foreach name, compiler : kernel_compilers
  packaging_cases += {'compilers behind scripts': []}
  vendor_args += ['--vendor', name, compiler['program'].full_path()]
endforeach

foreach name, suites : packaging_cases
  test(
    'package, ' + name,
    find_program('packaging_test.py'),
    args: [
      name,
      '--build=' + meson.project_build_root(),
      '--version=' + meson.project_version(),
      '--mpiexec=' + mpiexec.full_path(),
      '--mpi=' + get_option('mpi'),
      vendor_args,
      '--compiler', cpp.cmd_array(),
    ],
    depends: [weft_lib, weft_plugins, weft_info],
    env: mpi_environment + {'PKG_CONFIG_PATH': ':'.join(get_option('pkg_config_path'))},
    suite: suites,
    timeout: 'full' in suites ? 1800 : 600,
  )
endforeach
