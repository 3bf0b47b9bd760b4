loader_lib = static_library(
  'weft-loader',
  'clock_calls.cpp',
  'elf_file.cpp',
  'exec_commands.cpp',
  'import_report.cpp',
  'library_search.cpp',
  'line_writer.cpp',
  'linker_calls.cpp',
  'loaded_object.cpp',
  'memory_calls.cpp',
  'placeholder.cpp',
  'process_calls.cpp',
  'program_file.cpp',
  'rank_children.cpp',
  'rank_linker.cpp',
  'rank_program.cpp',
  'rank_signals.cpp',
  'rank_streams.cpp',
  'rank_threads.cpp',
  'relocation.cpp',
  'replacements.cpp',
  'sentinels.cpp',
  'sharing.cpp',
  'signal_calls.cpp',
  'static_tls.cpp',
  'stream_calls.cpp',
  'thread_calls.cpp',
  'traps.cpp',
  'weft_libraries.cpp',
  # A fortified `siglongjmp` refuses to leave a signal stack, and overloads hide functions' types.
  cpp_args: '-U_FORTIFY_SOURCE',
  dependencies: lib_dependencies + mpi_dep,
  override_options: as_one_unit,
  kwargs: lib_options,
)

# All but `main` is in a library, since the executable may have no thread-local variables.
weft_exec_lib = shared_library(
  'weft-exec',
  link_whole: lib_parts + [compat_lib, fortran_lib, loader_lib],
  dependencies: lib_dependencies + [hwloc_dep, mpi_dep],
  kwargs: library_settings,
)

weft_exec = executable(
  'weft-exec',
  'exec_main.cpp',
  link_with: weft_exec_lib,
  include_directories: [public_includes, internal_includes],
  dependencies: dependency('CLI11', include_type: 'system'),
  override_options: ['optimization=0'],
  kwargs: installed_program,
)
