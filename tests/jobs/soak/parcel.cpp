#include "tests/jobs/soak/parcel.hpp"

#include <algorithm>
#include <utility>

#include "tests/support/expect.hpp"

namespace weft::test {

Parcel::Parcel(Bytes before, Bytes after, RunQueue* queue)
    : host_(std::move(before)), after_(std::move(after)), queue_(queue) {
  if (queue_ == nullptr) return;
  device_ = Array<std::byte>(*queue_, std::ssize(host_), Memory::device);
  queue_->copy(host_, device_);
}

Parcel::~Parcel() { request = {}; }

std::span<std::byte> Parcel::bytes() {
  return {queue_ != nullptr ? device_.data() : host_.data(), host_.size()};
}

void Parcel::overwrite() {
  constexpr std::byte garbage{0xee};
  std::ranges::fill(after_, garbage);
  if (queue_ != nullptr) {
    queue_->fill(device_, garbage);
  } else {
    std::ranges::fill(host_, garbage);
  }
}

void Parcel::finish() {
  const Status status = request.wait();
  if (expected_status) {
    expect_status(status, expected_status->source, expected_status->tag, expected_status->bytes);
  }
  EXPECT(has_landed());
}

Bytes Parcel::read() { return queue_ != nullptr ? device_.to_vector() : host_; }

}  // namespace weft::test
