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
mpi_dep = declare_dependency(
  dependencies: dependency('mpi', language: 'cpp', include_type: 'system'),
  compile_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
)

subdir('runtime')
subdir('lib')
subdir('mpi')
subdir('tools')
subdir('bench')
subdir('tests')
