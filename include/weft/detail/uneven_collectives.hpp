#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/detail/collectives.hpp>
#include <weft/detail/integers.hpp>

namespace weft {

/// Blocks packed in rank order, with the number of elements from each rank.
template <class T>
struct Gathered {
  std::vector<T> data;
  std::vector<std::int64_t> counts;
};

namespace detail {

/// The collectives whose blocks differ in size. Without offsets, blocks are packed in rank order.
/// Counts and offsets are ranges of any integer type.
class WEFT_API UnevenCollectives : public Collectives {
 public:
  /// `output`, `counts` and `offsets` are used only at the root.
  template <class In, class Out>
  void gatherv(In&& input, Out&& output, const Integers& counts, int root,
               CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::gatherv, as_input<In>(input), as_output<Out, In>(output), root,
                   {}, {counts.span()}),
            site);
  }
  template <class In, class Out>
  Request igatherv(In&& input, Out&& output, const Integers& counts, int root,
                   CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::gatherv, as_lasting_input<In>(input),
                        as_output<Out, In>(output), root, {}, {counts.span()}),
                 site);
  }

  template <class In, class Out>
  void gatherv(In&& input, Out&& output, const Integers& counts, const Integers& offsets, int root,
               CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::gatherv, as_input<In>(input), as_output<Out, In>(output), root,
                   {}, {counts.span(), offsets.span(), true}),
            site);
  }
  template <class In, class Out>
  Request igatherv(In&& input, Out&& output, const Integers& counts, const Integers& offsets,
                   int root, CallSite site = CallSite::here()) const {
    return start(
        moving(CollectiveKind::gatherv, as_lasting_input<In>(input), as_output<Out, In>(output),
               root, {}, {counts.span(), offsets.span(), true}),
        site);
  }

  /// `input`, `counts` and `offsets` are used only at the root. `output` is exactly the rank's
  /// count.
  template <class In, class Out>
  void scatterv(In&& input, const Integers& counts, Out&& output, int root,
                CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::scatterv, as_input<In>(input), as_output<Out, In>(output), root,
                   {counts.span()}),
            site);
  }
  template <class In, class Out>
  Request iscatterv(In&& input, const Integers& counts, Out&& output, int root,
                    CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::scatterv, as_lasting_input<In>(input),
                        as_output<Out, In>(output), root, {counts.span()}),
                 site);
  }

  template <class In, class Out>
  void scatterv(In&& input, const Integers& counts, const Integers& offsets, Out&& output, int root,
                CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::scatterv, as_input<In>(input), as_output<Out, In>(output), root,
                   {counts.span(), offsets.span(), true}),
            site);
  }
  template <class In, class Out>
  Request iscatterv(In&& input, const Integers& counts, const Integers& offsets, Out&& output,
                    int root, CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::scatterv, as_lasting_input<In>(input),
                        as_output<Out, In>(output), root, {counts.span(), offsets.span(), true}),
                 site);
  }

  template <class In, class Out>
  void allgatherv(In&& input, Out&& output, const Integers& counts,
                  CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::allgatherv, as_input<In>(input), as_output<Out, In>(output), 0,
                   {}, {counts.span()}),
            site);
  }
  template <class In, class Out>
  Request iallgatherv(In&& input, Out&& output, const Integers& counts,
                      CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::allgatherv, as_lasting_input<In>(input),
                        as_output<Out, In>(output), 0, {}, {counts.span()}),
                 site);
  }

  template <class In, class Out>
  void allgatherv(In&& input, Out&& output, const Integers& counts, const Integers& offsets,
                  CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::allgatherv, as_input<In>(input), as_output<Out, In>(output), 0,
                   {}, {counts.span(), offsets.span(), true}),
            site);
  }
  template <class In, class Out>
  Request iallgatherv(In&& input, Out&& output, const Integers& counts, const Integers& offsets,
                      CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::allgatherv, as_lasting_input<In>(input),
                        as_output<Out, In>(output), 0, {}, {counts.span(), offsets.span(), true}),
                 site);
  }

  template <class In, class Out>
  void alltoallv(In&& input, const Integers& input_counts, Out&& output,
                 const Integers& output_counts, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::alltoallv, as_input<In>(input), as_output<Out, In>(output), 0,
                   {input_counts.span()}, {output_counts.span()}),
            site);
  }
  template <class In, class Out>
  Request ialltoallv(In&& input, const Integers& input_counts, Out&& output,
                     const Integers& output_counts, CallSite site = CallSite::here()) const {
    return start(
        moving(CollectiveKind::alltoallv, as_lasting_input<In>(input), as_output<Out, In>(output),
               0, {input_counts.span()}, {output_counts.span()}),
        site);
  }

  template <class In, class Out>
  void alltoallv(In&& input, const Integers& input_counts, const Integers& input_offsets,
                 Out&& output, const Integers& output_counts, const Integers& output_offsets,
                 CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::alltoallv, as_input<In>(input), as_output<Out, In>(output), 0,
                   {input_counts.span(), input_offsets.span(), true},
                   {output_counts.span(), output_offsets.span(), true}),
            site);
  }
  template <class In, class Out>
  Request ialltoallv(In&& input, const Integers& input_counts, const Integers& input_offsets,
                     Out&& output, const Integers& output_counts, const Integers& output_offsets,
                     CallSite site = CallSite::here()) const {
    return start(
        moving(CollectiveKind::alltoallv, as_lasting_input<In>(input), as_output<Out, In>(output),
               0, {input_counts.span(), input_offsets.span(), true},
               {output_counts.span(), output_offsets.span(), true}),
        site);
  }

  // These forms exchange the counts first, and return their result in host memory.

  /// The result is empty except at the root.
  template <class In>
  [[nodiscard]] Gathered<BufferElement<In>> gatherv(In&& input, int root,
                                                    CallSite site = CallSite::here()) const {
    std::vector<std::int64_t> counts(rank() == root ? size() : 0);
    gather(count_of(as_input<In&>(input)), counts, root, site);
    auto result = with_room<BufferElement<In>>(std::move(counts));
    gatherv(input, result.data, result.counts, root, site);
    return result;
  }
  template <class In>
  [[nodiscard]] std::vector<BufferElement<In>> scatterv(In&& input, const Integers& counts,
                                                        int root,
                                                        CallSite site = CallSite::here()) const {
    const std::int64_t count = scatter_counts(as_input<In&>(input), counts.span(), root, site);
    std::vector<BufferElement<In>> result(static_cast<std::size_t>(count));
    scatterv(input, counts, result, root, site);
    return result;
  }
  template <class In>
  [[nodiscard]] Gathered<BufferElement<In>> allgatherv(In&& input,
                                                       CallSite site = CallSite::here()) const {
    std::vector<std::int64_t> counts(size());
    allgather(count_of(as_input<In&>(input)), counts, site);
    auto result = with_room<BufferElement<In>>(std::move(counts));
    allgatherv(input, result.data, result.counts, site);
    return result;
  }
  template <class In>
  [[nodiscard]] Gathered<BufferElement<In>> alltoallv(In&& input, const Integers& input_counts,
                                                      CallSite site = CallSite::here()) const {
    auto result = with_room<BufferElement<In>>(
        exchange_counts(as_input<In&>(input), input_counts.span(), site));
    alltoallv(input, input_counts, result.data, result.counts, site);
    return result;
  }

 private:
  // These check the counts against the input before they send anything.
  [[nodiscard]] std::int64_t scatter_counts(const Buffer& input, Counts counts, int root,
                                            CallSite site) const;
  [[nodiscard]] std::vector<std::int64_t> exchange_counts(const Buffer& input, Counts counts,
                                                          CallSite site) const;

  static std::int64_t count_of(const Buffer& input) { return input.bytes / input.element_bytes; }
  template <class T>
  static Gathered<T> with_room(std::vector<std::int64_t> counts) {
    std::int64_t total = 0;
    for (const std::int64_t count : counts) total += count;
    return {std::vector<T>(static_cast<std::size_t>(total)), std::move(counts)};
  }
};

}  // namespace detail
}  // namespace weft
