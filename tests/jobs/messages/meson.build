message_tests = files(
  'backlogs.cpp',
  'basics.cpp',
  'batch.cpp',
  'dropped_requests.cpp',
  'matching.cpp',
  'misused_calls.cpp',
  'probing_calls.cpp',
  'progress.cpp',
  'random_traffic.cpp',
  'requests.cpp',
  'slips.cpp',
)

test(
  'discarded results warn',
  expect_output,
  args: ['--says', '[-Wunused-result]', '--times', '10', '--'] + cpp.cmd_array() + [
    '-std=c++20',
    '-fsyntax-only',
    '-I' + meson.project_source_root() / 'include',
    '-xc++',
    files('discarded_results.cpp.in'),
  ],
)
