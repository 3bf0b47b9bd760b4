simulated_tests = executable(
  'simulated-tests',
  'checking.cpp',
  'device_counts.cpp',
  'device_paths.cpp',
  'endings.cpp',
  'hangs.cpp',
  'overlap.cpp',
  'options_test.cpp',
  'shapes.cpp',
  'shared_kernels.cpp',
  'sharing_hangs.cpp',
  'sharing_statistics.cpp',
  'team_test.cpp',
  'packet_counts.cpp',
  'transport.cpp',
  '../collectives/local_groups.cpp',
  '../observing/counted_calls.cpp',
  pattern_cost_tests,
  link_whole: [shared_suite, device_suite],
  link_with: cpu_kernels,
  dependencies: simulated_harness_dep,
  override_options: test_options,
)

foreach name, filter : {
  'messages': '[messages]',
  'collectives': '[collectives],[reference]',
  'patterns': '[patterns]',
  'shapes': '[shapes]',
  'teams and traffic': '[team],[traffic],[transport]',
  'shared kernels': '[sharing]',
  'overlap': '[overlap]',
  'endings': '[endings]',
  'checking mode': '[checking]',
  'settings': '[settings]',
}
  test(name, simulated_tests, args: filter, timeout: 600)
endforeach

test('device paths', simulated_tests, args: '[paths]', env: {'WEFT_EMULATED_DEVICES': '8'}, timeout: 600)

# These mostly wait, and their risk is a race, so ThreadSanitizer always runs them.
hangs_suite = get_option('b_sanitize') == 'thread' ? [] : heavy_suite
test('hang reports', simulated_tests, args: '[hangs]', suite: hangs_suite, timeout: 600)
test('large jobs', simulated_tests, args: '[heavy]', suite: heavy_suite, timeout: 600)
test('disagreements', simulated_tests, args: '[disagreements]', suite: heavy_suite, timeout: 600)

foreach backend : ['host', 'shared', 'emulated'] + (openmp_dep.found() ? ['threads'] : [])
  test(
    'device messages on ' + backend,
    simulated_tests,
    args: '[device]',
    env: {'WEFT_TEST_BACKEND': backend},
    depends: weft_plugins,
    # Under a sanitizer each takes most of a minute, and the emulated device reaches the most code.
    suite: backend == 'emulated' ? [] : heavy_suite,
    timeout: 600,
  )
endforeach

test(
  'soaks',
  simulated_tests,
  args: '[full]',
  env: {'WEFT_TEST_PATIENCE': '600'},
  suite: 'full',
  timeout: 3600,
)
