mpi_tests = executable(
  'mpi-tests',
  'differential.cpp',
  'launched_endings.cpp',
  'huge.cpp',
  'launched_placement.cpp',
  'run.cpp',
  'stalls.cpp',
  'calling_mpi.cpp',
  link_whole: [shared_suite, device_suite],
  link_with: cpu_kernels,
  dependencies: mpi_harness_dep,
  override_options: test_options,
)

everything = '[messages],[collectives],[patterns],[with_mpi]'
# Without single-copy transfers, Open MPI completes pre-posted receives out of order.
no_single_copy = {'OMPI_MCA_btl_vader_single_copy_mechanism': 'none', 'OMPI_MCA_smsc': '^cma,knem,xpmem'}
loopback_tcp = {
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': 'tcp,self',
  'OMPI_MCA_btl_tcp_if_include': 'lo',
  # MPICH, on libfabric or on UCX.
  'MPIR_CVAR_NOLOCAL': '1',
  'FI_PROVIDER': 'tcp',
  'FI_TCP_IFACE': 'lo',
  'UCX_TLS': 'tcp,self',
  'UCX_NET_DEVICES': 'lo',
}
serialized = {'WEFT_TEST_MPI_LEVEL': 'serialized'}
multiple = {'WEFT_TEST_MPI_LEVEL': 'multiple'}
uneven = {'WEFT_TEST_UNEVEN': '1'}
# With a core for each rank, waits spin and take their fast paths, and MPI does not yield.
core_each = {'OMPI_MCA_mpi_yield_when_idle': '0'}
two_lanes = {'WEFT_LANES': '2'}

# Processes, threads, test filter, variables.
mpi_jobs = {
  '1x1': [1, 1, everything + ',[run]', {}],
  '1x2': [1, 2, everything + ',[device]', core_each],
  '2x1': [2, 1, everything + ',[device]', core_each],
  '1x4': [1, 4, everything, {}],
  '3x1': [3, 1, everything + ',[run]', {}],
  '2x3': [2, 3, everything, {}],
  'uneven': [3, 1, everything, uneven + {'WEFT_TAG_UB': '32767'}],
  'without single copy': [2, 2, '[messages]', no_single_copy],
  'a stalled sender': [3, 1, '[stalls]', no_single_copy],
  'a stalled sender, probing': [3, 1, '[stalls]', no_single_copy + {'WEFT_PROBE': '1'}],
  'over TCP': [2, 2, everything, loopback_tcp],
  'probing': [2, 2, '[messages],[patterns]', {'WEFT_PROBE': '1'} + multiple + two_lanes],
  'probing over TCP': [2, 2, '[messages]', {'WEFT_PROBE': '1'} + loopback_tcp],
  'serialized, two lanes': [2, 3, '[messages],[with_mpi]', serialized + two_lanes],
  'multiple, two lanes': [2, 3, everything + ',[multiple]', multiple + two_lanes],
  'single': [2, 1, '[single],[with_mpi]', {'WEFT_TEST_MPI_LEVEL': 'single'}],
  '15-bit tags': [2, 4, '[tags]', {'WEFT_TAG_UB': '32767'}],
  '19-bit tags': [2, 4, '[tags]', {'WEFT_TAG_UB': '524287'}],
  '23-bit tags': [2, 3, '[tags]', {'WEFT_TAG_UB': '8388607'}],
  'against plain MPI': [5, 1, '[differential]', {}],
  'on one core': [4, 4, '[one_core]', {'OMPI_MCA_mpi_yield_when_idle': '0'}],
  'teams side by side': [2, 1, '[side_by_side]', {'WEFT_THREADS': ''}],
  'device messages': [2, 2, '[device]', {}],
}
full_mpi_jobs = {
  'soaks': [2, 3, '[full]', {}],
  'past 2 GiB': [2, 2, '[huge]', {}],
}

foreach suite, jobs : {'mpi': mpi_jobs, 'full': full_mpi_jobs}
  foreach name, job : jobs
    test(
      'MPI ' + name,
      mpiexec,
      args: ['-n', job[0].to_string(), mpi_tests, job[2]],
      env: mpi_environment + {'WEFT_THREADS': job[1].to_string()} + job[3],
      suite: suite == 'mpi' ? 'mpi' : ['mpi', 'full'],
      timeout: suite == 'mpi' ? 300 : 3600,
    )
  endforeach
endforeach

# The last process is the one that receives.
foreach name, probes : {'senders': ['1', '0'], 'receiver': ['0', '1']}
  test(
    'MPI a stalled sender, with probing only at the ' + name,
    mpiexec,
    args: ['-n', '2', 'env', 'WEFT_PROBE=' + probes[0], mpi_tests, '[stalls]', ':']
    + ['-n', '1', 'env', 'WEFT_PROBE=' + probes[1], mpi_tests, '[stalls]'],
    env: mpi_environment + {'WEFT_THREADS': '1'} + no_single_copy,
    suite: 'mpi',
    timeout: 300,
  )
endforeach

# Test filter, and what the job must do.
foreach name, job : {
  'failure in the last rank': ['[last_rank_fails]', ['--exit=failure', '--says=rank 5: expected']],
  'exception': ['[throws]', ['--exit=failure', '--says=rank 5', '--says=the mesh is inside out']],
  'abort': ['[aborts]', ['--exit=7']],
  'timeout of another process': ['[one_timeout]', ['--exit=failure', '--says=WEFT_TIMEOUT']],
  'bound to one core': ['[bound]', ['--says=ranks that need 4 cores are bound to 1 of', '--times=1']],
}
  test(
    'MPI ' + name,
    expect_output,
    args: job[1] + ['--', mpiexec.full_path(), '-n', '2', mpi_tests, job[0]],
    env: mpi_environment + {'WEFT_THREADS': '3'},
    suite: 'mpi',
    timeout: 60,
  )
endforeach
