#pragma once

#include <memory>
#include <type_traits>

#include <weft/detail/collective_call.hpp>
#include <weft/detail/point_to_point.hpp>

namespace weft::detail {

/// The even collectives of `Comm` and `Comm::on(queue)`. Every rank calls them in the same order.
/// Reductions combine operands in rank order, and their `input` may be their `output`.
class WEFT_API Collectives : public PointToPoint {
 public:
  void barrier(CallSite site = CallSite::here()) const;
  Request ibarrier(CallSite site = CallSite::here()) const { return start({}, site); }

  template <Output Out>
  void broadcast(Out&& data, int root, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::broadcast, data, data, root), site);
  }
  template <Output Out>
  Request ibroadcast(Out&& data, int root, CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::broadcast, data, data, root), site);
  }

  template <Value T, class Op>
  [[nodiscard]] T allreduce(T value, const Op& op, CallSite site = CallSite::here()) const {
    return reduce_value(CollectiveKind::allreduce, value, op, site);
  }
  template <Input In, OutputFor<In> Out, class Op>
  void allreduce(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    perform(reducing(CollectiveKind::allreduce, input, output, op), site);
  }
  template <LastingInput In, OutputFor<In> Out, class Op>
  Request iallreduce(In&& input, Out&& output, const Op& op,
                     CallSite site = CallSite::here()) const {
    return start_reducing(reducing(CollectiveKind::allreduce, input, output, op), op, site);
  }

  /// `output` is used only at the root.
  template <Input In, OutputFor<In> Out, class Op>
  void reduce(In&& input, Out&& output, const Op& op, int root,
              CallSite site = CallSite::here()) const {
    perform(reducing(CollectiveKind::reduce, input, output, op, root), site);
  }
  template <LastingInput In, OutputFor<In> Out, class Op>
  Request ireduce(In&& input, Out&& output, const Op& op, int root,
                  CallSite site = CallSite::here()) const {
    return start_reducing(reducing(CollectiveKind::reduce, input, output, op, root), op, site);
  }

  /// `input` holds one block the size of `output` for each rank. `output` may be the start of
  /// `input`, or the rank's own block of it.
  template <Input In, OutputFor<In> Out, class Op>
  void reduce_scatter(In&& input, Out&& output, const Op& op,
                      CallSite site = CallSite::here()) const {
    perform(reducing(CollectiveKind::reduce_scatter, input, output, op), site);
  }
  template <LastingInput In, OutputFor<In> Out, class Op>
  Request ireduce_scatter(In&& input, Out&& output, const Op& op,
                          CallSite site = CallSite::here()) const {
    return start_reducing(reducing(CollectiveKind::reduce_scatter, input, output, op), op, site);
  }

  /// Rank r gets the reduction over ranks 0 to r.
  template <Value T, class Op>
  [[nodiscard]] T scan(T value, const Op& op, CallSite site = CallSite::here()) const {
    return reduce_value(CollectiveKind::scan, value, op, site);
  }
  template <Input In, OutputFor<In> Out, class Op>
  void scan(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    perform(reducing(CollectiveKind::scan, input, output, op), site);
  }
  template <LastingInput In, OutputFor<In> Out, class Op>
  Request iscan(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    return start_reducing(reducing(CollectiveKind::scan, input, output, op), op, site);
  }

  /// Rank r gets the reduction over ranks 0 to r - 1, so rank 0 gets the identity.
  template <Value T, class Op>
  [[nodiscard]] T exscan(T value, const Op& op, CallSite site = CallSite::here()) const {
    return reduce_value(CollectiveKind::exscan, value, op, site);
  }
  template <Input In, OutputFor<In> Out, class Op>
  void exscan(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    perform(reducing(CollectiveKind::exscan, input, output, op), site);
  }
  template <LastingInput In, OutputFor<In> Out, class Op>
  Request iexscan(In&& input, Out&& output, const Op& op, CallSite site = CallSite::here()) const {
    return start_reducing(reducing(CollectiveKind::exscan, input, output, op), op, site);
  }

  /// `output` is used only at the root, where `input` may be its own block of it.
  template <Input In, OutputFor<In> Out>
  void gather(In&& input, Out&& output, int root, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::gather, input, output, root), site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request igather(In&& input, Out&& output, int root, CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::gather, input, output, root), site);
  }

  /// `input` is used only at the root, where `output` may be its own block of it.
  template <Input In, OutputFor<In> Out>
  void scatter(In&& input, Out&& output, int root, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::scatter, input, output, root), site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request iscatter(In&& input, Out&& output, int root, CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::scatter, input, output, root), site);
  }

  /// `input` may be the rank's own block of `output`.
  template <Input In, OutputFor<In> Out>
  void allgather(In&& input, Out&& output, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::allgather, input, output), site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request iallgather(In&& input, Out&& output, CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::allgather, input, output), site);
  }

  template <Input In, OutputFor<In> Out>
  void alltoall(In&& input, Out&& output, CallSite site = CallSite::here()) const {
    perform(moving(CollectiveKind::alltoall, input, output), site);
  }
  template <LastingInput In, OutputFor<In> Out>
  Request ialltoall(In&& input, Out&& output, CallSite site = CallSite::here()) const {
    return start(moving(CollectiveKind::alltoall, input, output), site);
  }

 protected:
  void perform(const CollectiveCall& call, CallSite site) const;
  /// `callable` keeps the state of the call's reduction alive.
  Request start(const CollectiveCall& call, CallSite site,
                std::shared_ptr<const void> callable = {}) const;

  /// The result refers to the divisions, so it is used within the calling expression.
  template <class In, class Out>
  static CollectiveCall moving(CollectiveKind kind, In& input, Out& output, int root,
                               const Division& of_input, const Division& of_output = {}) {
    return {kind, root, erase(input), erase(output), {}, &of_input, &of_output};
  }
  template <class In, class Out>
  static CollectiveCall moving(CollectiveKind kind, In& input, Out& output, int root = 0) {
    return {kind, root, erase(input), erase(output)};
  }

 private:
  template <class In, class Out, class Op>
  static CollectiveCall reducing(CollectiveKind kind, In& input, Out& output, const Op& op,
                                 int root = 0) {
    return {kind, root, erase(input), erase(output), make_reduction<BufferElement<In>>(op)};
  }

  template <class T, class Op>
  [[nodiscard]] T reduce_value(CollectiveKind kind, T value, const Op& op, CallSite site) const {
    T result = value;
    perform({kind, 0, erase(value, true), erase(result, true), make_reduction<T>(op)}, site);
    return result;
  }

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
