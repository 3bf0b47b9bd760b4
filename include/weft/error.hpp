#pragma once

#include <stdexcept>

#include <weft/detail/export.hpp>

namespace weft {

/// The base of everything that Weft throws.
class WEFT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A bad argument or setting. The call did nothing, and its object is still usable.
class WEFT_API UsageError : public Error {
 public:
  using Error::Error;
};

/// A message was longer than its receive buffer. The buffer holds the part that fits.
class WEFT_API TruncationError : public Error {
 public:
  using Error::Error;
};

/// An MPI call failed.
class WEFT_API TransportError : public Error {
 public:
  using Error::Error;
};

/// A back end is unavailable, one of its calls failed, or a kernel faulted.
class WEFT_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// An allocation failed even after the pool was trimmed.
class WEFT_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace weft
