// Reads back how the site's MPI was told to build a datatype, and builds the same as a layout.

#include <algorithm>
#include <complex>
#include <optional>
#include <span>

#include "mpi/compat/topology.hpp"

namespace weft::detail::compat {
namespace {

struct BasicType {
  template <class T>
  static BasicType of(MPI_Datatype handle) {
    return {handle, scalar_type_of<T>(), type_code<T>(), sizeof(T)};
  }

  MPI_Datatype handle{};
  ScalarType scalar = ScalarType::none;
  TypeCode code = TypeCode::bytes;
  std::int32_t bytes = 1;
};

/// Any other predefined type is just bytes to Weft.
BasicType basic_type(MPI_Datatype handle, std::int64_t bytes) {
  static const std::array known{
      BasicType::of<signed char>(MPI_SIGNED_CHAR),
      BasicType::of<unsigned char>(MPI_UNSIGNED_CHAR),
      BasicType::of<short>(MPI_SHORT),
      BasicType::of<unsigned short>(MPI_UNSIGNED_SHORT),
      BasicType::of<int>(MPI_INT),
      BasicType::of<unsigned>(MPI_UNSIGNED),
      BasicType::of<long>(MPI_LONG),
      BasicType::of<unsigned long>(MPI_UNSIGNED_LONG),
      BasicType::of<long long>(MPI_LONG_LONG),
      BasicType::of<unsigned long long>(MPI_UNSIGNED_LONG_LONG),
      BasicType::of<std::int8_t>(MPI_INT8_T),
      BasicType::of<std::uint8_t>(MPI_UINT8_T),
      BasicType::of<std::int16_t>(MPI_INT16_T),
      BasicType::of<std::uint16_t>(MPI_UINT16_T),
      BasicType::of<std::int32_t>(MPI_INT32_T),
      BasicType::of<std::uint32_t>(MPI_UINT32_T),
      BasicType::of<std::int64_t>(MPI_INT64_T),
      BasicType::of<std::uint64_t>(MPI_UINT64_T),
      BasicType::of<MPI_Aint>(MPI_AINT),
      BasicType::of<MPI_Offset>(MPI_OFFSET),
      BasicType::of<MPI_Count>(MPI_COUNT),
      BasicType::of<bool>(MPI_C_BOOL),
      BasicType::of<bool>(MPI_CXX_BOOL),
      BasicType::of<float>(MPI_FLOAT),
      BasicType::of<double>(MPI_DOUBLE),
      BasicType::of<long double>(MPI_LONG_DOUBLE),
      BasicType::of<std::complex<float>>(MPI_C_FLOAT_COMPLEX),
      BasicType::of<std::complex<float>>(MPI_CXX_FLOAT_COMPLEX),
      BasicType::of<std::complex<double>>(MPI_C_DOUBLE_COMPLEX),
      BasicType::of<std::complex<double>>(MPI_CXX_DOUBLE_COMPLEX),
      // The site's Fortran compiler decides the sizes of these.
      BasicType::of<int>(MPI_INTEGER),
      BasicType::of<float>(MPI_REAL),
      BasicType::of<double>(MPI_DOUBLE_PRECISION),
      BasicType::of<std::complex<float>>(MPI_COMPLEX),
      BasicType::of<std::complex<double>>(MPI_DOUBLE_COMPLEX),
#if defined(MPI_INTEGER4) && defined(MPI_INTEGER8) && defined(MPI_REAL4) && defined(MPI_REAL8)
      BasicType::of<std::int32_t>(MPI_INTEGER4),
      BasicType::of<std::int64_t>(MPI_INTEGER8),
      BasicType::of<float>(MPI_REAL4),
      BasicType::of<double>(MPI_REAL8),
#endif
  };
  const auto found = std::ranges::find(known, handle, &BasicType::handle);
  return found != known.end() && found->bytes == bytes ? *found : BasicType{};
}

/// The arguments of a type's constructor. It owns the types among them.
struct TypeRecipe {
  explicit TypeRecipe(MPI_Datatype handle) {
    const Sizes sizes = sizes_of(handle);
    combiner = sizes.combiner;
    if (is_predefined(combiner)) return;
    // Open MPI refuses a null array, even an empty one.
    integers.resize(sizes.integers + 1);
    addresses.resize(sizes.addresses + 1);
    std::vector<MPI_Datatype> parts(sizes.types + 1);
    ask_site(PMPI_Type_get_contents, handle, sizes.integers, sizes.addresses, sizes.types,
             integers.data(), addresses.data(), parts.data());
    types.assign(parts.begin(), parts.end() - 1);
  }
  TypeRecipe(const TypeRecipe&) = delete;
  TypeRecipe& operator=(const TypeRecipe&) = delete;
  ~TypeRecipe() {
    const std::scoped_lock alone(MpiLock::instance());
    for (MPI_Datatype type : types) {
      Sizes sizes;
      PMPI_Type_get_envelope(type, &sizes.integers, &sizes.addresses, &sizes.types,
                             &sizes.combiner);
      if (!is_predefined(sizes.combiner)) PMPI_Type_free(&type);
    }
  }

