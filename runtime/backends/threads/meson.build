openmp_dep = dependency('openmp', required: get_option('threads'))
if openmp_dep.found()
  weft_plugins += shared_module(
    'weft-threads',
    'threads_backend.cpp',
    dependencies: [weft_runtime_dep, openmp_dep],
    kwargs: plugin_settings,
  )
endif
