memory_tests = executable(
  'memory-tests',
  'bounds.cpp',
  'counting_heap.cpp',
  'scale.cpp',
  'steady_state.cpp',
  '../device/workspace.cpp',
  link_with: cpu_kernels,
  dependencies: simulated_harness_dep,
  override_options: test_options,
  kwargs: replaces_new,
)

test('memory', memory_tests, args: '[memory]', timeout: 600)
test('memory over long runs', memory_tests, args: '[heavy]', suite: heavy_suite, timeout: 600)
test('memory soaks', memory_tests, args: '[full]', suite: 'full', timeout: 3600)
