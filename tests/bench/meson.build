if not get_option('benchmarks')
  subdir_done()
endif

test(
  'programs-units',
  executable(
    'programs-units',
    'local_system_test.cpp',
    'matrix_market_fuzz.cpp',
    'matrix_market_test.cpp',
    'measuring_test.cpp',
    'verdict_test.cpp',
    dependencies: [catch_main_dep, bench_base_dep, threads_dep],
    override_options: test_options,
  ),
)

if cpp.get_id() == 'clang'
  executable(
    'fuzz-matrix-market',
    'matrix_market_fuzz.cpp',
    matrix_sources,
    include_directories: internal_includes,
    dependencies: fmt_dep,
    cpp_args: '-fsanitize=fuzzer,address,undefined',
    link_args: '-fsanitize=fuzzer,address,undefined',
    build_by_default: false,
  )
endif

# Name, script, class of tests, program, back end or vendor's platform, suites.
program_tests = [
  ['cg-inputs', 'cg_test.py', 'Inputs', weft_cg, 'host', ['mpi']],
  ['cg-reproducible', 'cg_test.py', 'Reproducible', weft_cg, 'host', ['mpi']],
  ['bench-rows', 'bench_test.py', 'Rows', weft_bench, 'host', ['mpi']],
  ['tagbench-offline', 'tagbench_test.py', 'Offline', weft_tagbench, 'host', []],
  ['tagbench-traffic', 'tagbench_test.py', 'BetweenProcesses', weft_tagbench, 'host', ['mpi']],
]
foreach backend : ['host', 'emulated']
  program_tests += [
    ['cg-generated-' + backend, 'cg_test.py', 'Generated', weft_cg, backend, ['mpi']],
    ['cg-real-matrices-' + backend, 'cg_test.py', 'RealMatrices', weft_cg, backend, ['mpi']],
  ]
endforeach

foreach name, platform : vendor_platforms
  if name in vendor_cg
    program = vendor_cg[name]
  else
    program = executable(
      'weft-cg-' + name,
      link_whole: cg_kernels[platform['backend']],
      dependencies: [cg_dep, platform['dependency']],
    )
  endif
  program_tests += [['cg-generated-' + name, 'cg_test.py', 'OnVendor', program, name, ['mpi', name]]]
endforeach

if 'cuda-stand-in' in vendor_platforms
  test(
    'the solver\'s waits on cuda-stand-in',
    executable(
      'solver-waits-test',
      'solver_waits_test.cpp',
      link_whole: cg_kernels['cuda'],
      dependencies: [bench_base_dep, cuda_stand_in_dep, simulated_harness_dep],
      override_options: test_options,
    ),
    env: vendor_platforms['cuda-stand-in']['env'],
    depends: vendor_platforms['cuda-stand-in']['plugins'],
    suite: 'cuda-stand-in',
    timeout: 120,
  )

  program = executable(
    'weft-bench-cuda-stand-in',
    link_whole: cuda_bench_kernels,
    dependencies: [compare_dep, cuda_stand_in_dep],
  )
  program_tests += [
    ['bench-rows-cuda-stand-in', 'bench_test.py', 'CudaRows', program, 'cuda-stand-in', ['mpi', 'cuda-stand-in']],
  ]
endif

python = find_program('python3')
foreach entry : program_tests
  platform = vendor_platforms.get(entry[4], {'backend': entry[4], 'env': {}, 'plugins': weft_plugins})
  test(
    entry[0],
    python,
    args: ['-B', files(entry[1]), entry[2]],
    env: mpi_environment + platform['env'] + {
      'PROGRAM': entry[3].full_path(),
      'MPIRUN': mpiexec.full_path(),
      'WEFT_BACKEND': platform['backend'],
    } + (entry[4] == 'sycl' ? {'LD_LIBRARY_PATH': kernel_compilers['sycl']['rpath']} : {}),
    depends: [entry[3], platform['plugins']],
    suite: entry[5],
    is_parallel: false,
    timeout: 300,
  )
endforeach
