test(
  'weft-info',
  find_program('info_test.py'),
  args: [mpiexec.full_path(), weft_info],
  depends: weft_plugins,
  env: mpi_environment,
  suite: 'mpi',
  timeout: 300,
)

if get_option('b_sanitize') == 'none'
  test('layer check and CI count', find_program('checks_test.py'), timeout: 120)
  test('gpu-check', find_program('gpu_check_test.py'), timeout: 120)
endif
