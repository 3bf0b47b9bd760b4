faults = executable(
  'faults',
  'endurance.cpp',
  'failing_mpi.cpp',
  'faults.cpp',
  'hanging_programs.cpp',
  'faults_main.cpp',
  include_directories: internal_includes,
  dependencies: [weft_dep, fmt_dep],
  override_options: test_options,
)
run_job = find_program('run_job.py')
faults_environment = mpi_environment + {'WEFT_THREADS': '2'}

deadlocked = 'every rank is blocked for good'
# Each runs at 2 x 2: the scenario, and what the job must print.
default_faults = {
  'throw 0': ['rank 0: the mesh is inside out'],
  'kill': [],
  'exit-between-runs': [],
  'mpi MPI_Isend 20': ['MPI_Isend failed'],
  'device-fault': ['rank 3', 'fault'],
  'no-pinned-memory': ['rank 3', 'pinned'],
  'no-host-memory': ['rank 3', 'out of host memory'],
  'no-thread': ['process 1 cannot start thread 1'],
  'deadlock sends': ['rank 1 waits for rank 2 to receive tag 0', deadlocked],
  'deadlock collective': ['rank 2 waits for tag 0 from rank 0', 'allreduce at', deadlocked],
}
full_faults = {
  'throw 1': ['rank 1: the mesh is inside out'],
  'throw 2': ['rank 2: the mesh is inside out'],
  'throw 3': ['rank 3: the mesh is inside out'],
  'throw-while-reading': ['rank 1: the mesh is inside out'],
  'exit': [],
  'mpi MPI_Comm_dup 1': ['MPI_Comm_dup failed'],
  'mpi MPI_Irecv 5': ['MPI_Irecv failed'],
  'mpi goodbye 0': ['MPI_Issend failed'],
  'mpi MPI_Issend 0': ['MPI_Issend failed'],
  'mpi MPI_Start 0': ['MPI_Start failed'],
  'mpi MPI_Start 20': ['MPI_Start failed'],
  'mpi MPI_Test 100': ['MPI_Test failed'],
  'no-device-memory': ['rank 3', 'device'],
  'deadlock receives': ['rank 2 waits for tag 0 from rank 1', deadlocked],
  'deadlock exchange': ['rank 1 waits for rank 2 to take part', deadlocked],
  'deadlock returned': ['rank 0 waits for tag 0 from rank 3', 'rank 3 has returned', deadlocked],
}
foreach scenario, texts : default_faults + full_faults
  says = []
  foreach text : texts
    says += '--says=' + text
  endforeach
  test(
    'fault ' + scenario,
    run_job,
    args: says + ['--', mpiexec.full_path(), '-n', '2', faults, scenario.split()],
    env: faults_environment,
    suite: ['faults', 'mpi'] + (scenario in default_faults ? [] : ['full']),
    timeout: 120,
  )
endforeach

# Processes, scenario, whether it is slow.
foreach name, job : {
  'a flood under a memory cap': [2, 'flood 600000', false],
  'a flood of ten million messages under a memory cap': [2, 'flood 10000000', true],
  'a long with_mpi is not a deadlock': [2, 'slow with-mpi', false],
  'a loop of tests is not a deadlock': [2, 'slow tests', true],
  'a long computation is not a deadlock': [2, 'slow computation', true],
  'a thousand runs leak nothing': [2, 'runs 1000', true],
  'many processes send to one that has fewer threads than lanes': [11, 'narrow-receiver', true],
}
  test(
    name,
    mpiexec,
    args: ['-n', job[0].to_string(), faults, job[1].split()],
    # Freed blocks in a thread's cache would count as in use.
    env: faults_environment + {'GLIBC_TUNABLES': 'glibc.malloc.tcache_count=0'},
    suite: ['faults', 'mpi'] + (job[2] ? ['full'] : []),
    timeout: 600,
  )
endforeach
