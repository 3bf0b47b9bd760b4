weft_runtime_lib = shared_library(
  'weft-runtime',
  'backends/common/cpu_commands.cpp',
  'backends/emulated/array_guards.cpp',
  'backends/emulated/emulated_allocation.cpp',
  'backends/emulated/emulated_backend.cpp',
  'backends/emulated/emulated_device.cpp',
  'backends/emulated/emulated_stream.cpp',
  'backends/emulated/protected_memory.cpp',
  'backends/emulated/test_controls.cpp',
  'backends/host/host_backend.cpp',
  'backends/shared/shared_backend.cpp',
  'core/algorithms.cpp',
  'core/allocation.cpp',
  'core/builtin_commands.cpp',
  'core/builtin_reductions.cpp',
  'core/device.cpp',
  'core/event.cpp',
  'core/launch.cpp',
  'core/layout_building.cpp',
  'core/layout_commands.cpp',
  'core/layout_copy.cpp',
  'core/layout_overlap.cpp',
  'core/md_view.cpp',
  'core/memory_pool.cpp',
  'core/move_batch.cpp',
  'core/queue.cpp',
  'core/queue_pool.cpp',
  'core/run_queue.cpp',
  'core/runner.cpp',
  'interface/runtime_settings.cpp',
  'loader/plugin_loader.cpp',
  'loader/registry.cpp',
  # Without fused multiply-adds, a complex product has the same bits on every back end.
  cpp_args: ['-ffp-contract=off', '-fno-semantic-interposition'],
  include_directories: [public_includes, internal_includes],
  dependencies: [fmt_dep, threads_dep, dependency('dl')],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: as_one_unit,
  kwargs: library_settings,
)

weft_runtime_dep = declare_dependency(
  link_with: weft_runtime_lib,
  include_directories: [public_includes, internal_includes],
  dependencies: threads_dep,
)

# The library looks for libweft-NAME.so in the folders weft/ (installed) and backends/NAME/ (built) beside it.
# A test that uses one lists `weft_plugins` under `depends`.
weft_plugins = []
plugin_settings = {
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': '-Wl,--version-script=' + meson.project_source_root() / 'packaging/plugin_exports.map',
  'install': true,
  'install_dir': get_option('libdir') / 'weft',
}


# Each vendor that is found adds an entry, under its back end's name, for building a file of kernels:
#
#   foreach name, compiler : kernel_compilers
#     executable(
#       'program-' + name,
#       'main.cpp',
#       compiler['generator'].process('kernels.cpp', extra_args: ['-O2']),
#       dependencies: [weft_dep, compiler['dependency']],
#       install_rpath: compiler['rpath'],
#     )
#   endforeach
#
# Such a file sees include/, the root and the system's headers; `extra_args` may add -I and -D. It
# should be small, since vendors' compilers are slow. Its kernels also run on the CPU back ends.
# Its symbols are hidden, and `compiler['dependency']` only links the vendor's runtime.
# `compiler['program']` is the compiler itself.
kernel_compilers = {}
kernel_args = [
  '-std=c++20',
  '-I' + meson.project_source_root() / 'include',
  '-I' + meson.project_source_root(),
  '@EXTRA_ARGS@',
  '-MD',
  '-MF', '@DEPFILE@',
  '@INPUT@',
  '-o', '@OUTPUT@',
]
kernel_host_args = ['-fPIC', '-fvisibility=hidden', '-Wall', '-Wextra']
if get_option('werror')
  kernel_host_args += '-Werror'
endif
builtin_kernels = files('backends/common/kernel_backend.cpp')
fs = import('fs')

subdir('backends/threads')
subdir('backends/cuda')
subdir('backends/hip')
subdir('backends/sycl')
