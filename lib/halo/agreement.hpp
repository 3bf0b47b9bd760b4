#pragma once

#include <functional>
#include <memory>
#include <string>

#include <weft/comm.hpp>

// Steps that the collective constructors share.
namespace weft::detail {

/// Collective. If any rank has a `fault`, every rank throws the lowest one's as a `UsageError`, so
/// that none is left waiting for the others.
void throw_together(const Comm& comm, const char* call, const std::string& fault, CallSite site);

/// Collective over `siblings`, which are ranks of one process. The first calls `make`, and all get
/// its result. `make` must not throw.
std::shared_ptr<void> make_once(const Comm& siblings,
                                const std::function<std::shared_ptr<void>()>& make, CallSite site);

}  // namespace weft::detail
