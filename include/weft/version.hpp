#pragma once

/// The version of these headers. Before 1.0, a new minor version may change the API and the ABI.
#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 1
#define WEFT_VERSION_PATCH 0
#define WEFT_VERSION_STRING "0.1.0"
