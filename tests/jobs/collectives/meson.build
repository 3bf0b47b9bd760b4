collective_tests = files(
  'bad_arguments.cpp',
  'barrier.cpp',
  'groups.cpp',
  'operators.cpp',
  'reference.cpp',
  'uneven.cpp',
)
