// The kernels that the message layer uses, against the operators applied one element at a time.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime/interface/move_batch.hpp"
#include "tests/runtime/conformance/fixture.hpp"

namespace conformance {
namespace {

namespace detail = weft::detail;

template <class T>
T sample(Index number) {
  if constexpr (std::is_same_v<T, bool>) {
    return number % 2 != 0;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(number % 5 == 0 ? 0 : number);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(number % 1000) / 7;
  } else if constexpr (detail::Complex<T>) {
    using Real = typename T::value_type;
    return {sample<Real>(number), sample<Real>(number / 1000)};
  } else if constexpr (std::is_same_v<T, weft::ExactSum>) {
    return T(static_cast<double>(number) / 3);
  } else {
    return {static_cast<decltype(T::value)>(number % 2), number / 2 % 100};
  }
}

/// One operator on one type, with the type erased so that the checks are compiled once.
struct OperatorCase {
  detail::Reduction reduction;
  void (*make)(void* out, Index number);
  void (*apply)(void* total, const void* next);
  void (*identity)(void* out);
  bool (*equal)(const void* left, const void* right);
};

template <class T>
bool same_value(const void* left, const void* right) {
  if constexpr (std::is_same_v<T, weft::ExactSum>) {
    return static_cast<const T*>(left)->value() == static_cast<const T*>(right)->value();
  } else {
    return *static_cast<const T*>(left) == *static_cast<const T*>(right);
  }
}

template <class T>
void make_sample(void* out, Index number) {
  *static_cast<T*>(out) = sample<T>(number);
}

template <class T, class... Op>
void add_cases(std::vector<OperatorCase>& cases, Op... op) {
  (cases.push_back({detail::make_reduction<T>(op), make_sample<T>,
                    [](void* total, const void* next) {
                      T& value = *static_cast<T*>(total);
                      value = Op{}(value, *static_cast<const T*>(next));
                    },
                    [](void* out) { *static_cast<T*>(out) = Op::template identity<T>(); },
                    same_value<T>}),
   ...);
}

template <class T>
void add_real_cases(std::vector<OperatorCase>& cases) {
  add_cases<T>(cases, weft::sum, weft::prod, weft::min, weft::max, weft::logical_and,
               weft::logical_or);
  if constexpr (std::is_integral_v<T>)
    add_cases<T>(cases, weft::bit_and, weft::bit_or, weft::bit_xor);
  add_cases<weft::Located<T>>(cases, weft::min_loc, weft::max_loc);
}

template <class... T>
std::vector<OperatorCase> all_cases() {
  std::vector<OperatorCase> cases;
  (add_real_cases<T>(cases), ...);
  add_cases<std::complex<float>>(cases, weft::sum, weft::prod);
  add_cases<std::complex<double>>(cases, weft::sum, weft::prod);
  add_cases<weft::ExactSum>(cases, weft::sum);
  return cases;
}

Index count_differences(const OperatorCase& test, const char* left, const char* right,
                        Index count) {
  const Index bytes = test.reduction.element_bytes;
  Index differences = 0;
  for (Index i = 0; i < count; ++i)
    differences += test.equal(left + i * bytes, right + i * bytes) ? 0 : 1;
  return differences;
}

/// Folds three buffers that lie `count` elements apart into the second and a fourth, but for their
/// last element.
void check_operator(RunQueue& queue, const OperatorCase& test, Index count) {
  CAPTURE(test.reduction.type, test.reduction.op, count);
  const Index bytes = test.reduction.element_bytes;
  const Index span = count * bytes;
  std::vector<char> host(5 * span);
  const std::vector<Index> numbers = random_indices(5 * count, -(Index{1} << 40), Index{1} << 40);
  for (Index i = 0; i < 5 * count; ++i) test.make(&host[i * bytes], numbers[i]);

  Array<char> device(queue, host);
  char* const base = device.data();
  detail::reduce_buffers(queue, test.reduction,
                         std::array<const void*, 3>{base, base + span, base + 2 * span},
                         std::array<void*, 2>{base + span, base + 3 * span}, count - 1);
  detail::fill_identity(queue, test.reduction, base + 4 * span, count - 1);

  for (Index at = 0; at < span - bytes; at += bytes) {
    char* const total = &host[3 * span + at];
    std::memcpy(total, &host[at], bytes);
    test.apply(total, &host[span + at]);
    test.apply(total, &host[2 * span + at]);
    std::memcpy(&host[span + at], total, bytes);
    test.identity(&host[4 * span + at]);
  }
  CHECK(count_differences(test, device.to_vector().data(), host.data(), 5 * count) == 0);
}

}  // namespace

TEST_CASE_METHOD(Fixture, "every built-in operator folds every type, aligned or not") {
  for (const OperatorCase& test :
       all_cases<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                 std::uint16_t, std::uint32_t, std::uint64_t, float, double>()) {
    REQUIRE(test.reduction.op != detail::BuiltinOp::none);
    check_operator(queue, test, 64);
    check_operator(queue, test, 37);
  }
}

TEST_CASE_METHOD(Fixture, "a fold takes many buffers, from any memory and device, in order") {
  RunQueue other = make_runner(1).make_queue();
  // The second count takes more than one chunk of scratch.
  for (const auto& [buffers, count] : {std::pair{70, Index{100}}, std::pair{5, Index{530'000}}}) {
    std::vector<Array<double>> arrays;
    std::vector<const void*> inputs;
    std::vector<void*> outputs;
    std::vector<double> expected(count);
    std::vector<double> numbers(count);
    for (int k = 0; k < buffers; ++k) {
      for (Index i = 0; i < count; ++i) {
        numbers[i] = 1.0 / static_cast<double>(1 + i + 3 * k);
        expected[i] += numbers[i];
      }
      arrays.emplace_back(k == 2 ? other : queue, numbers,
                          k < 20 && k != 2 ? all_memory[k % 2 * 2] : Memory::device);
      inputs.push_back(arrays.back().data());
      outputs.push_back(arrays.back().data());
    }
    detail::reduce_buffers(queue, detail::make_reduction<double>(weft::sum), inputs, outputs,
                           count);
    queue.wait();
    for (const Array<double>& array : arrays) CHECK((array.to_vector() == expected));
  }
}

TEST_CASE_METHOD(Fixture, "one kernel gathers or scatters elements of many widths") {
  const Array<Index> indices(queue, std::vector<Index>{4, 0, 7, 2, 5});
  const std::array<Index, 6> widths{1, 3, 4, 8, 12, 24};
  std::vector<unsigned char> field(8 * widths.back());
  std::iota(field.begin(), field.end(), 1);
  const Array<unsigned char> source(queue, field);
  std::vector<Array<unsigned char>> packed;
  std::vector<Array<unsigned char>> targets;
  detail::MoveBatch batch;
  for (const Index width : widths) {
    queue.fill(targets.emplace_back(queue, 8 * width), 0);
    batch.add({packed.emplace_back(queue, 5 * width).data(), nullptr, source.data(), indices.data(),
               5, width});
  }
  batch.submit(queue, "gather");
  for (std::size_t i = 0; i < widths.size(); ++i)
    batch.add({targets[i].data(), indices.data(), packed[i].data(), nullptr, 5, widths[i]});
  batch.submit(queue, "scatter");

  for (std::size_t i = 0; i < widths.size(); ++i) {
    const Index width = widths[i];
    CAPTURE(width);
    CHECK(packed[i].to_vector()[2 * width] == field[7 * width]);
    std::vector<unsigned char> expected(field.begin(), field.begin() + 8 * width);
    for (const Index skipped : {1, 3, 6}) std::fill_n(&expected[skipped * width], width, 0);
    CHECK(targets[i].to_vector() == expected);
  }
}

TEST_CASE_METHOD(Fixture, "a batch runs more different lists than it keeps") {
  constexpr Index lists = 20;
  std::vector<Index> numbers(lists);
  std::iota(numbers.begin(), numbers.end(), 1);
  const Array<Index> source(queue, numbers);
  Array<Index> target(queue, lists);
  detail::MoveBatch batch;
  for (const Index stride : {1, 19, 7}) {
    queue.fill(target, 0);
    for (Index i = 0; i < lists; ++i) {
      const Index at = i * stride % lists;
      batch.add({target.data() + at, nullptr, source.data() + at, nullptr, 1, 8});
      batch.submit(queue, "move");
    }
    CHECK(target.to_vector() == numbers);
  }
}

/// The third element gains the first term and then the third, and the first gains the second.
template <class T>
std::vector<T> with_terms_added(RunQueue& queue, const std::vector<T>& totals,
                                const std::vector<T>& terms, bool replaces) {
  Array<T> to(queue, totals);
  const Array<T> from(queue, terms);
  const Array<Index> targets(queue, std::array<Index, 2>{2, 0});
  const Array<Index> places(queue, std::array<Index, 3>{0, 2, 1});
  const Array<Index> starts(queue, std::array<Index, 3>{0, 2, 3});
  detail::MoveBatch batch;
  batch.add({to.data(), targets.data(), from.data(), places.data(), 2,
             std::ssize(totals) / 3 * Index{sizeof(T)}, starts.data(), detail::scalar_type_of<T>(),
             replaces});
  batch.submit(queue, "sum");
  return to.to_vector();
}

TEST_CASE_METHOD(Fixture, "a move can add its terms, in order") {
  CHECK(with_terms_added<double>(queue, {1, 2, 1e30}, {-1e30, 20, 3}, false) ==
        std::vector<double>{21, 2, 3});
  CHECK(with_terms_added<std::int16_t>(queue, {1, 2, 3, 4, 5, 6}, {-10, 20, 30, 40, 7, 8}, true) ==
        std::vector<std::int16_t>{30, 40, 3, 4, -3, 28});
}

}  // namespace conformance
