#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <weft/detail/export.hpp>
#include <weft/status.hpp>

namespace weft {

namespace detail {
struct MessageAccess;
struct Operation;
struct UnexpectedMessage;
class Communicator;
class PointToPoint;
class RequestWatch;
}  // namespace detail

/// A nonblocking operation. It belongs to the rank that started it. A default one is complete.
///
/// Destroying or assigning over an unfinished request leaves nothing using its buffer: an
/// unmatched receive is cancelled, an unmatched send is copied and still delivered, and a matched
/// transfer or a collective is waited for.
class [[nodiscard]] WEFT_API Request {
 public:
  Request() = default;
  Request(Request&& other) noexcept
      : operation_(other.take_operation()),
        status_(other.unreported_ ? Status{} : other.status_),
        unreported_(std::exchange(other.unreported_, false)) {}
  Request& operator=(Request&& other) noexcept {
    if (this != &other) {
      if (watch_ != nullptr) tell_watch();
      if (operation_ != nullptr) abandon();
      operation_ = other.take_operation();
      status_ = other.unreported_ ? Status{} : other.status_;  // A new request's is not read back.
      unreported_ = std::exchange(other.unreported_, false);
    }
    return *this;
  }
  ~Request() {
    if (watch_ != nullptr) leave_watch();
    if (operation_ != nullptr) abandon();
  }

  Status wait(CallSite site = CallSite::here());
  [[nodiscard]] bool test();
  /// Withdraws a receive that no message has matched, which completes it. Returns false, and
  /// changes nothing, for anything else.
  bool cancel();
  /// Throws unless a wait or test has reported the request complete.
  [[nodiscard]] Status status() const;

 private:
  friend struct detail::MessageAccess;
  friend class detail::PointToPoint;
  friend class detail::RequestWatch;
  /// A null operation is complete.
  explicit Request(detail::Operation* started) : operation_(started), unreported_(true) {}
  void abandon() noexcept;
  void tell_watch() noexcept;
  void leave_watch() noexcept;
  detail::Operation* take_operation() noexcept {
    if (watch_ != nullptr) tell_watch();
    return std::exchange(operation_, nullptr);
  }

  detail::Operation* operation_ = nullptr;
  Status status_;
  bool unreported_ = false;  ///< No wait or test has reported it complete yet.
  /// Set by the *any* and *some* forms in a long array. It belongs to the place, and is not moved.
  detail::RequestWatch* watch_ = nullptr;
};

/// If some requests fail, the rest are still completed, and then the first failure is thrown.
WEFT_API void wait_all(std::span<Request> requests, CallSite site = CallSite::here());
[[nodiscard]] WEFT_API bool test_all(std::span<Request> requests);

// These report each request once. The waits return nothing only when none is left to report.
[[nodiscard]] WEFT_API std::optional<std::size_t> wait_any(std::span<Request> requests,
                                                           CallSite site = CallSite::here());
[[nodiscard]] WEFT_API std::optional<std::size_t> test_any(std::span<Request> requests);
[[nodiscard]] WEFT_API std::vector<std::size_t> wait_some(std::span<Request> requests,
                                                          CallSite site = CallSite::here());
[[nodiscard]] WEFT_API std::vector<std::size_t> test_some(std::span<Request> requests);

/// A message that `mprobe` has taken out of matching, to be passed to `recv` or `irecv`.
/// Destroying it unreceived puts the message back.
class [[nodiscard]] WEFT_API Message {
 public:
  Message() = default;
  Message(Message&& other) noexcept { swap(other); }
  Message& operator=(Message&& other) noexcept {
    Message(std::move(other)).swap(*this);
    return *this;
  }
  ~Message() {
    if (communicator_ != nullptr) release();
  }

  [[nodiscard]] Status status() const { return status_; }

 private:
  friend struct detail::MessageAccess;
  void release() noexcept;
  void swap(Message& other) noexcept {
    std::swap(communicator_, other.communicator_);
    std::swap(held_, other.held_);
    std::swap(status_, other.status_);
  }

  detail::Communicator* communicator_ = nullptr;  ///< Null once received.
  detail::UnexpectedMessage* held_ = nullptr;     ///< Null for a message from `no_rank` too.
  Status status_;
};

}  // namespace weft
