#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <weft/detail/collective_call.hpp>
#include <weft/detail/point_to_point.hpp>

namespace weft::detail {

/// The even collectives of `Comm` and `Comm::on(queue)`. Every rank calls them in the same order.
/// Reductions combine operands in rank order, and their `input` may be their `output`.
class WEFT_API Collectives : public PointToPoint {
 public:
  void barrier(CallSite site = CallSite::here()) const;
  Request ibarrier(CallSite site = CallSite::here()) const { return start({}, site); }

  template <class Out>
  void broadcast(Out&& data, int root, CallSite site = CallSite::here()) const {
    perform(broadcasting(as_output<Out>(data), root), site);
  }
  template <class Out>
  Request ibroadcast(Out&& data, int root, CallSite site = CallSite::here()) const {
    return start(broadcasting(as_output<Out>(data), root), site);
  }

  /// Returns the root's `data`, whatever its size, in host memory. The others' is not read.
  template <class In>
  [[nodiscard]] std::vector<BufferElement<In>> broadcast_vector(
      In&& data, int root, CallSite site = CallSite::here()) const {
    return broadcast_any_size<std::vector<BufferElement<In>>>(as_input<In>(data), root, site);
  }
  [[nodiscard]] std::string broadcast_string(std::string_view text, int root,
                                             CallSite site = CallSite::here()) const {
    return broadcast_any_size<std::string>(erase(text, true), root, site);
  }

  template <class T, class Op>
  [[nodiscard]] T allreduce(T value, const Op& op, CallSite site = CallSite::here()) const {
    return reduce_value(CollectiveKind::allreduce, value, op, site);
  }
  template <class In, class Out, class Op>
    requires(!std::is_same_v<Op, CallSite>)
  void allreduce(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    perform(reducing<In>(CollectiveKind::allreduce, as_input<In>(input), as_output<Out, In>(output),
                         op),
            site);
  }
  template <class In, class Out, class Op>
  Request iallreduce(In&& input, Out&& output, const Op& op,
                     CallSite site = CallSite::here()) const {
    return start_reducing(reducing<In>(CollectiveKind::allreduce, as_lasting_input<In>(input),
                                       as_output<Out, In>(output), op),
                          op, site);
  }

  /// `output` is used only at the root.
  template <class In, class Out, class Op>
  void reduce(In&& input, Out&& output, const Op& op, int root,
              CallSite site = CallSite::here()) const {
    perform(reducing<In>(CollectiveKind::reduce, as_input<In>(input), as_output<Out, In>(output),
                         op, root),
            site);
  }
  template <class In, class Out, class Op>
  Request ireduce(In&& input, Out&& output, const Op& op, int root,
                  CallSite site = CallSite::here()) const {
    return start_reducing(reducing<In>(CollectiveKind::reduce, as_lasting_input<In>(input),
                                       as_output<Out, In>(output), op, root),
                          op, site);
  }

  /// `input` holds one block the size of `output` for each rank. `output` may be the start of
  /// `input`, or the rank's own block of it.
  template <class In, class Out, class Op>
  void reduce_scatter(In&& input, Out&& output, const Op& op,
                      CallSite site = CallSite::here()) const {
    perform(reducing<In>(CollectiveKind::reduce_scatter, as_input<In>(input),
                         as_output<Out, In>(output), op),
            site);
  }
  template <class In, class Out, class Op>
  Request ireduce_scatter(In&& input, Out&& output, const Op& op,
                          CallSite site = CallSite::here()) const {
    return start_reducing(reducing<In>(CollectiveKind::reduce_scatter, as_lasting_input<In>(input),
                                       as_output<Out, In>(output), op),
                          op, site);
  }

  /// Rank r gets the reduction over ranks 0 to r.
  template <class T, class Op>
  [[nodiscard]] T scan(T value, const Op& op, CallSite site = CallSite::here()) const {
    return reduce_value(CollectiveKind::scan, value, op, site);
  }
  template <class In, class Out, class Op>
    requires(!std::is_same_v<Op, CallSite>)
  void scan(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    perform(reducing<In>(CollectiveKind::scan, as_input<In>(input), as_output<Out, In>(output), op),
            site);
  }
  template <class In, class Out, class Op>
  Request iscan(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    return start_reducing(reducing<In>(CollectiveKind::scan, as_lasting_input<In>(input),
                                       as_output<Out, In>(output), op),
                          op, site);
  }

  /// Rank r gets the reduction over ranks 0 to r - 1, so rank 0 gets the identity.
  template <class T, class Op>
  [[nodiscard]] T exscan(T value, const Op& op, CallSite site = CallSite::here()) const {
    return reduce_value(CollectiveKind::exscan, value, op, site);
  }
  template <class In, class Out, class Op>
    requires(!std::is_same_v<Op, CallSite>)
  void exscan(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    perform(
        reducing<In>(CollectiveKind::exscan, as_input<In>(input), as_output<Out, In>(output), op),
        site);
  }
  template <class In, class Out, class Op>
  Request iexscan(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    return start_reducing(reducing<In>(CollectiveKind::exscan, as_lasting_input<In>(input),
                                       as_output<Out, In>(output), op),
                          op, site);
  }

