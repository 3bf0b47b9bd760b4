test(
  'handles, floating-point modes and threads of ranks',
  executable(
    'lifetime-tests',
    'ranks_test.cpp',
    dependencies: simulated_harness_dep,
    override_options: test_options,
  ),
  depends: weft_plugins,
  timeout: 120,
)

lifetime = executable(
  'lifetime',
  'exits.cpp',
  'lifetime_main.cpp',
  'threads.cpp',
  include_directories: internal_includes,
  dependencies: weft_dep,
  override_options: test_options,
)
fake_vendor = shared_module(
  'weft-hip',
  'fake_vendor.cpp',
  dependencies: [weft_runtime_dep, mpi_dep],
  override_options: test_options,
)

clean = ['--says=the last global is destroyed', '--times=2', '--never=ending the job']
on_device = {'WEFT_BACKEND': 'emulated'}
one_thread = {'WEFT_THREADS': '1'}
ends_with = {}
foreach code : ['1', '3', '4']
  ends_with += {code: ['--exit=' + code, '--says=ending the job: process']}
endforeach
refused_launcher = ['--exit=1', '--says=the launcher has started 4 processes', '--times=1']

# Processes (0 for no launcher), scenario, variables, and what the job must do.
lifetime_jobs = {
  'a failure between teams': [2, 'return-between-teams 3', {}, ends_with['3']],
  'a success between teams': [2, 'return-between-teams 0', {}, ends_with['1']],
  'a failure between runs of a local team': [2, 'return-between-runs local meet', {}, ends_with['3']],
  'a failure between runs of a static team': [2, 'return-between-runs static apart', {}, ends_with['3']],
  'a failure between runs of a global team': [2, 'return-between-runs global meet', one_thread, ends_with['3']],
  'a failure before an MPI call': [2, 'return-before-own-mpi-call', {}, ends_with['3']],
  'a failure between runs, with a second team': [2, 'return-with-two-teams run', {}, ends_with['3']],
  'a failure before an MPI call, with live teams': [2, 'return-with-two-teams mpi', {}, ends_with['3']],
  'a failure before a second team, with a live one': [2, 'return-before-second-team', {}, ends_with['3']],
  'a failure lets the others finish': [
    2,
    'write-after-failure',
    {},
    ['--exit=3', '--says=the results are written', '--never=ending the job'],
  ],
  'a team in a global': [2, 'keep-in-globals global', one_thread, clean],
  'a team in a global, on a device': [2, 'keep-in-globals global', on_device, clean],
  'handles in globals': [2, 'keep-in-globals local', one_thread, clean],
  'handles in thread-locals': [2, 'keep-in-thread-locals', {}, clean],
  'messages that are never received': [
    2,
    'keep-in-globals static',
    {},
    ['--says=weft: warning: 4 messages were never received; to rank 0, rank 3 sent tag 2', '--says=never received', '--times=1'],
  ],
  'exit in thread 0 of one process': [0, 'exit static 0 4', {}, ['--exit=4', '--says=the last global']],
  'exit in thread 1 of one process': [0, 'exit global 1 4', {}, ['--exit=4', '--says=the last global']],
  'exit in a rank': [2, 'exit static 3 4', on_device, ends_with['4'] + ['--says=the last global']],
  'exit in a thread that is not a rank': [2, 'exit static bystander 4', {}, ends_with['4']],
  'exit in every rank': [2, 'exit static all 0', {}, clean],
  'exit in one rank of every process': [2, 'exit global first 0', on_device, clean],
  'exit with 0 in one process': [2, 'exit static 0 0', {}, ends_with['1']],
  'exit while attached': [2, 'exit-while-attached', {}, clean],
  'exit in a forked child': [2, 'fork', on_device, ['--says=the child has exited with 5', '--times=4']],
  'an exception in a forked child': [2, 'throw-in-forked-child', {}, ['--says=the child has exited with 7']],
  'MPI_Finalize before the team ends': [
    2,
    'finalize-with-live-team',
    {},
    ['--says=refused: run: the team has ended', '--says=refused: barrier', '--times=2'],
  ],
  'MPI_Finalize in a rank': [2, 'finalize-in-rank', {}, ends_with['1']],
  'MPI ends before a vendor does': [
    2,
    'load-vendor',
    {'WEFT_PLUGIN_PATH': meson.current_build_dir()},
    ['--says=the vendor shuts down after MPI', '--times=2'],
  ],
  'an uncaught error at the start': [
    3,
    'run',
    {'WEFT_LANES': 'many'},
    ['--exit=1', '--says=WEFT_LANES', '--times=1', '--never=terminate called'],
  ],
  'a crash': [2, 'crash 3 abort', {}, ['--exit=failure', '--says=rank 3 (process 1, thread 1) got SIGABRT']],
  'a crash with a handler': [0, 'crash 1 handled', {}, ['--exit=6', '--says=rank 1', '--says=handler has run']],
  'the launcher of MPICH': [0, 'run', {'PMI_SIZE': '4'}, refused_launcher],
  'the launcher of Open MPI': [0, 'run', {'OMPI_COMM_WORLD_SIZE': '4'}, refused_launcher],
  'srun without PMI': [0, 'run', {'SLURM_STEP_NUM_TASKS': '4'}, refused_launcher],
  'one process in a batch script': [0, 'run', {'SLURM_NTASKS': '4'}, []],
  'one process in an interactive step': [0, 'run', {'SLURM_STEP_NUM_TASKS': '4', 'SLURM_PTY_PORT': '1'}, []],
  'one process in an interactive step with PMI': [0, 'run', {'PMI_SIZE': '4', 'SLURM_PTY_PORT': '1'}, []],
  'the launcher of MPICH in an interactive step': [
    0,
    'run',
    {'PMI_SIZE': '4', 'MPI_LOCALNRANKS': '4', 'SLURM_PTY_PORT': '1'},
    refused_launcher,
  ],
  'one process launched inside a step': [1, 'run', {'SLURM_STEP_NUM_TASKS': '4'}, []],
  'a team on MPI_COMM_SELF, and a child of a job': [0, 'run-alone-and-spawn', {'PMI_SIZE': '4'}, []],
}
foreach name, job : lifetime_jobs
  launcher = job[0] > 0 ? [mpiexec.full_path(), '-n', job[0].to_string()] : []
  test(
    name,
    expect_output,
    args: job[3] + ['--', launcher, lifetime, job[1].split()],
    env: mpi_environment + {'WEFT_THREADS': '2'} + job[2],
    depends: fake_vendor,
    suite: ['lifetime', 'mpi'],
    timeout: 60,
  )
