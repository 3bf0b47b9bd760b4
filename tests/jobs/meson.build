# Tests of whole jobs. The other folders mirror the source.

subdir('messages')
subdir('collectives')
subdir('device')
subdir('cuda')
subdir('patterns')
# Run by tests/jobs/simulated and tests/jobs/launched.
shared_suite = static_library(
  'shared_suite',
  message_tests + collective_tests + pattern_tests,
  dependencies: weft_headers_dep,
  override_options: test_options,
)
subdir('simulated')
subdir('buffers')
subdir('observing')
subdir('memory')
subdir('launched')
subdir('openmp')
subdir('soak')
subdir('faults')
subdir('lifetime')
subdir('hosts')
