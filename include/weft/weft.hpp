#pragma once

#include <weft/comm.hpp>
#include <weft/error.hpp>
#include <weft/exchange.hpp>
#include <weft/grid.hpp>
#include <weft/runtime.hpp>
#include <weft/team.hpp>
