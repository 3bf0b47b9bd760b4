project('consumer', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=plain'])

executable('token_ring', 'token_ring.cpp', dependencies: dependency('weft'))
executable('alone', 'alone.cpp', dependencies: dependency('weft-runtime'))
