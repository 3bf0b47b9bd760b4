# It is linked with the static library, whose own answers about MPI it prints.
weft_info = executable(
  'weft-info',
  'info/weft_info.cpp',
  'info/info_report.cpp',
  dependencies: [weft_internal_dep, dependency('CLI11', include_type: 'system')],
  override_options: ['optimization=0'] + as_one_unit,
  kwargs: installed_program,
)

install_data('plot-bench', 'plot-trace', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
