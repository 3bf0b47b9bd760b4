#pragma once

/// The version of these headers. Before 1.0, a new minor version may change the API and the ABI.
#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 1
#define WEFT_VERSION_PATCH 0

#define WEFT_QUOTE_VERSION(a, b, c) #a "." #b "." #c
#define WEFT_EXPAND_VERSION(a, b, c) WEFT_QUOTE_VERSION(a, b, c)
/// The three numbers as a string literal, with dots between them.
#define WEFT_VERSION_STRING \
  WEFT_EXPAND_VERSION(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH)
