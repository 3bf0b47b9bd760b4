pattern_tests = files(
  'exchange.cpp',
  'grid.cpp',
  'random_plans.cpp',
  'shared_array.cpp',
  'sparse_exchange.cpp',
)

# These count the test transport's packets.
pattern_cost_tests = files('costs.cpp')