  struct Sizes {
    int integers = 0, addresses = 0, types = 0, combiner = MPI_COMBINER_NAMED;
  };
  static Sizes sizes_of(MPI_Datatype handle) {
    Sizes sizes;
    ask_site(PMPI_Type_get_envelope, handle, &sizes.integers, &sizes.addresses, &sizes.types,
             &sizes.combiner);
    return sizes;
  }
  static bool is_predefined(int combiner) {
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
  }

  int combiner;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Datatype> types;
};

class TypeDecoder {
 public:
  explicit TypeDecoder(LayoutStore& store) : store_(store) {}

  struct Item {
    Layout layout;
    std::int64_t extent;
  };

  Item decode(MPI_Datatype handle) {
    MPI_Count lower_bound = 0;
    MPI_Count extent = 0;
    MPI_Count size = 0;
    ask_site(PMPI_Type_get_extent_x, handle, &lower_bound, &extent);
    ask_site(PMPI_Type_size_x, handle, &size);
    if (size == 0) return {{}, extent};
    const TypeRecipe recipe(handle);
    const Layout layout =
        TypeRecipe::is_predefined(recipe.combiner) ? predefined(handle, size) : derived(recipe);
    if (layout.bytes != size) {
      throw Error(fmt::format("a datatype has {} bytes, but its constructor's arguments give {}",
                              size, layout.bytes));
    }
    return {layout, extent};
  }

  /// What all the basic elements so far have been.
  [[nodiscard]] BasicType element() const { return element_.value_or(BasicType{}); }

 private:
  Layout predefined(MPI_Datatype handle, std::int64_t size) {
    const BasicType basic = basic_type(handle, size);
    element_ = !element_ || element_->code == basic.code ? basic : BasicType{};
    // It is the only one with a gap between its members.
    if (handle != MPI_SHORT_INT) return Layout::run(size);
    store_.append(Layout::run(sizeof(short)));
    store_.append(Layout::run(sizeof(int)), alignof(int));
    return store_.finish_list();
  }

  Layout block(const Item& item, std::int64_t count) {
    return store_.repeat(item.layout, count, item.extent);
  }

  /// Block `i` has `length(i)` of `item(i)`, at `offset(i)` bytes.
  template <class Items, class Length, class Offset>
  Layout list(int blocks, Items item, Length length, Offset offset) {
    for (int i = 0; i < blocks; ++i) store_.append(block(item(i), length(i)), offset(i));
    return store_.finish_list();
  }

  Layout derived(const TypeRecipe& recipe) {
    std::vector<Item> items;
    items.reserve(recipe.types.size());
    for (MPI_Datatype type : recipe.types) items.push_back(decode(type));
    const Item& item = items.front();
    const std::span<const int> n = recipe.integers;
    const auto same_item = [&](int /*i*/) -> const Item& { return item; };
    const auto own_length = [&](int i) { return n[1 + i]; };
    const auto same_length = [&](int /*i*/) { return n[1]; };
    const auto address = [&](int i) { return recipe.addresses[i]; };

    switch (recipe.combiner) {
      case MPI_COMBINER_DUP:
      case MPI_COMBINER_RESIZED:
        return item.layout;
      case MPI_COMBINER_CONTIGUOUS:
        return block(item, n[0]);
      case MPI_COMBINER_VECTOR:
        return store_.repeat(block(item, n[1]), n[0], n[2] * item.extent);
      case MPI_COMBINER_HVECTOR:
        return store_.repeat(block(item, n[1]), n[0], address(0));
      case MPI_COMBINER_INDEXED:
        return list(n[0], same_item, own_length,
                    [&](int i) { return n[1 + n[0] + i] * item.extent; });
      case MPI_COMBINER_HINDEXED:
        return list(n[0], same_item, own_length, address);
      case MPI_COMBINER_INDEXED_BLOCK:
        return list(n[0], same_item, same_length, [&](int i) { return n[2 + i] * item.extent; });
      case MPI_COMBINER_HINDEXED_BLOCK:
        return list(n[0], same_item, same_length, address);
      case MPI_COMBINER_STRUCT:
        return list(n[0], [&](int i) -> const Item& { return items[i]; }, own_length, address);
      case MPI_COMBINER_SUBARRAY:
        return subarray(item, n[0], n.subspan(1));
      case MPI_COMBINER_DARRAY:
        return distributed_array(item, n[1], n[2], n.subspan(3));
      default:
        throw Error(fmt::format("a datatype has the unknown combiner {}", recipe.combiner));
    }
  }

