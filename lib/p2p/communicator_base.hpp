#pragma once

#include <array>
#include <cassert>
#include <memory>
#include "lib/p2p/endpoint.hpp"

namespace weft::detail {

/// What messages know of a communicator: its context, and that it lasts while they are pending. The
/// program's `Comm` and each pending operation hold one count.
class CommunicatorBase : public Link<> {
 public:
  CommunicatorBase(const CommunicatorBase&) = delete;
  CommunicatorBase& operator=(const CommunicatorBase&) = delete;

  void retain() { ++owners_; }
  void release() {
    assert(owners_ > 0);
    if (--owners_ == 0) [[unlikely]]
      retire();
  }

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] Context context() const { return context_; }

  /// The fast paths neither ask the runtime where a buffer is, nor call the hooks.
  [[nodiscard]] bool allows_fast_paths(bool known_on_host) const {
    return allows_fast_paths_[known_on_host ? 1 : 0];
  }

  /// The team has ended, and this keeps its memory. Every call now takes its general path, where
  /// `CallScope` refuses it.
  void outlive_team() {
    ended_process_ = endpoint_.process().shared_from_this();
    allows_fast_paths_ = {};
  }

 protected:
  CommunicatorBase(Endpoint& endpoint, Context context)
      : endpoint_(endpoint),
        context_(context),
        allows_fast_paths_{!endpoint.observed() && !endpoint.devices().asynchronous(),
                           !endpoint.observed()} {
    endpoint.communicators().push_back(*this);
  }
  virtual ~CommunicatorBase() { unlink(); }

  [[nodiscard]] bool has_outlived_team() const { return ended_process_ != nullptr; }

 private:
  [[gnu::noinline]] void retire() {
    const std::shared_ptr<ProcessState> keeps_endpoint = ended_process_;
    delete this;
  }

  Endpoint& endpoint_;
  Context context_;
  std::int64_t owners_ = 1;
  std::array<bool, 2> allows_fast_paths_;  ///< For any buffer, and for one known to be on the host.
  std::shared_ptr<ProcessState> ended_process_;
};

}  // namespace weft::detail
