# The three ways into a user's build: pkg-config, CMake, and a Meson subproject.

install_subdir('../include/weft', install_dir: get_option('includedir'), install_tag: 'devel')

# What a file of kernels needs under nvcc, besides C++20. The second flag lets any kernel use
# std::complex, which nvcc gets wrong without that header.
user_nvcc_flags = '--extended-lambda --expt-relaxed-constexpr --pre-include=weft/detail/nvcc_complex.hpp'
package_variables = {'nvcc_flags': user_nvcc_flags}

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  weft_runtime_lib,
  name: 'weft-runtime',
  description: 'Run queues, arrays and kernels for CPUs and GPUs, without MPI (C++20)',
  libraries: threads_dep,
  unescaped_variables: package_variables,
)
pkgconfig.generate(
  weft_lib,
  name: 'weft',
  description: 'Every thread of an MPI job as a rank (C++20)',
  libraries: [weft_runtime_lib, site_mpi_dep],
  extra_cflags: mpi_args,
  unescaped_variables: package_variables,
)

mpi_macro = 'MPI_VERSION'
foreach family : ['MPICH_NUMVERSION', 'OPEN_MPI']
  if cpp.get_define(family, prefix: '#include <mpi.h>', dependencies: mpi_dep) != ''
    mpi_macro = family
  endif
endforeach
mpi_home = site_mpi_dep.get_variable(pkgconfig: 'prefix', default_value: '')

foreach name : ['WeftConfig.cmake', 'WeftConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'soversion': abi_version,
      'includedir_from_libdir': prefix_from['libdir'] / get_option('includedir'),
      'nvcc_flags': user_nvcc_flags,
      'mpi_macro': mpi_macro,
      'mpi_home': mpi_home == '/usr' ? '' : mpi_home,
    },
    install_dir: get_option('libdir') / 'cmake/Weft',
    install_tag: 'devel',
  )
endforeach

# Unlike the dependencies that this build uses, these do not show the internal headers.
public_runtime_dep = declare_dependency(
  link_with: weft_runtime_lib,
  include_directories: public_includes,
  dependencies: threads_dep,
  variables: package_variables,
)
meson.override_dependency('weft-runtime', public_runtime_dep)
meson.override_dependency(
  'weft',
  declare_dependency(
    link_with: weft_lib,
    dependencies: [public_runtime_dep, mpi_dep],
    variables: package_variables,
  ),
)
