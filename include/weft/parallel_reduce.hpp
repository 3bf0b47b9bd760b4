#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/detail/compiler.hpp>
#include <weft/detail/device_launch.hpp>
#include <weft/detail/grid_reduction.hpp>
#include <weft/detail/terms.hpp>
#include <weft/extents.hpp>
#include <weft/operators.hpp>
#include <weft/run_queue.hpp>
#include <weft/view.hpp>

// `parallel_reduce` combines what `body` returns for each index of a count, or of extents in two or
// three dimensions. It waits for the queue and returns the result, whose type is that of the terms
// unless it is named: `parallel_reduce<ExactSum>(...)`. Given a one-element `result`, it leaves it
// there instead, and does not wait.
//
// The operator is a built-in one, or `with_identity(callable, identity)`. It must be associative
// and commutative. For several results in one pass, reduce a struct.

namespace weft {
namespace detail {

template <class Body>
RangeTerms<Body> terms_of(std::int64_t count, const Body& body) {
  return {body, count};
}

template <class Body>
BoxTerms<2, Body> terms_of(Extents2 extents, const Body& body) {
  const BoxPoint box{1, extents.first, extents.second};
  return {body, volume("parallel_reduce", box), box};
}

template <class Body>
BoxTerms<3, Body> terms_of(Extents3 extents, const Body& body) {
  const BoxPoint box{extents.first, extents.second, extents.third};
  return {body, volume("parallel_reduce", box), box};
}

inline namespace WEFT_COMPILER {

template <class T, class Op, class Terms>
void launch_reduction(RunQueue& queue, const char* name, const Op& op, const Terms& terms,
                      View<T> result) {
  static_assert(std::is_trivially_copyable_v<T>, "a reduction needs a trivially copyable type");
  static_assert(HasIdentity<Op, T>, "pass weft::with_identity(callable, identity) as the operator");
  if (result.size() != 1) refuse_size("parallel_reduce", "result", result.size(), 1);
  constexpr auto bytes = static_cast<std::int64_t>(sizeof(T));
  Launch launch(queue, name, terms.count);
  launch.uses(terms.body);
  if (launch.target() == Target::cpu) {
    const int parts = launch.cpu_reduction_parts(terms.count);
    const auto scratch = parts > 1 ? launch.scratch(parts * bytes, alignof(T)) : ReductionScratch{};
    launch.run_on_cpu(CpuReduction<T, Op, Terms>{{terms, op, parts, scratch, result.data(), false}},
                      parts);
  } else {
    using Kernel = GridReduction<T, Op, Terms>;
    const int size = launch.group_size_for(Kernel::slot_bytes, alignof(T));
    const std::int64_t local_bytes = Kernel::local_bytes(size);
    const int parts = groups_for<Kernel>(launch, terms.count, size, local_bytes);
    const ReductionScratch scratch = launch.scratch(parts * bytes, alignof(T));
    const bool atomic = launch.policy() == ReductionPolicy::atomic;
    run_groups_on_device<false>(launch, {parts, size, local_bytes},
                                Kernel{{terms, op, parts, scratch, result.data(), atomic}});
  }
  launch.finish();
}

template <class Requested, class Op, class Terms>
auto reduce_and_wait(RunQueue& queue, const char* name, const Op& op, const Terms& terms) {
  using T = std::conditional_t<std::is_void_v<Requested>, typename Terms::Term, Requested>;
  static_assert(HasIdentity<Op, T>, "pass weft::with_identity(callable, identity) as the operator");
  T result = op.template identity<T>();
  ResultSlot slot(queue, &result, sizeof(T), alignof(T));
  launch_reduction(queue, name, op, terms, View(static_cast<T*>(slot.data()), 1));
  slot.collect();
  return result;
}

}  // namespace WEFT_COMPILER
}  // namespace detail

inline namespace WEFT_COMPILER {

template <class T = void, class Op, class Body>
[[nodiscard]] auto parallel_reduce(RunQueue& queue, const char* name, std::int64_t count,
                                   const Op& op, const Body& body) {
  return detail::reduce_and_wait<T>(queue, name, op, detail::terms_of(count, body));
}

template <class T, class Op, class Body>
void parallel_reduce(RunQueue& queue, const char* name, std::int64_t count, const Op& op,
                     const Body& body, View<T> result) {
  detail::launch_reduction(queue, name, op, detail::terms_of(count, body), result);
}

template <class T = void, class Op, class Body>
[[nodiscard]] auto parallel_reduce(RunQueue& queue, std::int64_t count, const Op& op,
                                   const Body& body) {
  return detail::reduce_and_wait<T>(queue, nullptr, op, detail::terms_of(count, body));
}

template <class T, class Op, class Body>
void parallel_reduce(RunQueue& queue, std::int64_t count, const Op& op, const Body& body,
                     View<T> result) {
  detail::launch_reduction(queue, nullptr, op, detail::terms_of(count, body), result);
}

template <class T = void, class Op, class Body>
[[nodiscard]] auto parallel_reduce(RunQueue& queue, const char* name, Extents2 extents,
                                   const Op& op, const Body& body) {
  return detail::reduce_and_wait<T>(queue, name, op, detail::terms_of(extents, body));
}

template <class T, class Op, class Body>
void parallel_reduce(RunQueue& queue, const char* name, Extents2 extents, const Op& op,
                     const Body& body, View<T> result) {
  detail::launch_reduction(queue, name, op, detail::terms_of(extents, body), result);
}

template <class T = void, class Op, class Body>
[[nodiscard]] auto parallel_reduce(RunQueue& queue, Extents2 extents, const Op& op,
                                   const Body& body) {
  return detail::reduce_and_wait<T>(queue, nullptr, op, detail::terms_of(extents, body));
}

template <class T, class Op, class Body>
void parallel_reduce(RunQueue& queue, Extents2 extents, const Op& op, const Body& body,
                     View<T> result) {
  detail::launch_reduction(queue, nullptr, op, detail::terms_of(extents, body), result);
}

template <class T = void, class Op, class Body>
[[nodiscard]] auto parallel_reduce(RunQueue& queue, const char* name, Extents3 extents,
                                   const Op& op, const Body& body) {
  return detail::reduce_and_wait<T>(queue, name, op, detail::terms_of(extents, body));
}

template <class T, class Op, class Body>
void parallel_reduce(RunQueue& queue, const char* name, Extents3 extents, const Op& op,
                     const Body& body, View<T> result) {
  detail::launch_reduction(queue, name, op, detail::terms_of(extents, body), result);
}

template <class T = void, class Op, class Body>
[[nodiscard]] auto parallel_reduce(RunQueue& queue, Extents3 extents, const Op& op,
                                   const Body& body) {
  return detail::reduce_and_wait<T>(queue, nullptr, op, detail::terms_of(extents, body));
}

template <class T, class Op, class Body>
void parallel_reduce(RunQueue& queue, Extents3 extents, const Op& op, const Body& body,
                     View<T> result) {
  detail::launch_reduction(queue, nullptr, op, detail::terms_of(extents, body), result);
}

}  // namespace WEFT_COMPILER
}  // namespace weft
