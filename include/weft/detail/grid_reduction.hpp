#pragma once

// A reduction in one kernel. Each part leaves a partial result and counts itself in; the one that
// arrives last folds the partials in a fixed order, so the result does not depend on timing.

#include <cstdint>
#include <new>
#include <type_traits>

#include <weft/atomic.hpp>
#include <weft/detail/alignment.hpp>
#include <weft/detail/atomic_total.hpp>
#include <weft/detail/compiler.hpp>
#include <weft/detail/launch.hpp>
#include <weft/group.hpp>
#include <weft/operators.hpp>

namespace weft::detail {

template <class T, class Op, class Term>
WEFT_FUNCTION void accumulate(T& total, const Op& op, const Term& term) {
  constexpr bool adds_in_place = std::is_class_v<T> && !Complex<T> && std::is_same_v<Op, Sum>;
  if constexpr (adds_in_place && requires { total += term; }) {
    total += term;  // A double touches three digits of an `ExactSum`, not all of them.
  } else if constexpr (std::is_same_v<T, Term>) {
    total = op(total, term);
  } else {
    total = op(total, static_cast<T>(term));
  }
}

/// Publishes the caller's writes, and tells whether its `arriving` parts are the last of `parts`.
/// The last caller sees the writes of all, and zeroes the counter for the next kernel.
WEFT_FUNCTION inline bool arrives_last(unsigned& arrivals, std::int64_t parts,
                                       unsigned arriving = 1) {
#if defined(WEFT_GPU_PASS)
  __threadfence();
  const unsigned before = atomicAdd(&arrivals, arriving);
  __threadfence();
#elif defined(__SYCL_DEVICE_ONLY__)
  sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::device);
  const unsigned before = atomic_add(arrivals, arriving);
  sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::device);
#else
  const unsigned before = __atomic_fetch_add(&arrivals, arriving, __ATOMIC_ACQ_REL);
#endif
  if (before + arriving != parts) return false;
  arrivals = 0;
  return true;
}

/// Combines the terms [begin, end).
template <class T, class Op, class Terms>
T fold_range(const Op& op, const Terms& terms, std::int64_t begin, std::int64_t end) {
  T total = op.template identity<T>();
  terms.for_each(begin, end, [&](const auto& term) { accumulate(total, op, term); });
  return total;
}

/// The total stays a key until the end, which makes it a minimum of integers that vectorises.
template <FloatOrDouble T, Extreme extreme, class Terms>
T fold_range(const Extremum<extreme>&, const Terms& terms, std::int64_t begin, std::int64_t end) {
  using Keys = OrderKeys<extreme, T>;
  auto best = Keys::last_number;
  terms.for_each(begin, end, [&](const auto& term) {
    const auto key = Keys::encode(static_cast<T>(term));
    best = key < best ? key : best;
  });
  T total{};
  Keys::decode(best, total);
  return total;
}

template <class T, class Op, class Terms>
struct ReductionPlan {
  Terms terms;
  Op op;
  std::int64_t parts;
  ReductionScratch scratch;
  T* result;
  bool atomic;

  [[nodiscard]] WEFT_FUNCTION T identity() const { return op.template identity<T>(); }
  [[nodiscard]] WEFT_FUNCTION T* partials() const { return static_cast<T*>(scratch.partials); }
};

/// On a CPU, a part is a run of consecutive terms.
template <class T, class Op, class Terms>
struct CpuReduction : ReductionPlan<T, Op, Terms> {
  void operator()(std::int64_t first_part, std::int64_t last_part) const {
    const std::int64_t count = this->terms.count;
    const std::int64_t share = divide_up(count, this->parts);
    for (std::int64_t part = first_part; part < last_part; ++part) {
      const std::int64_t end = (part + 1) * share < count ? (part + 1) * share : count;
      T* const total = this->parts > 1 ? this->partials() + part : this->result;
      *total = fold_range<T>(this->op, this->terms, part * share, end);
    }
    const auto arriving = static_cast<unsigned>(last_part - first_part);
    if (this->parts == 1 || !arrives_last(this->scratch.header->arrivals, this->parts, arriving))
      return;
    T total = this->partials()[0];
    for (std::int64_t i = 1; i < this->parts; ++i) accumulate(total, this->op, this->partials()[i]);
    *this->result = total;
  }
};

