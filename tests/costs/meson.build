valgrind = find_program('valgrind', required: false)
has_callgrind = valgrind.found() and cpp.has_header('valgrind/callgrind.h')
if not has_callgrind or get_option('b_sanitize') != 'none' or get_option('optimization') != '3'
  subdir_done()
endif

# Optimised, since the calling code is counted too.
costs = executable(
  'costs',
  'costs.cpp',
  dependencies: simulated_harness_dep,
  override_options: ['optimization=1'],
)
test('costs', find_program('costs_test.py'), args: [valgrind.full_path(), costs], timeout: 300)
