if cpp.get_id() == 'clang'
  executable(
    'fuzz-frames',
    'frame_fuzz.cpp',
    '../../../lib/wire/frame.cpp',
    include_directories: [public_includes, internal_includes],
    dependencies: weft_runtime_dep,
    cpp_args: '-fsanitize=fuzzer,address,undefined',
    link_args: '-fsanitize=fuzzer,address,undefined',
    build_by_default: false,
  )
endif
