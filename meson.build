project(
  'weft',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
public_includes = include_directories('include')
# Internal headers are named from the root, so that an include line shows its layer.
internal_includes = include_directories('.')

threads_dep = dependency('threads')
fmt_dep = dependency('fmt', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')
hwloc_dep = dependency('hwloc', version: '>=2.0', include_type: 'system')
if get_option('mpi') == 'auto'
  site_mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', required: false)
  if not site_mpi_dep.found()
    # Older versions of Meson know only Open MPI and Intel MPI.
    site_mpi_dep = dependency(
      'mpich',
      include_type: 'system',
      not_found_message: 'Weft needs MPI: put mpicxx on the PATH, or give its pkg-config name in -Dmpi',
    )
  endif
else
  site_mpi_dep = dependency(get_option('mpi'), method: 'pkg-config', include_type: 'system')
endif
mpi_dep = declare_dependency(
  dependencies: site_mpi_dep,
  compile_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
)

# Installed programs find the libraries from their own place, so that the tree can be moved.
up_from_bindir = []
foreach part : get_option('bindir').split('/')
  up_from_bindir += '..'
endforeach
program_rpath = '$ORIGIN' / '/'.join(up_from_bindir) / get_option('libdir')

subdir('runtime')
subdir('lib')
subdir('mpi')
alias_target('plugins', weft_runtime_lib, weft_plugins)

if meson.is_subproject()
  subdir_done()
endif
subdir('tools')
if get_option('benchmarks')
  subdir('bench')
endif
if get_option('tests')
  subdir('tests')
endif
