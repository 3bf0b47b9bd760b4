examples = {
  'heat': executable('heat', 'heat.cpp', dependencies: weft_dep),
  'particles': executable('particles', 'particles.cpp', dependencies: weft_dep),
}
example_openmp_dep = dependency('openmp', required: get_option('threads'))
if example_openmp_dep.found()
  examples += {'openmp': executable('openmp', 'openmp.cpp', dependencies: [weft_dep, example_openmp_dep])}
endif

gathering = executable('gathering', 'gathering.cpp', dependencies: [weft_dep, mpi_dep])
test(
  'example gathering',
  find_program('python3'),
  args: ['-B', files('../../tests/bench/gathering_test.py')],
  env: mpi_environment + {'PROGRAM': gathering.full_path(), 'MPIRUN': mpiexec.full_path()},
  depends: gathering,
  suite: 'mpi',
  timeout: 300,
)

foreach name, program : examples
  # Processes, threads, and the back end of the example that has kernels.
  foreach shape : [['1', '1', 'host'], ['1', '4', 'emulated'], ['3', '1', 'host'], ['2', '3', 'emulated']]
    test(
      'example @0@ at @1@x@2@'.format(name, shape[0], shape[1]),
      mpiexec,
      args: ['-n', shape[0], program],
      env: mpi_environment + {
        'WEFT_THREADS': shape[1],
        'OMP_NUM_THREADS': shape[1],
        'WEFT_BACKEND': name == 'heat' ? shape[2] : 'host',
      },
      suite: 'mpi',
      timeout: 120,
    )
  endforeach
endforeach

if hypre_dep.found()
  hypre_example = executable('hypre', 'hypre.cpp', pie: true, dependencies: [weft_dep, hypre_dep])
  foreach shape : [['1', '4'], ['2', '2']]
    test(
      'example hypre at @0@x@1@'.format(shape[0], shape[1]),
      mpiexec,
      args: ['-n', shape[0], weft_exec, hypre_example],
      env: mpi_environment + {'WEFT_THREADS': shape[1]},
      suite: 'mpi',
      timeout: 120,
    )
  endforeach
endif
