test(
  'placement',
  executable(
    'placement-tests',
    'placement_test.cpp',
    dependencies: [catch_main_dep, weft_internal_dep],
    override_options: test_options,
  ),
)
