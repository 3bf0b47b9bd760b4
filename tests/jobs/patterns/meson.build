pattern_tests = files(
  'exchange_test.cpp',
  'grid_test.cpp',
  'random_plans.cpp',
  'shared_array_test.cpp',
  'sparse_exchange_test.cpp',
)

# These count the test transport's packets.
pattern_cost_tests = files('pattern_costs.cpp')
