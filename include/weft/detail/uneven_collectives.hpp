#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/detail/collectives.hpp>

namespace weft {

/// Blocks packed in rank order, with the number of elements from each rank.
template <class T>
struct Gathered {
  std::vector<T> data;
  std::vector<std::int64_t> counts;
};

namespace detail {

/// The collectives whose blocks differ in size. Without offsets, blocks are packed in rank order.
class WEFT_API UnevenCollectives : public Collectives {
 public:
  /// `output`, `counts` and `offsets` are used only at the root.
  template <Input In, OutputFor<In> Out>
  void gatherv(In&& input, Out&& output, Counts counts, int root,
               CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::gatherv, input, output, root, {}, {counts}), site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request igatherv(In&& input, Out&& output, Counts counts, int root,
                   CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::gatherv, input, output, root, {}, {counts}), site);
  }

  template <Input In, OutputFor<In> Out>
  void gatherv(In&& input, Out&& output, Counts counts, Counts offsets, int root,
               CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::gatherv, input, output, root, {}, {counts, offsets, true}),
            site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request igatherv(In&& input, Out&& output, Counts counts, Counts offsets, int root,
                   CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::gatherv, input, output, root, {}, {counts, offsets, true}),
                 site);
  }

  /// `input`, `counts` and `offsets` are used only at the root. `output` is exactly the rank's
  /// count.
  template <Input In, OutputFor<In> Out>
  void scatterv(In&& input, Counts counts, Out&& output, int root,
                CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::scatterv, input, output, root, {counts}), site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request iscatterv(In&& input, Counts counts, Out&& output, int root,
                    CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::scatterv, input, output, root, {counts}), site);
  }

  template <Input In, OutputFor<In> Out>
  void scatterv(In&& input, Counts counts, Counts offsets, Out&& output, int root,
                CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::scatterv, input, output, root, {counts, offsets, true}), site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request iscatterv(In&& input, Counts counts, Counts offsets, Out&& output, int root,
                    CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::scatterv, input, output, root, {counts, offsets, true}),
                 site);
  }

  template <Input In, OutputFor<In> Out>
  void allgatherv(In&& input, Out&& output, Counts counts, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::allgatherv, input, output, 0, {}, {counts}), site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request iallgatherv(In&& input, Out&& output, Counts counts,
                      CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::allgatherv, input, output, 0, {}, {counts}), site);
  }

  template <Input In, OutputFor<In> Out>
  void allgatherv(In&& input, Out&& output, Counts counts, Counts offsets,
                  CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::allgatherv, input, output, 0, {}, {counts, offsets, true}),
            site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request iallgatherv(In&& input, Out&& output, Counts counts, Counts offsets,
                      CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::allgatherv, input, output, 0, {}, {counts, offsets, true}),
                 site);
  }

  template <Input In, OutputFor<In> Out>
  void alltoallv(In&& input, Counts input_counts, Out&& output, Counts output_counts,
                 CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::alltoallv, input, output, 0, {input_counts}, {output_counts}),
            site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request ialltoallv(In&& input, Counts input_counts, Out&& output, Counts output_counts,
                     CallSite site = CallSite::here()) const {
    return start(
        moving(CollectiveKind::alltoallv, input, output, 0, {input_counts}, {output_counts}), site);
  }

  template <Input In, OutputFor<In> Out>
  void alltoallv(In&& input, Counts input_counts, Counts input_offsets, Out&& output,
                 Counts output_counts, Counts output_offsets,
                 CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::alltoallv, input, output, 0, {input_counts, input_offsets, true},
                   {output_counts, output_offsets, true}),
            site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request ialltoallv(In&& input, Counts input_counts, Counts input_offsets, Out&& output,
                     Counts output_counts, Counts output_offsets,
                     CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::alltoallv, input, output, 0,
                        {input_counts, input_offsets, true}, {output_counts, output_offsets, true}),
                 site);
  }

  // These forms exchange the counts first, and return their result in host memory.

  /// The result is empty except at the root.
  template <Input In>
  [[nodiscard]] Gathered<BufferElement<In>> gatherv(In&& input, int root,
                                                    CallSite site = CallSite::here()) const {
    std::vector<std::int64_t> counts(rank() == root ? size() : 0);
    gather(count_of(input), counts, root, site);
    auto result = with_room<BufferElement<In>>(std::move(counts));
    gatherv(input, result.data, result.counts, root, site);
    return result;
  }
  template <Input In>
  [[nodiscard]] std::vector<BufferElement<In>> scatterv(In&& input, Counts counts, int root,
                                                        CallSite site = CallSite::here()) const {
    const std::int64_t count = scatter_counts(erase(input), counts, root, site);
    std::vector<BufferElement<In>> result(static_cast<std::size_t>(count));
    scatterv(input, counts, result, root, site);
    return result;
  }
  template <Input In>
  [[nodiscard]] Gathered<BufferElement<In>> allgatherv(In&& input,
                                                       CallSite site = CallSite::here()) const {
    std::vector<std::int64_t> counts(size());
    allgather(count_of(input), counts, site);
    auto result = with_room<BufferElement<In>>(std::move(counts));
    allgatherv(input, result.data, result.counts, site);
    return result;
  }
  template <Input In>
  [[nodiscard]] Gathered<BufferElement<In>> alltoallv(In&& input, Counts input_counts,
                                                      CallSite site = CallSite::here()) const {
    auto result = with_room<BufferElement<In>>(exchange_counts(erase(input), input_counts, site));
    alltoallv(input, input_counts, result.data, result.counts, site);
    return result;
  }

 private:
  // These check the counts against the input before they send anything.
  [[nodiscard]] std::int64_t scatter_counts(const Buffer& input, Counts counts, int root,
                                            CallSite site) const;
  [[nodiscard]] std::vector<std::int64_t> exchange_counts(const Buffer& input, Counts counts,
                                                          CallSite site) const;

  template <class In>
  static std::int64_t count_of(In& input) {
    return erase(input).bytes / static_cast<std::int64_t>(sizeof(BufferElement<In>));
  }
  template <class T>
  static Gathered<T> with_room(std::vector<std::int64_t> counts) {
    std::int64_t total = 0;
    for (const std::int64_t count : counts) total += count;
    return {std::vector<T>(static_cast<std::size_t>(total)), std::move(counts)};
  }
};

}  // namespace detail
}  // namespace weft
