# Each other library is tested if it is found. The manual's code is compiled with the same ones.
other_library_args = []
other_library_tests = []
other_libraries = []

eigen_dep = dependency('eigen3', version: '>=3.4', method: 'pkg-config', required: false)
if eigen_dep.found()
  other_library_args += '-isystem' + eigen_dep.get_variable('prefix') / 'include/eigen3'
  other_library_tests += 'eigen.cpp'
endif

# Debian has Kokkos only as a part of Trilinos.
kokkos_arg = '-isystem/usr/include/trilinos'
kokkos_lib = cpp.find_library('trilinos_kokkoscore', required: false)
if kokkos_lib.found() and cpp.has_header('Kokkos_Core.hpp', args: kokkos_arg)
  other_library_args += kokkos_arg
  other_library_tests += 'kokkos.cpp'
  other_libraries += kokkos_lib
endif

libcudacxx_arg = '-isystem/usr/local/cuda/include/cccl'
if cpp.has_header('cuda/std/mdspan', args: libcudacxx_arg)
  other_library_args += libcudacxx_arg
  other_library_tests += 'mdspan.cpp'
endif

if cpp.has_header('cereal/cereal.hpp')
  other_library_tests += 'serialized.cpp'
endif

test(
  'buffer layouts',
  executable(
    'buffer-tests',
    'buffer_kinds.cpp',
    'elements.cpp',
    'misused_views.cpp',
    other_library_tests,
    cpp_args: other_library_args,
    dependencies: [simulated_harness_dep, other_libraries],
    override_options: test_options,
  ),
  args: '[buffers]',
  timeout: 120,
)

test(
  'a type that cannot be sent gets one error',
  find_program('refusals_test.py'),
  args: [
    files('refused.cpp.in'),
    cpp.cmd_array(),
    cpp.get_supported_arguments('-ferror-limit=0'),
    '-I' + meson.project_source_root() / 'include',
    '-I' + meson.project_source_root(),
    other_library_args,
  ],
  timeout: 120,
)
