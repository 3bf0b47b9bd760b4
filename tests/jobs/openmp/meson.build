if not openmp_dep.found()
  subdir_done()
endif

openmp_test_parts = {}
foreach name, uses : {'teams': [openmp_dep], 'plugin': []}
  openmp_test_parts += {
    name: static_library(
      name + '_test',
      name + '_test.cpp',
      dependencies: [weft_headers_dep] + uses,
      override_options: test_options,
    ).extract_all_objects(recursive: false),
  }
endforeach

# How each program is linked. What g++ compiles runs on LLVM's runtime too.
openmp_runtimes = {'default': {'teams': [openmp_dep], 'plugin': []}}
llvm_openmp = ['-Wl,--no-as-needed', '-l:libomp.so.5', '-Wl,--as-needed']
if cpp.get_id() == 'gcc' and cpp.has_multi_link_arguments(llvm_openmp)
  llvm_openmp_dep = declare_dependency(link_args: llvm_openmp)
  openmp_runtimes += {'llvm': {'teams': [llvm_openmp_dep], 'plugin': [llvm_openmp_dep]}}
endif

openmp_bindings = {
  'unbound': {},
  'OMP_PROC_BIND': {'OMP_PROC_BIND': 'true'},
  'OMP_PLACES': {'OMP_PROC_BIND': 'spread', 'OMP_PLACES': 'cores'},
}
foreach runtime, programs : openmp_runtimes
  foreach name, uses : programs
    program = executable(
      'openmp-@0@-@1@'.format(name, runtime),
      objects: openmp_test_parts[name],
      dependencies: [catch_main_dep, weft_internal_dep] + uses,
    )
    foreach binding, variables : openmp_bindings
      foreach filter : name == 'teams' ? [[]] : [[], ['[loading]']]
        test(
          ' '.join(['OpenMP', name] + filter + [runtime, binding]),
          program,
          args: ['--order', 'decl'] + filter,
          env: mpi_environment + variables,
          depends: weft_plugins,
          suite: name == 'teams' ? 'mpi' : 'runtime',
          timeout: 120,
        )
      endforeach
    endforeach
  endforeach
endforeach
