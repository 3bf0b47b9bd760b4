# The files that include CLI11 or nlohmann-json take most of the compile time and none of the run time.
bench_plumbing = static_library(
  'bench-plumbing',
  'cg/cg_options.cpp',
  'common/csv.cpp',
  'common/json.cpp',
  'compare/bench_options.cpp',
  'tags/tagbench_options.cpp',
  include_directories: internal_includes,
  dependencies: [dependency('CLI11', include_type: 'system'), json_dep, fmt_dep],
  override_options: ['optimization=0'] + as_one_unit,
)

# What does not need Weft.
matrix_sources = files(
  'cg/assemble.cpp',
  'cg/local_system.cpp',
  'cg/matrix_market.cpp',
  'cg/sparse_rows.cpp',
  'cg/word_reader.cpp',
)
bench_base_dep = declare_dependency(
  link_with: [
    bench_plumbing,
    static_library(
      'bench-base',
      matrix_sources,
      'common/cores.cpp',
      'common/launch_check.cpp',
      'common/meeting.cpp',
      'common/mpi_library.cpp',
      'common/player.cpp',
      'common/rounds.cpp',
      'common/shared.cpp',
      'tags/verdict.cpp',
      include_directories: internal_includes,
      dependencies: [fmt_dep, hwloc_dep, mpi_dep, cpp.find_library('rt')],
      override_options: as_one_unit,
    ),
  ],
  include_directories: internal_includes,
  dependencies: fmt_dep,
)

# The library does not export its codec, so programs compile the same file.
tag_codec_source = files('../mpi/transport/tag_codec.cpp')

# A program with kernels is a library of plain C++, and the kernels as each compiler builds them.

cg_dep = declare_dependency(
  link_whole: static_library(
    'cg',
    'cg/cg_main.cpp',
    'cg/problem.cpp',
    dependencies: [bench_base_dep, weft_dep],
    override_options: as_one_unit,
  ),
  dependencies: [bench_base_dep, weft_dep],
)
weft_cg = executable('weft-cg', 'cg/solve.cpp', dependencies: cg_dep, kwargs: installed_program)
cg_kernels = {}
vendor_cg = {}
foreach name, compiler : kernel_compilers
  cg_kernels += {
    name: static_library(name + '-cg-kernels', compiler['generator'].process('cg/solve.cpp', extra_args: ['-O2'])),
  }
  vendor_cg += {
    name: executable(
      'weft-cg-' + name,
      link_whole: cg_kernels[name],
      dependencies: [cg_dep, compiler['dependency']],
      link_language: 'cpp',
      install: true,
      install_rpath: program_rpath + (compiler['rpath'] == '' ? '' : ':' + compiler['rpath']),
    ),
  }
endforeach

have_threadcomm = cpp.has_function('MPIX_Threadcomm_init', dependencies: mpi_dep)
compare_deps = [bench_base_dep, weft_dep, mpi_dep, hwloc_dep, threads_dep]
compare_dep = declare_dependency(
  link_whole: static_library(
    'compare',
    'compare/collective_plan.cpp',
    'compare/collective_rows.cpp',
    'compare/device_rows.cpp',
    'compare/floor_rows.cpp',
    'compare/halo_rows.cpp',
    'compare/hybrid_rows.cpp',
    'compare/hybrid_stage.cpp',
    'compare/machine_description.cpp',
    'compare/weft_bench.cpp',
    'compare/message_rows.cpp',
    'compare/plain_mpi_cg.cpp',
    'compare/bench_report.cpp',
    'compare/row.cpp',
    'compare/runtime_rows.cpp',
    'compare/shared_rows.cpp',
    'compare/solver_rows.cpp',
    'compare/stage.cpp',
    have_threadcomm ? 'compare/threadcomm_mpich.cpp' : 'compare/threadcomm_absent.cpp',
    # Otherwise two copies of one short loop differ in speed, by where each happens to start.
    cpp_args: '-falign-loops=64',
    dependencies: compare_deps,
  ),
  dependencies: compare_deps,
)
weft_bench = executable(
  'weft-bench',
  'compare/device_kernels.cpp',
  'compare/vendor_absent.cpp',
  dependencies: compare_dep,
  kwargs: installed_program,
)
if 'cuda' in kernel_compilers
  cuda_bench_kernels = static_library(
    'cuda-bench-kernels',
    kernel_compilers['cuda']['generator'].process(
      'compare/device_kernels.cpp',
      'compare/vendor_cuda.cu',
      extra_args: ['-O2'],
    ),
  )
  executable(
    'weft-bench-cuda',
    link_whole: cuda_bench_kernels,
    dependencies: [compare_dep, kernel_compilers['cuda']['dependency']],
    link_language: 'cpp',
    kwargs: installed_program,
  )
endif

weft_tagbench = executable(
  'weft-tagbench',
  'tags/weft_tagbench.cpp',
  'tags/tagbench_report.cpp',
  'tags/schemes.cpp',
  'tags/core_assignment.cpp',
  'tags/traffic.cpp',
  'tags/translation.cpp',
  tag_codec_source,
  dependencies: [bench_base_dep, weft_dep, mpi_dep, hwloc_dep],
  override_options: as_one_unit,
  kwargs: installed_program,
)

# A plain MPI program, for bench/exec/compare.
executable('plain-latency', 'exec/plain_latency.cpp', dependencies: mpi_dep, pie: true)