/// On a device, a part is a work-group whose size is a power of two, and items stride over the
/// terms so that neighbours read neighbours. Local memory holds a flag, then a slot for each item.
template <class T, class Op, class Terms>
struct GridReduction : ReductionPlan<T, Op, Terms> {
  static constexpr std::int64_t flag_bytes = base_alignment;
  /// A large total would spill from the registers, so it is added up in its slot.
  static constexpr bool is_large = sizeof(T) > 128;
  /// An odd number of words then puts neighbouring slots in different banks.
  static constexpr std::int64_t slot_bytes =
      is_large && alignof(T) <= 8 ? (sizeof(T) / alignof(T) | 1) * alignof(T) : sizeof(T);

  static constexpr std::int64_t local_bytes(int group_size) {
    return flag_bytes + padding_for(alignof(T)) + group_size * slot_bytes;
  }

  WEFT_FUNCTION void operator()(const Group& group) const {
    int* const is_last = group.local<int>();
    for (const int item : group.items()) {
      fill_slot(slot(group, item), [&](T& total) { add_terms(total, group, item); });
    }
    fold_slots(group);

    for (const int item : group.items()) {
      if (item == 0) *is_last = publish(group.index(), slot(group, 0)) ? 1 : 0;
    }
    group.barrier();
    if (*is_last == 0) return;

    for (const int item : group.items()) {
      fill_slot(slot(group, item), [&](T& total) {
        for (std::int64_t i = item; i < this->parts; i += group.size()) {
          accumulate(total, this->op, this->partials()[i]);
        }
      });
    }
    fold_slots(group);
    for (const int item : group.items()) {
      if (item == 0) *this->result = slot(group, 0);
    }
  }

 private:
  WEFT_FUNCTION static T& slot(const Group& group, int item) {
    char* const first = static_cast<char*>(align_up(group.local<char>(flag_bytes), alignof(T)));
    return *reinterpret_cast<T*>(first + item * slot_bytes);
  }

  /// Leaves in the slot what `add` makes of the identity.
  template <class Add>
  WEFT_FUNCTION void fill_slot(T& slot, const Add& add) const {
    if constexpr (is_large) {
      add(*new (&slot) T(this->identity()));
    } else {
      T total = this->identity();
      add(total);
      slot = total;
    }
  }

  WEFT_FUNCTION void add_terms(T& total, const Group& group, int item) const {
    const Terms& terms = this->terms;
    const std::int64_t stride = this->parts * group.size();
    std::int64_t i = group.index() * group.size() + item;
    if (i >= terms.count) return;
    auto position = terms.position_of(i);
    const auto step = terms.position_of(stride);
    // Four loads in flight for each item are what it takes to fill a GPU's memory bus.
    if constexpr (sizeof(typename Terms::Term) <= 32) {
      for (; i + 3 * stride < terms.count; i += 4 * stride) {
        const auto first = terms.take(position, step);
        const auto second = terms.take(position, step);
        const auto third = terms.take(position, step);
        const auto fourth = terms.take(position, step);
        accumulate(total, this->op, first);
        accumulate(total, this->op, second);
        accumulate(total, this->op, third);
        accumulate(total, this->op, fourth);
      }
    }
    WEFT_NO_UNROLL
    for (; i < terms.count; i += stride) accumulate(total, this->op, terms.take(position, step));
  }

  /// Leaves the group's total in the first slot.
  WEFT_FUNCTION void fold_slots(const Group& group) const {
    for (int half = group.size() / 2; half > 0; half /= 2) {
      group.barrier();
      for (const int item : group.items()) {
        if (item < half) accumulate(slot(group, item), this->op, slot(group, item + half));
      }
    }
  }

  /// Hands in a group's total. Tells whether this group must now fold the partials.
  [[nodiscard]] WEFT_FUNCTION bool publish(std::int64_t part, const T& total) const {
    if (this->parts == 1) {
      *this->result = total;
      return false;
    }
    ReductionScratch::Header& header = *this->scratch.header;
    if constexpr (sizeof(T) <= sizeof(TotalWord)) {
      if (this->atomic) {
        AtomicTotal<T, Op>::add(header.accumulator, this->op, total);
        if (arrives_last(header.arrivals, this->parts)) {
          *this->result = AtomicTotal<T, Op>::take(header.accumulator, this->op);
        }
        return false;
      }
    }
    this->partials()[part] = total;
    return arrives_last(header.arrivals, this->parts);
  }
};

}  // namespace weft::detail
