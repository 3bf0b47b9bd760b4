two_hosts = find_program('two-hosts')
host_probe = executable('host-probe', 'probe.cpp', dependencies: weft_dep, override_options: test_options)
hosts_environment = mpi_environment + {'WEFT_THREADS': '2'}

# Processes, program, arguments.
host_jobs = {
  'node_local': [3, host_probe, []],
  'the suites': [3, mpi_tests, ['[messages],[collectives],[patterns],[with_mpi]']],
  'device messages': [2, mpi_tests, ['[device]']],
  'random programs': [3, soak, ['[soak_on_mpi]']],
}
if get_option('benchmarks')
  host_jobs += {'the solver': [3, weft_cg, ['--poisson', '30']]}
endif
foreach name, job : host_jobs
  test(
    name + ' on two hosts',
    two_hosts,
    args: [mpiexec.full_path(), '-n', job[0].to_string(), job[1], job[2]],
    env: hosts_environment,
    suite: ['hosts', 'mpi'] + (name == 'node_local' ? [] : ['full']),
    timeout: 900,
  )
endforeach

test(
  'a cut link between two hosts is reported',
  run_job,
  args: [
    ['--says=allreduce', '--says=probe.cpp', '--'],
    [two_hosts.full_path(), '--cut-link', mpiexec.full_path(), '-n', '2', host_probe, 'for-ever'],
  ],
  env: hosts_environment + {'WEFT_TIMEOUT': '5'},
  suite: ['hosts', 'mpi', 'full'],
  timeout: 120,
)
