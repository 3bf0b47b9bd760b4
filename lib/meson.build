lib_dependencies = [
  weft_runtime_dep,
  fmt_dep,
  threads_dep,
  dependency('dl'),
  # In a unity build, g++ takes the local types in a coroutine's frame for a header's.
  declare_dependency(
    compile_args: cpp.get_supported_arguments(
      '-Wno-subobject-linkage',
      '-fno-semantic-interposition',
      # Merged loads of fields that were just stored one by one stall; see `write_header`.
      '-fno-tree-slp-vectorize',
      # g++ guesses that the end of a long chain of tests is cold, and compiles it for size.
      '--param=hot-bb-frequency-fraction=1000000',
      '-fno-plt',
    ),
  ),
]
lib_options = {
  'include_directories': [public_includes, internal_includes],
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
}

lib_units = {
  'messages': [
    'api/point_to_point.cpp',
    'api/probes.cpp',
    'api/request.cpp',
    'comm/completion.cpp',
    'comm/element_types.cpp',
    'comm/misuse.cpp',
    'comm/probing.cpp',
    'comm/rank_group.cpp',
    'p2p/call.cpp',
    'p2p/devices.cpp',
    'p2p/eager_receive.cpp',
    'p2p/eager_send.cpp',
    'p2p/endpoint.cpp',
    'p2p/matcher.cpp',
    'p2p/messages.cpp',
    'p2p/process_state.cpp',
    'p2p/rendezvous.cpp',
    'p2p/rendezvous_receive.cpp',
    'p2p/rendezvous_send.cpp',
    'p2p/request_watch.cpp',
    'p2p/thread_links.cpp',
    'p2p/wait_for_edges.cpp',
    'p2p/work_sharing.cpp',
    'shm/doorbell.cpp',
    'shm/ring.cpp',
    'util/pool.cpp',
    'util/task.cpp',
    'wire/frame.cpp',
  ],
  'collectives': [
    'api/collectives.cpp',
    'api/comm.cpp',
    'coll/core/arguments.cpp',
    'coll/core/collective.cpp',
    'coll/core/collective_communicator.cpp',
    'coll/core/collective_traffic.cpp',
    'coll/core/executor.cpp',
    'coll/core/local_group.cpp',
    'coll/inter/inter_moves.cpp',
    'coll/inter/inter_reductions.cpp',
    'coll/inter/iov.cpp',
    'coll/intra/cico_fast_paths.cpp',
    'coll/intra/cico_moves.cpp',
    'coll/intra/cico_reductions.cpp',
    'coll/intra/pipelined_reduce.cpp',
    'coll/intra/single_copy_moves.cpp',
    'coll/intra/single_copy_reductions.cpp',
    'coll/run/collective_check.cpp',
    'coll/run/joining.cpp',
    'coll/run/packed_operands.cpp',
    'coll/run/selection.cpp',
    'coll/run/splitting.cpp',
    'coll/run/start.cpp',
    'shm/segment_member.cpp',
  ],
  'team': [
    'api/team.cpp',
    'job/binding.cpp',
    'job/contention.cpp',
    'job/cpu_quota.cpp',
    'job/job_end.cpp',
    'job/machine.cpp',
    'job/openmp_runtimes.cpp',
    'job/placement.cpp',
    'job/rank_stack.cpp',
    'job/settings.cpp',
    'job/shape.cpp',
    'team/guest_team.cpp',
    'team/live_teams.cpp',
    'team/process.cpp',
    'team/workers.cpp',
  ],
  'halo': [
    'api/exchange.cpp',
    'api/grid.cpp',
    'api/shared_array.cpp',
    'api/sparse_exchange.cpp',
    'halo/agreement.cpp',
    'halo/directory.cpp',
    'halo/host_move.cpp',
    'halo/local_neighbours.cpp',
    'halo/mover.cpp',
    'halo/mover_on_device.cpp',
    'halo/neighbour_lists.cpp',
    'halo/pack_buffer.cpp',
    'halo/plan.cpp',
    'halo/remote_neighbours.cpp',
    'halo/round.cpp',
    'halo/route.cpp',
    'halo/strided_fields.cpp',
  ],
}
# One unit is the least work in all, and several are quicker to rebuild.
if get_option('unity') == 'on'
  all_sources = []
  foreach name, sources : lib_units
    all_sources += sources
  endforeach
  lib_units = {'core': all_sources}
endif

lib_parts = []
foreach name, sources : lib_units
  lib_parts += static_library(
    'weft-' + name,
    sources,
    dependencies: lib_dependencies + hwloc_dep,
    override_options: as_one_unit,
    kwargs: lib_options,
  )
endforeach

lib_parts += [
  static_library(
    'weft-inspect',
    'api/stats.cpp',
    'inspect/checker.cpp',
    'inspect/chunk_watch.cpp',
    'inspect/crash_report.cpp',
    'inspect/final_report.cpp',
    'inspect/hang_report.cpp',
    'inspect/inspection.cpp',
    'inspect/inspector.cpp',
    'inspect/observer.cpp',
    'inspect/stats_table.cpp',
    'inspect/trace_file.cpp',
    'inspect/trace_text.cpp',
    'inspect/uncaught.cpp',
    'inspect/unreceived.cpp',
    'inspect/watchdog.cpp',
    'inspect/wave_sender.cpp',
    'inspect/waves.cpp',
    dependencies: lib_dependencies,
    override_options: as_one_unit + ['optimization=1'],
    kwargs: lib_options,
  ),
  # It runs once for each name in a trace, and optimising it takes far longer than that.
  static_library(
    'weft-json',
    'inspect/json_string.cpp',
    'inspect/stats_packing.cpp',
    dependencies: json_dep,
    override_options: ['optimization=0'],
    kwargs: lib_options,
  ),
  static_library(
    'weft-stack-end',
    'team/stack_end.cpp',
    cpp_args: ['-fno-exceptions', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables'],
    override_options: ['b_lto=false'],
    kwargs: lib_options,
  ),
]
