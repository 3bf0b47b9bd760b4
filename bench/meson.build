if not is_variable('weft_dep')
  subdir_done()
endif

cli11_dep = dependency('CLI11', include_type: 'system')

# The files that include CLI11 or nlohmann-json take most of the compile time, and none of the run time.
bench_plumbing = static_library(
  'bench-plumbing',
  'common/json.cpp',
  'compare/options.cpp',
  include_directories: internal_includes,
  dependencies: [cli11_dep, json_dep],
  override_options: ['optimization=0'],
)

bench_common_dep = declare_dependency(
  link_with: [
    bench_plumbing,
    static_library(
      'bench-common',
      'common/links.cpp',
      'common/rounds.cpp',
      include_directories: internal_includes,
      dependencies: [weft_dep, mpi_dep],
    ),
  ],
  include_directories: internal_includes,
  dependencies: [weft_dep, mpi_dep, fmt_dep],
)

if cpp.has_function('MPIX_Threadcomm_init', dependencies: mpi_dep)
  threadcomm_source = files('compare/threadcomm_mpich.cpp')
else
  threadcomm_source = files('compare/threadcomm_absent.cpp')
endif

weft_bench = executable(
  'weft-bench',
  'compare/collective_plan.cpp',
  'compare/collective_rows.cpp',
  'compare/floor_rows.cpp',
  'compare/machine.cpp',
  'compare/main.cpp',
  'compare/message_rows.cpp',
  'compare/report.cpp',
  'compare/row.cpp',
  'compare/stage.cpp',
  threadcomm_source,
  dependencies: [bench_common_dep, hwloc_dep, threads_dep],
  install: true,
)
