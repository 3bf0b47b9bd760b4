# These run on the test transport and on real MPI.
pattern_suite = static_library(
  'pattern_suite',
  'exchange.cpp',
  'grid.cpp',
  'random_plans.cpp',
  'shared_array.cpp',
  'sparse_exchange.cpp',
  dependencies: weft_headers_dep,
  override_options: test_options,
)

pattern_tests = executable(
  'pattern-tests',
  'costs.cpp',
  link_whole: pattern_suite,
  dependencies: simulated_harness_dep,
  override_options: test_options,
)

test('patterns', pattern_tests, args: '[patterns]', timeout: 600)
