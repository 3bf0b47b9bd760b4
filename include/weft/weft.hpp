#pragma once

#include <weft/comm.hpp>
#include <weft/error.hpp>
#include <weft/exchange.hpp>
#include <weft/grid.hpp>
#include <weft/runtime.hpp>
#include <weft/shared_array.hpp>
#include <weft/sparse_exchange.hpp>
#include <weft/stats.hpp>
#include <weft/team.hpp>
