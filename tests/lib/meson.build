test(
  'parts of the library',
  executable(
    'lib-tests',
    'abort_job_test.cpp',
    'gpu_awareness_test.cpp',
    'host_move_test.cpp',
    'lane_test.cpp',
    'pack_buffer_test.cpp',
    'placement_test.cpp',
    'pool_test.cpp',
    'sort_runs_test.cpp',
    '../proofs/frame_fuzz.cpp',
    '../proofs/frames.cpp',
    dependencies: [catch_main_dep, weft_internal_dep],
    override_options: test_options,
  ),
)
