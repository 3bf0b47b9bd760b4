#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <weft/request.hpp>

namespace weft::detail {

class Endpoint;

/// What the *any* and *some* forms remember of a long array of requests, so that a loop of them
/// need not look through it each time.
///
/// The array stays the program's, and may change between calls. So each request in it points here,
/// and says when it is assigned, moved from or destroyed, and its operation says when it is done.
/// Only such requests are looked at again. The last request to leave deletes the watch.
class RequestWatch {
 public:
  /// A shorter array is quicker to look through.
  static constexpr std::size_t least_requests = 64;

  /// The watch of this array, which has at least one request. Its cost is that of the requests by
  /// which the array differs from the last call's.
  static RequestWatch& of(std::span<Request> requests);

  /// The index of a request that is done and unreported, in the order in which they became so.
  [[nodiscard]] std::optional<std::size_t> first_reportable();
  /// All such indices, ascending.
  [[nodiscard]] std::vector<std::size_t> all_reportable();
  /// The rank of the unfinished requests. Exact once `first_reportable` has found nothing.
  [[nodiscard]] Endpoint* pending_endpoint() const { return pending_ > 0 ? endpoint_ : nullptr; }

  /// These take a request that has a watch. The first comes before it changes, or when its
  /// operation is done.
  static void note_change(Request& request);
  static void remove(Request& request);

 private:
  /// A slot is never both queued and pending.
  struct Slot {
    bool queued = false;   ///< It is in `queue_`.
    bool pending = false;  ///< Its operation is unfinished, and will say when it is done.
  };

  explicit RequestWatch(Request* base) : base_(base) {}
  void move_to(std::size_t first, std::size_t last);
  void adopt(Request& request);
  void enqueue(std::size_t slot);
  /// Takes the slot out of the queue unless its request is reportable, which it returns.
  bool examine(std::size_t slot);

  Request* base_;  ///< The address of slot 0.
  /// The slots of the latest call's array. The requests of the others may be gone.
  std::size_t first_ = 0;
  std::size_t last_ = 0;
  std::vector<Slot> slots_;
  std::vector<std::size_t> queue_;  ///< The slots to look at, from `head_` on.
  std::size_t head_ = 0;
  std::size_t pending_ = 0;
  std::size_t members_ = 0;
  Endpoint* endpoint_ = nullptr;
};

}  // namespace weft::detail
