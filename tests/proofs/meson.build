if cpp.get_id() == 'clang'
  executable(
    'fuzz-frames',
    'frame_fuzz.cpp',
    '../../lib/wire/frame.cpp',
    include_directories: [public_includes, internal_includes],
    dependencies: weft_runtime_dep,
    cpp_args: '-fsanitize=fuzzer,address,undefined',
    link_args: '-fsanitize=fuzzer,address,undefined',
    build_by_default: false,
  )
endif

# The checker takes the place of a sanitizer's run time, so the two cannot be in one program.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

checker_dep = declare_dependency(
  link_whole: static_library(
    'checker',
    'atomics.cpp',
    'explorer.cpp',
    'heap.cpp',
    'hooks.cpp',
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
proof_options = ['optimization=0', 'b_lto=false'] + as_one_unit

thread_proofs = executable(
  'thread-proofs',
  'doorbell.cpp',
  'litmus.cpp',
  'post_channel.cpp',
  'ring.cpp',
  'shared_copy.cpp',
  '../../lib/shm/doorbell.cpp',
  '../../lib/shm/ring.cpp',
  dependencies: [checker_dep, catch_main_dep],
  export_dynamic: true,
  override_options: proof_options,
)
test('proofs of the rings, the shared copy, the halo channel and the doorbell', thread_proofs, suite: 'proofs', timeout: 300)

# A program of its own, since it gives the combiner another way to spin.
combiner_proofs = executable(
  'combiner-proofs',
  'combiner.cpp',
  '../../lib/shm/ring.cpp',
  dependencies: [checker_dep, catch_main_dep],
  export_dynamic: true,
  override_options: proof_options,
)
test('proofs of the combiner', combiner_proofs, suite: 'proofs', timeout: 300)

board_proofs = executable(
  'board-proofs',
  'board.cpp',
  '../../lib/shm/segment_member.cpp',
  dependencies: [checker_dep, catch_main_dep, weft_runtime_dep],
  export_dynamic: true,
  override_options: proof_options,
)
test('proofs of the board', board_proofs, suite: 'proofs', timeout: 300)
