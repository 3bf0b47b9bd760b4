#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

#include <weft/comm.hpp>
#include <weft/detail/field.hpp>
#include <weft/detail/integers.hpp>

namespace weft {

namespace detail::halo {
class Plan;
}

/// What a rank trades with one neighbour, as indices of entries in its own fields. Entry k of
/// `send` goes to entry k of the neighbour's `receive`. Both are vectors of `int64_t`, and can be
/// made from any range of integers.
///
/// A neighbour may be the rank itself, or `no_rank`, or appear more than once. Lists then pair as
/// the messages of `sendrecv` would: by tag, and in order among equal tags.
struct Neighbour {
  int rank = no_rank;
  detail::IntegerVector send{};
  detail::IntegerVector receive{};
  Tag send_tag{};
  Tag receive_tag{};
};

/// A field whose entries are `width` consecutive elements of `data`.
template <class Out>
[[nodiscard]] auto interleaved(Out&& data, std::int64_t width) {
  using Erased = decltype(detail::as_output<Out>(data));
  return detail::Interleaved<detail::BufferElement<Out>, Erased>{detail::as_output<Out>(data),
                                                                 width, detail::steps_of(data)};
}

/// A persistent halo plan. Building one is collective, and a fault in any rank's lists throws
/// `UsageError` in every rank. Destroying one is not collective.
///
/// A *field* is a buffer with one element for each entry, or `interleaved(buffer, width)`. A view's
/// entries are numbered in the order of its storage, without its gaps. All
/// ranks begin the same exchanges, with fields of the same types and widths. The fields of one call
/// are all in host memory or all in device memory. Until `end` returns, the program neither writes
/// the entries that are sent nor touches those that are received.
///
/// With a queue, an exchange starts after the work already there, and work queued after `end` runs
/// after it. Without one, it is ordered after all of the rank's queues if the fields are on the
/// device, and the data has landed when `end` returns.
class WEFT_API Exchange {
 public:
  /// An empty plan, to assign to. Every call on it throws.
  Exchange();
  Exchange(const Comm& comm, const std::vector<Neighbour>& neighbours,
           CallSite site = CallSite::here());
  Exchange(Exchange&&) noexcept;
  Exchange& operator=(Exchange&&) noexcept;
  /// Waits for an exchange that has begun.
  ~Exchange();

  /// The plan for fields that hold the entries with the global ids `owned`, and then ghosts of
  /// those with the ids `needed`. Ids are any integers in any order, and each has one owner.
  [[nodiscard]] static Exchange from_ids(const Comm& comm, const detail::Integers& owned,
                                         const detail::Integers& needed,
                                         CallSite site = CallSite::here());
  /// The plan for `begin_sum` on fields whose entry k has the global id `ids[k]`. Entries with
  /// equal ids are shared, within a rank too.
  [[nodiscard]] static Exchange from_shared_ids(const Comm& comm, const detail::Integers& ids,
                                                CallSite site = CallSite::here());

  /// Owner to ghosts: each `receive` entry becomes the `send` entry that it is paired with.
  template <class... F>
  void begin(RunQueue& queue, F&&... fields) {
    start(Mode::update, &queue, {detail::as_field<F>(fields)...});
  }
  template <class... F>
  void begin(F&&... fields) {
    start(Mode::update, nullptr, {detail::as_field<F>(fields)...});
  }

  /// Ghosts into the owner: each `send` entry has the `receive` entries that it is paired with
  /// added to it, in order of rank and then of index. The ghosts keep their values.
  template <class... F>
  void begin_accumulate(RunQueue& queue, F&&... fields) {
    start(Mode::accumulate, &queue, {detail::as_summed_field<F>(fields)...});
  }
  template <class... F>
  void begin_accumulate(F&&... fields) {
    start(Mode::accumulate, nullptr, {detail::as_summed_field<F>(fields)...});
  }

  /// Shared nodes: each `receive` entry becomes the sum of itself and the `send` entries that it is
  /// paired with, as they all were before. Terms are added in order of rank and then of index, so
  /// sharers that all list each other get the same bits.
  template <class... F>
  void begin_sum(RunQueue& queue, F&&... fields) {
    start(Mode::sum_shared, &queue, {detail::as_summed_field<F>(fields)...});
  }
  template <class... F>
  void begin_sum(F&&... fields) {
    start(Mode::sum_shared, nullptr, {detail::as_summed_field<F>(fields)...});
  }

  /// Advances the exchange without waiting, for use during a long computation. Returns whether
  /// `end`, which must still be called, has no neighbour left to wait for.
  bool test();
  /// Completes the exchange. It waits only for the rank's neighbours, which must have begun it too
  /// and be in some Weft call that waits or tests.
  void end(CallSite site = CallSite::here());

 private:
  friend class Grid;
  using Mode = detail::ExchangeMode;
  void start(Mode mode, RunQueue* queue, std::initializer_list<detail::Field> fields);

  std::unique_ptr<detail::halo::Plan> plan_;
};

}  // namespace weft
