#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <weft/array.hpp>
#include <weft/request.hpp>

#include "tests/support/payload.hpp"

namespace weft::test {

/// The buffer of one operation, on the host or on a device, and what it must hold afterwards.
class Parcel {
 public:
  /// With a queue, the bytes go to its device, and nothing waits for them to get there.
  Parcel(Bytes before, Bytes after, RunQueue* queue);
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel();

  [[nodiscard]] std::span<std::byte> bytes();
  [[nodiscard]] bool has_landed() { return read() == after_; }
  /// As a program may once its request is gone.
  void overwrite();
  /// Waits for the request, and checks the status and the bytes.
  void finish();

  Request request;
  std::optional<Status> expected_status;

 private:
  Bytes read();

  Bytes host_;
  Bytes after_;
  RunQueue* queue_;
  Array<std::byte> device_;
};

}  // namespace weft::test
