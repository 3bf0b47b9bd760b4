# One suite for every back end. Only its kernels are compiled again by each vendor's compiler.
conformance_dep = declare_dependency(
  link_whole: static_library(
    'conformance',
    'conformance/box_test.cpp',
    'conformance/builtin_test.cpp',
    'conformance/fixture.cpp',
    'conformance/kernel_test.cpp',
    'conformance/memory_test.cpp',
    'conformance/queue_test.cpp',
    dependencies: [weft_runtime_dep, catch_dep],
    override_options: test_options,
  ),
  dependencies: [weft_runtime_dep, catch_main_dep],
)

cpu_conformance = executable(
  'conformance',
  'conformance/kernels.cpp',
  dependencies: conformance_dep,
)
foreach name : ['host', 'emulated'] + (openmp_dep.found() ? ['threads'] : [])
  test(
    'conformance-' + name,
    cpu_conformance,
    # Four billion calls take too long under a sanitizer, and one CPU back end is enough for them.
    args: get_option('b_sanitize') == 'none' and name == 'host' ? ['*'] : [],
    env: {'WEFT_TEST_BACKEND': name},
    depends: weft_plugins,
    suite: ['runtime', name],
    timeout: 180,
  )
endforeach

test(
  'conformance-shared',
  executable(
    'conformance-shared',
    'conformance/waiting_sibling.cpp',
    objects: cpu_conformance.extract_all_objects(recursive: false),
    dependencies: [conformance_dep, simulated_harness_dep],
    override_options: test_options,
  ),
  args: get_option('b_sanitize') == 'none' ? ['*'] : [],
  env: {'WEFT_TEST_BACKEND': 'shared'},
  suite: ['runtime', 'shared'],
  timeout: 180,
)

conformance_kernels = {}
foreach name, compiler : kernel_compilers
  conformance_kernels += {
    name: static_library(
      name + '-conformance-kernels',
      compiler['generator'].process('conformance/kernels.cpp', extra_args: ['-O1']),
    ),
  }
endforeach
foreach name, platform : vendor_platforms
  test(
    'conformance-' + name,
    executable(
      'conformance-' + name,
      name == 'cuda-stand-in' ? ['conformance/cuda_grid_test.cpp'] : [],
      link_whole: conformance_kernels[platform['backend']],
      dependencies: [conformance_dep, platform['dependency']],
    ),
    args: get_option('b_sanitize') == 'none' and name != 'cuda-stand-in' ? ['*'] : [],
    env: platform['env'] + {'WEFT_TEST_BACKEND': platform['backend']},
    depends: platform['plugins'],
    suite: ['runtime', name],
    timeout: 300,
  )
endforeach

fake_plugins = [fs.copyfile('fake_plugin.cpp', 'libweft-text.so')]
foreach name, flaw : {
  'hip': ['-DVERSION_SKEW=0', '-DHAS_CREATE=1'],
  'newer': ['-DVERSION_SKEW=1', '-DHAS_CREATE=1'],
  'partial': ['-DVERSION_SKEW=0', '-DHAS_CREATE=0'],
}
  fake_plugins += shared_module(
    'weft-' + name,
    'fake_plugin.cpp',
    cpp_args: flaw,
    dependencies: weft_runtime_dep,
    override_options: test_options,
  )
endforeach

runtime_test = executable(
  'runtime-test',
  'box_grid_test.cpp',
  'emulated_test.cpp',
  'exact_sum_test.cpp',
  'layouts_test.cpp',
  'loader_test.cpp',
  'md_view_test.cpp',
  'operators_test.cpp',
  'ordering_test.cpp',
  'steady_loop_test.cpp',
  cpp_args: [
    '-DFAKE_PLUGIN_FOLDER="@0@"'.format(meson.current_build_dir()),
    '-DHAS_THREADS_BACKEND=@0@'.format(openmp_dep.found()),
  ],
  dependencies: [weft_runtime_dep, catch_main_dep],
  override_options: test_options,
  kwargs: replaces_new,
)
test('runtime', runtime_test, depends: weft_plugins + fake_plugins, suite: 'runtime', timeout: 120)

test(
  'fast-math',
  executable(
    'fast-math-test',
    'ordering_test.cpp',
    cpp_args: '-ffast-math',
    dependencies: [weft_runtime_dep, catch_main_dep],
    override_options: ['optimization=2'],
  ),
  suite: 'runtime',
)

if kernel_compilers.keys().length() > 0
  test(
    'vendor-choice',
    runtime_test,
    args: '[vendors]',
    env: {'LD_LIBRARY_PATH': kernel_compilers.get('sycl', {'rpath': ''})['rpath']},
    depends: weft_plugins,
    suite: 'runtime',
  )
endif

subdir('machine_code')
