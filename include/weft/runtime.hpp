#pragma once

// The run-queue runtime, which needs no MPI. Scans, selection and sorting are apart, in
// <weft/algorithms.hpp>, since the vendor libraries behind them are slow to compile.

#include <weft/array.hpp>
#include <weft/atomic.hpp>
#include <weft/backends.hpp>
#include <weft/error.hpp>
#include <weft/event.hpp>
#include <weft/exact_sum.hpp>
#include <weft/group.hpp>
#include <weft/md_view.hpp>
#include <weft/memory.hpp>
#include <weft/operators.hpp>
#include <weft/parallel_for.hpp>
#include <weft/parallel_reduce.hpp>
#include <weft/queue_pool.hpp>
#include <weft/run_queue.hpp>
#include <weft/runner.hpp>
#include <weft/version.hpp>
#include <weft/view.hpp>