  /// `output` is used only at the root, where `input` may be its own block of it.
  template <class In, class Out>
  void gather(In&& input, Out&& output, int root, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::gather, as_input<In>(input), as_output<Out, In>(output), root),
            site);
  }
  template <class In, class Out>
  Request igather(In&& input, Out&& output, int root, CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::gather, as_lasting_input<In>(input),
                        as_output<Out, In>(output), root),
                 site);
  }

  /// `input` is used only at the root, where `output` may be its own block of it.
  template <class In, class Out>
  void scatter(In&& input, Out&& output, int root, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::scatter, as_input<In>(input), as_output<Out, In>(output), root),
            site);
  }
  template <class In, class Out>
  Request iscatter(In&& input, Out&& output, int root, CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::scatter, as_lasting_input<In>(input),
                        as_output<Out, In>(output), root),
                 site);
  }

  /// `input` may be the rank's own block of `output`.
  template <class In, class Out>
  void allgather(In&& input, Out&& output, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::allgather, as_input<In>(input), as_output<Out, In>(output)),
            site);
  }
  template <class In, class Out>
  Request iallgather(In&& input, Out&& output, CallSite site = CallSite::here()) const {
    return start(
        moving(CollectiveKind::allgather, as_lasting_input<In>(input), as_output<Out, In>(output)),
        site);
  }

  template <class In, class Out>
  void alltoall(In&& input, Out&& output, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::alltoall, as_input<In>(input), as_output<Out, In>(output)),
            site);
  }
  template <class In, class Out>
  Request ialltoall(In&& input, Out&& output, CallSite site = CallSite::here()) const {
    return start(
        moving(CollectiveKind::alltoall, as_lasting_input<In>(input), as_output<Out, In>(output)),
        site);
  }

 protected:
  /// For most types of buffer, the compiler makes this choice.
  void perform(const CollectiveCall& call, CallSite site) const {
    if (has_layouts(call)) {
      perform_strided(call, site);
    } else {
      perform_contiguous(call, site);
    }
  }
  /// `callable` keeps the state of the call's reduction alive.
  Request start(const CollectiveCall& call, CallSite site,
                std::shared_ptr<const void> callable = {}) const;

  // These results refer to the buffers' layouts and to the divisions, so they are used within the
  // calling expression.
  static CollectiveCall moving(CollectiveKind kind, const Buffer& input, const Buffer& output,
                               int root, const Division& of_input, const Division& of_output = {}) {
    return {kind, root, input, output, {}, &of_input, &of_output};
  }
  static CollectiveCall moving(CollectiveKind kind, const Buffer& input, const Buffer& output,
                               int root = 0) {
    return {kind, root, input, output};
  }

 private:
  void perform_contiguous(const CollectiveCall& call, CallSite site) const;
  void perform_strided(const CollectiveCall& call, CallSite site) const;

  static CollectiveCall broadcasting(const Buffer& data, int root) {
    return moving(CollectiveKind::broadcast, data, data, root);
  }

  template <class In, class Op>
  static CollectiveCall reducing(CollectiveKind kind, const Buffer& input, const Buffer& output,
                                 const Op& op, int root = 0) {
    if constexpr (Input<In>) {
      return {kind, root, input, output, make_reduction<BufferElement<In>>(op)};
    } else {
      return {};
    }
  }

  template <class T, class Op>
  [[nodiscard]] T reduce_value(CollectiveKind kind, T value, const Op& op, CallSite site) const {
    T result = value;
    perform(reducing<T&>(kind, as_value(value), as_value(result), op), site);
    return result;
  }

  template <class Container>
  [[nodiscard]] Container broadcast_any_size(const Buffer& data, int root, CallSite site) const {
    std::int64_t count = data.bytes / data.element_bytes;
    broadcast(count, root, site);
    Container result(static_cast<std::size_t>(count), typename Container::value_type{});
    const Buffer room = elements_at(result.data(), count, true);
    if (rank() == root) copy_to_host(room, data, site);
    perform(broadcasting(room, root), site);
    return result;
  }
  void copy_to_host(const Buffer& to, const Buffer& from, CallSite site) const;

  template <class Op>
  Request start_reducing(CollectiveCall call, const Op& op, CallSite site) const {
    // A function outlives the call by itself; any other callable may be a temporary.
    if constexpr (!std::is_function_v<Op>) {
      if (call.reduction.state != nullptr) {
        auto copy = std::make_shared<const Op>(op);
        call.reduction.state = copy.get();
        return start(call, site, std::move(copy));
      }
    }
    return start(call, site);
  }
};

}  // namespace weft::detail
