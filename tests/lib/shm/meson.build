# The checker takes the place of a sanitizer's run time, so the two cannot be in one program.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

thread_proofs = executable(
  'thread-proofs',
  'doorbell_proof.cpp',
  '../../model_checker/litmus_test.cpp',
  'halo_channel_proof.cpp',
  'ring_proof.cpp',
  'shared_copy_proof.cpp',
  'shared_range_proof.cpp',
  '../../../lib/shm/doorbell.cpp',
  '../../../lib/shm/ring.cpp',
  dependencies: [checker_dep, catch_main_dep],
  export_dynamic: true,
  override_options: proof_options,
)
test('proofs of the rings, the shared copy and range, the halo channel and the doorbell', thread_proofs, suite: 'proofs', timeout: 300)

# A program of its own, since it gives the combiner another way to spin.
combiner_proofs = executable(
  'combiner-proofs',
  'combiner_proof.cpp',
  '../../../lib/shm/ring.cpp',
  dependencies: [checker_dep, catch_main_dep],
  export_dynamic: true,
  override_options: proof_options,
)
test('proofs of the combiner', combiner_proofs, suite: 'proofs', timeout: 300)

segment_proofs = executable(
  'segment-proofs',
  'shared_segment_proof.cpp',
  '../../../lib/shm/segment_member.cpp',
  dependencies: [checker_dep, catch_main_dep, weft_runtime_dep],
  export_dynamic: true,
  override_options: proof_options,
)
test('proofs of the shared segment', segment_proofs, suite: 'proofs', timeout: 300)
