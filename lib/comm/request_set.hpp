#pragma once

#include <algorithm>
#include <optional>
#include <vector>
#include "lib/comm/completion.hpp"
#include "lib/comm/element_types.hpp"
#include "lib/p2p/call_scope.hpp"
#include "lib/p2p/request_watch.hpp"

namespace weft::detail {

/// The requests of one call of `wait_any`, `test_any`, `wait_some` or `test_some`.
class RequestSet {
 public:
  explicit RequestSet(std::span<Request> requests)
      : requests_(requests),
        watch_(requests.size() >= RequestWatch::least_requests ? &RequestWatch::of(requests)
                                                               : nullptr) {}

  void poll() const {
    if (watch_ == nullptr) return poll_for(requests_);
    const std::optional<std::size_t> found = first_reportable();
    poll_once(endpoint(found), !found && has_pending());
  }

  /// Waits until a request can be reported, unless none is left.
  void wait(const Call& call) const {
    const std::optional<std::size_t> found = first_reportable();
    Endpoint* owner = endpoint(found);
    const CallScope scope(owner, call);
    if (found || !has_pending()) return finish_waiting(owner);
    if (watch_ == nullptr) attend_to(*first_pending(requests_));
    std::uint64_t seen = owner->completions();
    owner->wait_until(
        call,
        [&] {
          return std::exchange(seen, owner->completions()) != owner->completions() &&
                 first_reportable();
        },
        [&](WaitForEdges& edges) {
          edges.any_will_do = true;
          for (const Request& request : requests_) {
            if (const Operation* operation = MessageAccess::operation(request))
              edges.add(*operation);
          }
        });
  }

  [[nodiscard]] std::optional<std::size_t> report_one() const {
    const std::optional<std::size_t> found = first_reportable();
    if (found) MessageAccess::report(requests_[*found]);
    return found;
  }

  /// A failure is thrown only by a call that has nothing else to report, so no index is lost.
  [[nodiscard]] std::vector<std::size_t> report_some() const {
    std::vector<std::size_t> indices = all_reportable();
    std::size_t reported = 0;
    for (const std::size_t index : indices) {
      if (reported > 0 && may_fail(requests_[index])) continue;
      MessageAccess::report(requests_[index]);
      indices[reported++] = index;
    }
    indices.resize(reported);
    return indices;
  }

 private:
  static bool is_reportable(const Request& request) {
    return MessageAccess::unreported(request) && is_done(request);
  }

  static bool may_fail(const Request& request) {
    const Operation* operation = MessageAccess::operation(request);
    return operation != nullptr && (operation->message_bytes > operation->bytes ||
                                    (operation->checked && operation->endpoint->settings().check &&
                                     types_conflict(*operation)));
  }

  [[nodiscard]] std::optional<std::size_t> first_reportable() const {
    if (watch_ != nullptr) return watch_->first_reportable();
    const auto found = std::find_if(requests_.begin(), requests_.end(), is_reportable);
    if (found == requests_.end()) return std::nullopt;
    return found - requests_.begin();
  }

  [[nodiscard]] std::vector<std::size_t> all_reportable() const {
    if (watch_ != nullptr) return watch_->all_reportable();
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (is_reportable(requests_[i])) indices.push_back(i);
    }
    return indices;
  }

  /// For use when none is reportable.
  [[nodiscard]] bool has_pending() const {
    return watch_ != nullptr ? watch_->pending_endpoint() != nullptr
                             : first_pending(requests_) != nullptr;
  }

  /// It takes what `first_reportable` has just returned.
  [[nodiscard]] Endpoint* endpoint(std::optional<std::size_t> found) const {
    if (watch_ == nullptr) return endpoint_behind(requests_);
    if (Endpoint* pending = watch_->pending_endpoint()) return pending;
    return endpoint_behind(requests_.subspan(found.value_or(0), 1));
  }

  std::span<Request> requests_;
  RequestWatch* watch_;
};

}  // namespace weft::detail
