# Enough to compile against Weft, for code that is linked with the shared library in one program and
# with the static one in another.
weft_headers_dep = declare_dependency(
  dependencies: [catch_dep, threads_dep],
  include_directories: public_includes,
)

# The loops that make and compare test data are here, so these two are optimised.
support_options = ['optimization=1'] + as_one_unit

# "tests/support/harness.hpp" and a main, but no `at_every_shape`.
harness_dep = declare_dependency(
  dependencies: [catch_main_dep, weft_headers_dep, fmt_dep],
  link_with: static_library(
    'harness',
    'collective_call.cpp',
    'collective_case.cpp',
    'expect.cpp',
    'harness.cpp',
    'payload.cpp',
    'random.cpp',
    'time_limit.cpp',
    dependencies: [weft_headers_dep, fmt_dep],
    override_options: support_options,
  ),
)

# The harness on the test transport, and "tests/support/simulation.hpp".
simulated_harness_dep = declare_dependency(
  dependencies: [harness_dep, weft_internal_dep],
  link_with: static_library(
    'simulation',
    'network.cpp',
    'simulated_shapes.cpp',
    'simulation.cpp',
    'wire.cpp',
    dependencies: [weft_headers_dep, fmt_dep],
    override_options: support_options,
  ),
)

# The harness on real MPI and the shared library, and "tests/support/mpi_job.hpp".
mpi_harness_dep = declare_dependency(
  dependencies: [harness_dep, weft_dep, mpi_dep],
  link_with: static_library(
    'mpi_job',
    'mpi_job.cpp',
    dependencies: [weft_headers_dep, mpi_dep],
    override_options: test_options,
  ),
)

mpiexec = find_program('mpiexec', 'mpirun')
# The launchers of Open MPI 4, Open MPI 5 and MPICH share few options, but each ignores the others'
# variables. These let a job have more processes than there are cores, unbound, and run as root.
mpi_environment = {
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'PRTE_MCA_hwloc_default_binding_policy': 'none',
}
