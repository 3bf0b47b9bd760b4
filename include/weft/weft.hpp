#pragma once

#include <weft/comm.hpp>
#include <weft/error.hpp>
#include <weft/runtime.hpp>
#include <weft/team.hpp>
