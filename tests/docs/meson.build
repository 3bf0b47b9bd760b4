if get_option('b_sanitize') != 'none'
  subdir_done()
endif

manual_test = find_program('manual_test.py')
test('links and settings in the manual', manual_test, args: 'text', suite: 'docs')
test(
  'code in the manual',
  manual_test,
  args: ['code', meson.project_build_root(), mpiexec.full_path(), weft_lib, weft_runtime_lib],
  env: mpi_environment + {'CPPFLAGS': ' '.join(other_library_args)},
  suite: ['docs', 'mpi'],
  timeout: 300,
)

doxygen = find_program('doxygen', required: false)
if doxygen.found()
  test('the API reference', manual_test, args: ['reference', doxygen.full_path()], suite: 'docs')
endif
