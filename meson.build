project(
  'weft',
  'cpp',
  version: '.'.join(
    run_command(
      'sed', '-nE', 's/^#define WEFT_VERSION_(MAJOR|MINOR|PATCH) //p', files('include/weft/version.hpp'),
      check: true,
    ).stdout().split(),
  ),
  meson_version: '>=1.0.0',
  default_options: [
    'cpp_std=c++20',
    'buildtype=release',
    # Meson may choose lib64 or a multiarch folder, where some builds of CMake do not look.
    'libdir=lib',
    'b_ndebug=if-release',
    'warning_level=2',
    'pkgconfig.relocatable=true',
  ],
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
mpi_args = ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX']
mpi_dep = declare_dependency(dependencies: site_mpi_dep, compile_args: mpi_args)

# Installed files find each other by relative paths, so that the tree can be moved.
prefix_from = {}
foreach folder : ['bindir', 'libdir']
  steps = []
  foreach part : get_option(folder).split('/')
    steps += '..'
  endforeach
  prefix_from += {folder: get_option(folder).startswith('/') ? get_option('prefix') : '/'.join(steps)}
endforeach
program_rpath = '$ORIGIN' / prefix_from['bindir'] / get_option('libdir')
installed_program = {'install': true, 'install_rpath': program_rpath}

# Before 1.0, each minor version has its own ABI.
version_parts = meson.project_version().split('.')
abi_version = version_parts[0] == '0' ? '0.' + version_parts[1] : version_parts[0]
library_settings = {
  'version': meson.project_version(),
  'soversion': abi_version,
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'packaging/exports.map',
    # Threads and handlers for exit, signals and MPI outlive the module that first used Weft.
    '-Wl,-z,nodelete',
  ],
  'link_depends': files('packaging/exports.map'),
  'install': true,
  'install_rpath': '$ORIGIN',
}

# Files that are compiled as one read their headers once, and inline into each other. A message passes
# through several on its way.
as_one_unit = ['unity=on', 'unity_size=100']

subdir('runtime')
subdir('lib')
subdir('mpi')
alias_target('plugins', weft_runtime_lib, weft_plugins)
subdir('packaging')

if meson.is_subproject()
  subdir_done()
endif
subdir('tools')
if get_option('benchmarks')
  subdir('bench')
endif
if get_option('tests')
  subdir('tests')
  subdir('docs/examples')
endif