  /// `n` holds the sizes, the subsizes, the starts and the order.
  Layout subarray(Item item, int dimensions, std::span<const int> n) {
    for (int step = 0; step < dimensions; ++step) {
      const int d = n[3 * dimensions] == MPI_ORDER_C ? dimensions - 1 - step : step;
      item.layout = block(item, n[dimensions + d]);
      item.layout.offset_bytes += n[2 * dimensions + d] * item.extent;
      item.extent *= n[d];
    }
    return item.layout;
  }

  /// `n` holds the sizes, the distributions, their arguments, the grid's sizes and the order. Each
  /// distribution deals blocks out in turn, and they differ only in the default length of those.
  Layout distributed_array(Item item, int rank, int dimensions, std::span<const int> n) {
    const std::span<const int> grid = n.subspan(3 * dimensions, dimensions);
    const std::vector<int> coordinates =
        CartesianGrid{{grid.begin(), grid.end()}, {}}.coordinates_of(rank);
    for (int step = 0; step < dimensions; ++step) {
      const int d = n[4 * dimensions] == MPI_ORDER_C ? dimensions - 1 - step : step;
      const std::int64_t size = n[d];
      const int distribution = n[dimensions + d];
      std::int64_t length = n[2 * dimensions + d];
      if (distribution == MPI_DISTRIBUTE_NONE || length == MPI_DISTRIBUTE_DFLT_DARG)
        length = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : divide_up(size, std::int64_t{grid[d]});

      const std::int64_t start = coordinates[d] * length;
      const std::int64_t period = grid[d] * length;
      const std::int64_t whole = start + length <= size ? (size - start - length) / period + 1 : 0;
      const std::int64_t last = start + whole * period;
      store_.append(store_.repeat(block(item, length), whole, period * item.extent),
                    start * item.extent);
      if (last < size) store_.append(block(item, size - last), last * item.extent);
      item = {store_.finish_list(), item.extent * size};
    }
    return item.layout;
  }

  LayoutStore& store_;
  std::optional<BasicType> element_;
};

}  // namespace

std::shared_ptr<TypeObject> decode_type(MPI_Datatype site_handle) {
  // MPI has no question for whether a type is committed, but packing nothing fails if it is not.
  char room = 0;
  int position = 0;
  try {
    ask_site(PMPI_Pack, &room, 0, site_handle, &room, 1, &position, MPI_COMM_SELF);
  } catch (const MpiFailure&) {
    refuse(MPI_ERR_TYPE, "the datatype is null, or has not been committed");
  }

  auto type = std::make_shared<TypeObject>();
  TypeDecoder decoder(type->store);
  type->layout = decoder.decode(site_handle).layout;
  type->code = decoder.element().code;
  type->element_bytes = decoder.element().bytes;
  type->size_bytes = type->layout.bytes;
  type->scalar = basic_type(site_handle, type->size_bytes).scalar;
  type->site_handle = site_handle;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  ask_site(PMPI_Type_get_extent_x, site_handle, &lower_bound, &extent);
  type->lower_bound = lower_bound;
  type->extent = extent;
  ask_site(PMPI_Type_get_true_extent_x, site_handle, &lower_bound, &extent);
  type->true_lower_bound = lower_bound;
  type->true_extent = extent;
  type->is_dense =
      type->size_bytes == 0 || (type->layout.is_run() && type->extent == type->size_bytes);
  return type;
}

bool is_predefined_type(MPI_Datatype site_handle) {
  return TypeRecipe::is_predefined(TypeRecipe::sizes_of(site_handle).combiner);
}

}  // namespace weft::detail::compat
