hipcc = find_program('hipcc', '/opt/rocm/bin/hipcc', required: get_option('hip'))
hipconfig = find_program('hipconfig', '/opt/rocm/bin/hipconfig', required: get_option('hip'))
if not hipcc.found() or not hipconfig.found()
  subdir_done()
endif

# The hipcc on the PATH may be a link or a script far from its toolkit.
hip_root = run_command(hipconfig, '--path', check: get_option('hip').enabled()).stdout().strip()
hip_is_in_system = hip_root in ['', '/', '/usr']
hip_include_args = hip_is_in_system ? [] : ['-isystem' + hip_root / 'include']
amdhip = cpp.find_library(
  'amdhip64',
  dirs: hip_is_in_system ? [] : [hip_root / 'lib'],
  has_headers: ['hip/hip_version.h', 'rocprim/rocprim_version.hpp'],
  header_args: hip_include_args,
  required: get_option('hip'),
)
if not amdhip.found()
  subdir_done()
endif

# AMD's GPUs have no portable code, so each kind gets its own.
hip_archs = [get_option('hipcc_arch')]
if hip_archs == ['auto']
  hip_archs = []
  enumerator = find_program('rocm_agent_enumerator', hip_root / 'bin/rocm_agent_enumerator', required: false)
  foreach agent : enumerator.found() ? run_command(enumerator, check: false).stdout().split() : []
    # gfx000 is the CPU.
    if agent.startswith('gfx') and agent != 'gfx000' and agent not in hip_archs
      hip_archs += agent
    endif
  endforeach
endif
hip_arch_args = []
foreach arch : hip_archs.length() > 0 ? hip_archs : ['gfx90a']
  hip_arch_args += '--offload-arch=' + arch
endforeach

kernel_compilers += {
  'hip': {
    'program': hipcc,
    'generator': generator(
      hipcc,
      arguments: [
        '-c',
        '-x', 'hip',
        hip_arch_args,
        kernel_host_args,
        kernel_args,
      ],
      output: '@PLAINNAME@.hip.o',
      depfile: '@PLAINNAME@.hip.d',
    ),
    'dependency': declare_dependency(
      compile_args: hip_include_args + ['-D__HIP_PLATFORM_AMD__'],
      dependencies: amdhip,
    ),
    'rpath': hip_is_in_system ? '' : hip_root / 'lib',
  },
}

weft_plugins += shared_module(
  'weft-hip',
  'hip_backend.cpp',
  kernel_compilers['hip']['generator'].process(
    builtin_kernels,
    'hip_sort.cpp',
    extra_args: ['-O2', '-ffp-contract=off'],
  ),
  dependencies: [weft_runtime_dep, kernel_compilers['hip']['dependency']],
  install_rpath: kernel_compilers['hip']['rpath'],
  kwargs: plugin_settings,
)
