# The checker takes the place of a sanitizer's run time, so the two cannot be in one program.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

checker_dep = declare_dependency(
  link_whole: static_library(
    'checker',
    'atomics.cpp',
    'explorer.cpp',
    'checked_heap.cpp',
    'access_hooks.cpp',
    'patterns.cpp',
    include_directories: internal_includes,
    override_options: ['optimization=2', 'b_lto=false'] + as_one_unit,
  ),
  compile_args: ['-fsanitize=thread', '-U_FORTIFY_SOURCE'],
  link_args: ['-Wl,--wrap=memcpy', '-Wl,--wrap=syscall'],
  include_directories: public_includes,
  dependencies: dependency('dl'),
)
# Without optimisation, each atomic operation in the source is one in the program.
# An assertion would stop a deliberate slip before the checker could find it.
proof_options = ['optimization=0', 'b_ndebug=true', 'b_lto=false'] + as_one_unit
