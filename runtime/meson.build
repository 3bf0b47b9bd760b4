weft_runtime_lib = shared_library(
  'weft-runtime',
  'algorithms.cpp',
  'allocation.cpp',
  'builtin_commands.cpp',
  'builtin_reductions.cpp',
  'device.cpp',
  'emulated/emulated_allocation.cpp',
  'emulated/emulated_backend.cpp',
  'emulated/emulated_device.cpp',
  'emulated/emulated_stream.cpp',
  'emulated/protected_memory.cpp',
  'emulated/test_controls.cpp',
  'event.cpp',
  'host/cpu_commands.cpp',
  'host/host_backend.cpp',
  'launch.cpp',
  'memory_pool.cpp',
  'plugin_loader.cpp',
  'queue.cpp',
  'queue_pool.cpp',
  'registry.cpp',
  'run_queue.cpp',
  'runner.cpp',
  'settings.cpp',
  # Without fused multiply-adds, a complex product has the same bits on every back end.
  cpp_args: ['-ffp-contract=off', '-fno-semantic-interposition'],
  include_directories: [public_includes, internal_includes],
  dependencies: [fmt_dep, threads_dep, dependency('dl')],
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
  install: true,
)

weft_runtime_dep = declare_dependency(
  link_with: weft_runtime_lib,
  include_directories: [public_includes, internal_includes],
  dependencies: threads_dep,
)

# The library looks for libweft-NAME.so in the folders weft/ (installed) and NAME/ (built) beside it.
# A test that uses one lists `weft_plugins` under `depends`.
weft_plugins = []
plugin_settings = {
  'gnu_symbol_visibility': 'inlineshidden',
  'install': true,
  'install_dir': get_option('libdir') / 'weft',
}

subdir('threads')
