guest_options = {
  'include_directories': internal_includes,
  'override_options': test_options,
}
guest_library = shared_library(
  'guest-library',
  'guest_library.cpp',
  # The older kind of hash table.
  link_args: '-Wl,--hash-style=sysv',
  dependencies: mpi_dep,
  kwargs: guest_options,
)
guest_plugin = shared_module(
  'guest-plugin',
  'guest_plugin.cpp',
  cpp_args: cpp.get_supported_arguments('-mtls-dialect=gnu2'),
  link_with: guest_library,
  dependencies: mpi_dep,
  kwargs: guest_options,
)
guest_farewells = []
foreach name : ['first', 'second']
  guest_farewells += shared_module(
    'guest-' + name,
    'guest_farewell.cpp',
    cpp_args: '-DPLUGIN_NAME="@0@"'.format(name),
  )
endforeach
guest_filters = []
foreach name, flags : {
  'filtee': [],
  'filter': ['-Wl,--filter=libguest-filtee.so'],
  'auxiliary': ['-Wl,--auxiliary=libguest-filtee.so'],
  'alone': ['-Wl,--auxiliary=libabsent.so'],
}
  guest_filters += shared_module(
    'guest-' + name,
    'guest_filter.cpp',
    cpp_args: '-DFILTER_NAME="@0@"'.format(name),
    link_args: flags,
    build_rpath: '$ORIGIN',
  )
endforeach
guest = executable(
  'guest',
  'guest_children.cpp',
  'guest_endings.cpp',
  'guest_libc.cpp',
  'guest_main.cpp',
  'guest_objects.cpp',
  'guest_signals.cpp',
  'guest_streams.cpp',
  # Clang makes copy relocations only when it is asked to, and g++ always.
  cpp_args: cpp.get_supported_arguments('-fdirect-access-external-data'),
  pie: true,
  link_with: guest_library,
  dependencies: [mpi_dep, threads_dep],
  kwargs: guest_options,
)

profiler = shared_module('profiler', 'profiler.cpp', dependencies: mpi_dep)
stack_code = executable('stack-code', 'stack_code.cpp', link_args: '-Wl,-z,execstack', pie: true)

foreign_mpi = shared_library('foreign-mpi', 'foreign_mpi.cpp')
refused_programs = [
  executable('fixed-address', 'empty_program.cpp', link_args: '-no-pie'),
  executable('static', 'empty_program.cpp', link_args: '-static'),
  executable('foreign', 'foreign_program.cpp', link_with: foreign_mpi, pie: true),
]

foreach name, script : {'loader': 'loader_test.py', 'applications': 'applications_test.py'}
  test(
    'weft-exec ' + name,
    find_program(script),
    env: mpi_environment + {
      'TEST_WEFT_EXEC': weft_exec.full_path(),
      'TEST_MPIEXEC': mpiexec.full_path(),
      'TEST_GUEST': guest.full_path(),
      'PYTHONDONTWRITEBYTECODE': '1',
    },
    depends: [
      weft_exec,
      guest,
      guest_plugin,
      guest_farewells,
      guest_filters,
      profiler,
      stack_code,
      refused_programs,
    ],
    suite: 'mpi',
    timeout: 600,
  )
endforeach
