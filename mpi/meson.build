lib_parts += static_library(
  'weft-mpi',
  'bootstrap/gpu_awareness.cpp',
  'bootstrap/imports.cpp',
  'bootstrap/launcher.cpp',
  'bootstrap/lifetime.cpp',
  'bootstrap/mixing.cpp',
  'bootstrap/node_survey.cpp',
  'bootstrap/roll_call.cpp',
  'bootstrap/start_team.cpp',
  'bootstrap/stray_collectives.cpp',
  'bootstrap/thread_level.cpp',
  'bootstrap/with_mpi.cpp',
  'transport/datatype_cache.cpp',
  'transport/lane.cpp',
  'transport/library.cpp',
  'transport/mpi_lock.cpp',
  'transport/mpi_transport.cpp',
  'transport/serialized_transport.cpp',
  'transport/tag_codec.cpp',
  dependencies: lib_dependencies + mpi_dep,
  override_options: as_one_unit,
  kwargs: lib_options,
)

weft_lib = shared_library(
  'weft',
  link_whole: lib_parts,
  dependencies: lib_dependencies + [hwloc_dep, mpi_dep],
  kwargs: library_settings,
)

weft_dep = declare_dependency(
  link_with: weft_lib,
  include_directories: public_includes,
  dependencies: [weft_runtime_dep, mpi_dep, threads_dep],
)

# The same code, linked statically so that tests can reach what the shared library hides.
weft_internal_dep = declare_dependency(
  link_with: lib_parts,
  include_directories: [public_includes, internal_includes],
  dependencies: lib_dependencies + [hwloc_dep, mpi_dep],
)

# The first need of weft-exec that this build does not meet, if there is one.
exec_lacks = ''
ompi_major = cpp.get_define('OMPI_MAJOR_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep)
mpich_version = cpp.get_define('MPICH_NUMVERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep)
if meson.is_subproject()
  exec_lacks = 'Weft to be built by itself, not as a subproject'
elif ompi_major not in ['4', '5'] and mpich_version == ''
  exec_lacks = 'Open MPI 4 or 5, or MPICH'
elif host_machine.cpu_family() != 'x86_64'
  exec_lacks = 'x86-64'
elif not cpp.has_header_symbol('unistd.h', '_Fork', args: '-D_GNU_SOURCE')
  exec_lacks = 'glibc 2.34 or later'
elif get_option('b_sanitize') != 'none'
  exec_lacks = 'a build without sanitizers'
endif
summary('weft-exec', exec_lacks == '' ? 'built' : 'left out: it needs ' + exec_lacks)
if exec_lacks == ''
  subdir('compat')
  subdir('fortran')
  subdir('loader')
endif