endforeach

# `ulimit -s`, scenario, variables, and what the process must do.
foreach name, job : {
  'the stack of the main thread': ['8192', 'use-stack 7', {}, []],
  'an unlimited stack': ['unlimited', 'use-stack 40', {}, []],
  'an unlimited stack, with run in a thread': ['unlimited', 'use-stack-from-thread 40', {}, []],
  'WEFT_STACK_SIZE': ['8192', 'use-stack 40', {'WEFT_STACK_SIZE': '41M'}, []],
  'a full stack in thread 0': ['8192', 'crash 0 overflow', {}, ['--exit=failure', '--says=rank 0 (']],
  'a full stack in thread 1': ['8192', 'crash 1 overflow', {}, ['--exit=failure', '--says=rank 1 (']],
}
  test(
    name,
    expect_output,
    args: job[3] + ['--', 'sh', '-c', 'ulimit -s ' + job[0] + ' && exec "$@"', 'sh', lifetime, job[1].split()],
    env: mpi_environment + {'WEFT_THREADS': '2'} + job[2],
    suite: ['lifetime', 'mpi'],
    timeout: 60,
  )
endforeach

test(
  'unloading a module',
  expect_output,
  args: [
    ['--says=the module is gone', '--times=4', '--', mpiexec.full_path(), '-n', '2'],
    executable('module-host', 'module_host.cpp', dependencies: dependency('dl')),
    shared_module(
      'solver',
      'module.cpp',
      link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'module.map',
      dependencies: weft_dep,
      override_options: test_options,
    ),
  ],
  env: mpi_environment + {'WEFT_THREADS': '2'},
  suite: ['lifetime', 'mpi'],
  timeout: 60,
)
