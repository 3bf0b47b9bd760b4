test(
  'parts of the library',
  executable(
    'lib-tests',
    'halo/host_move_test.cpp',
    'halo/pack_buffer_test.cpp',
    'job/contention_test.cpp',
    'job/cpu_quota_test.cpp',
    'job/placement_test.cpp',
    'job/settings_test.cpp',
    'util/pool_test.cpp',
    'util/sort_runs_test.cpp',
    'wire/frame_fuzz.cpp',
    'wire/frame_test.cpp',
    dependencies: [catch_main_dep, weft_internal_dep],
    override_options: test_options,
  ),
)

subdir('wire')
subdir('shm')
