#pragma once

/// Marks what the shared libraries export; everything else in them is hidden.
#define WEFT_API [[gnu::visibility("default")]]
