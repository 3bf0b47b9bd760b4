#pragma once

#include <array>
#include <cstddef>
#include <vector>

// Types with the members that other libraries' views show.
namespace weft::test::mock {

template <bool exhaustive, bool strided>
struct Mapping {
  static constexpr bool is_always_unique() { return true; }
  static constexpr bool is_always_exhaustive() { return exhaustive; }
  static constexpr bool is_always_strided() { return strided; }
};
using LayoutRight = Mapping<true, true>;
using LayoutStride = Mapping<false, true>;
using LayoutPaddedTiles = Mapping<false, false>;

struct Strided {
  double* first;
  std::array<std::size_t, 2> extents;
  std::array<std::size_t, 2> steps;

  [[nodiscard]] std::size_t size() const { return extents[0] * extents[1]; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return extents.at(axis); }
  [[nodiscard]] std::size_t stride(std::size_t axis) const { return steps.at(axis); }
};

template <class Layout, class Reference = double&>
struct Mdspan : Strided {
  using element_type = double;
  using reference = Reference;
  using data_handle_type = double*;
  using mapping_type = Layout;

  static constexpr std::size_t rank() { return 2; }
  [[nodiscard]] const data_handle_type& data_handle() const { return first; }
  [[nodiscard]] Layout mapping() const { return {}; }
};

/// As in Kokkos 3, where the rank is a constant.
struct KokkosView : Strided {
  enum { rank = 2 };
  [[nodiscard]] double* data() const { return first; }
};

/// It shows its step only through an iterator from before C++20.
template <class Reference = double&>
struct Stepping {
  struct Iterator {
    double* first;
    int step;
    int index = 0;
    Reference operator*() const { return first[index * step]; }
    void operator++() { ++index; }
  };

  double* first;
  std::size_t count;
  int step;

  [[nodiscard]] double* data() const { return first; }
  [[nodiscard]] std::size_t size() const { return count; }
  [[nodiscard]] Iterator begin() const { return {first, step}; }
};

/// A vector with an increment, as BLAS takes them.
struct BlasVector {
  double* first;
  std::size_t count;
  int step;

  [[nodiscard]] double* data() const { return first; }
  [[nodiscard]] std::size_t size() const { return count; }
  [[nodiscard]] int stride() const { return step; }
};

/// Its strides may be in bytes or in elements.
struct NumpyArray {
  [[nodiscard]] double* data() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::vector<long> strides() const;
};

}  // namespace weft::test::mock
