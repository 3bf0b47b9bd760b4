# Tests spend their time in the compiler, not running, so they are built without optimisation.
# Most of each file would be Catch2's header.
test_options = ['optimization=0'] + as_one_unit

# "tests/support/catch.hpp" and Catch2, version 2.13 or 3.
catch_dep = declare_dependency(
  dependencies: dependency('catch2', version: '>=2.13', include_type: 'system'),
  include_directories: internal_includes,
)

# The same with a main.
catch_main_dep = declare_dependency(
  dependencies: catch_dep,
  link_with: static_library(
    'catch_main',
    'support/catch_main.cpp',
    # Instrumenting Catch2 itself takes a minute, and checks nothing of Weft.
    cpp_args: '-fno-sanitize=all',
    dependencies: catch_dep,
    override_options: test_options,
  ),
)

# For tests that take a second in a release build, and a minute under ThreadSanitizer.
heavy_suite = get_option('b_sanitize') == 'none' ? [] : ['full', 'heavy']
# A program cannot replace the `operator new` of Clang's static ThreadSanitizer.
replaces_new = {}
if get_option('b_sanitize') == 'thread' and cpp.get_id() == 'clang'
  resources = run_command(cpp, '-print-resource-dir', check: true).stdout().strip()
  replaces_new = {'link_args': '-shared-libsan', 'build_rpath': resources / 'lib/linux'}
endif
expect_output = find_program('support/expect_output.py')

subdir('support')
subdir('cuda_stand_in')
subdir('model_checker')
subdir('lib')
subdir('jobs')
subdir('mpi')
subdir('costs')
subdir('bench')
subdir('runtime')
subdir('tools')
subdir('packaging')
subdir('docs')
