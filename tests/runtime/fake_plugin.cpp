// A plug-in that is broken in the way that its build says.

#include "runtime/interface/backend.hpp"

int weft_plugin_version() { return weft::detail::plugin_interface_version + VERSION_SKEW; }

#if HAS_CREATE
weft::detail::Backend* weft_plugin_create() { throw weft::DeviceError("the slot is empty"); }
#endif
