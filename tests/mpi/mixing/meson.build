mixed_program = executable(
  'mixed-program',
  'mixed_program.cpp',
  # Clang then gives the program copies of its libraries' data, as g++ does.
  cpp_args: cpp.get_supported_arguments('-fdirect-access-external-data'),
  # The checking mode must then write to a table that is read-only.
  link_args: '-Wl,-z,relro,-z,now',
  pie: true,
  dependencies: weft_dep,
  override_options: test_options,
)
own_allocator = shared_module('own-allocator', 'own_allocator.cpp')

test(
  'weft-exec mixing',
  find_program('mixing_test.py'),
  env: exec_environment + {
    'TEST_MIXED_PROGRAM': mixed_program.full_path(),
    'TEST_OWN_ALLOCATOR': own_allocator.full_path(),
  },
  depends: [weft_exec, mixed_program, own_allocator],
  suite: 'mpi',
  timeout: 600,
)
