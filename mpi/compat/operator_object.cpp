#include "mpi/compat/operator_object.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace weft::detail::compat {
namespace {

/// Some programs' functions take several items for one value, which works while MPI does not
/// divide the buffer. So one of up to this size is reduced whole.
constexpr std::int64_t most_undivided_bytes = 64 << 10;

// Only rank 0 of an exclusive scan gets the identity, and MPI leaves its result undefined.
void no_identity(const void* /*state*/, void* /*out*/, std::int64_t /*count*/) {}

/// An operator with MPI's interface: the program's function, or else one of the site's.
struct CallbackOperator {
  /// The function gets aligned copies, laid out as the datatype says. It may write to both.
  void combine(void* out, const void* left, const void* right, std::int64_t elements) const {
    auto items = static_cast<int>(elements * items_per_element);
    const Layout layout = repeated(type->layout, items, type->extent);
    const std::int64_t reach = (items - 1) * type->extent;
    const std::int64_t ends = type->lower_bound + type->extent;
    const std::int64_t low = (std::min({type->true_lower_bound, type->lower_bound, ends}) +
                              std::min<std::int64_t>(reach, 0)) &
                             -std::int64_t{cache_line_bytes};
    const std::int64_t high = std::max(type->true_lower_bound + type->true_extent, ends) +
                              std::max<std::int64_t>(reach, 0);
    const auto unpacked = [&](const PooledBytes& room, const void* packed) {
      copy_on_host({room.data() + (layout.offset_bytes - low), &layout}, packed, layout.bytes);
      return displaced(room.data(), -low);
    };

    const PooledBytes first(*pool, high - low);
    const PooledBytes second(*pool, high - low);
    if (function != nullptr) {
      MPI_Datatype handle = type->handle;
      function(unpacked(first, left), unpacked(second, right), &items, &handle);
    } else {
      ask_site(PMPI_Reduce_local, unpacked(first, left), unpacked(second, right), items,
               type->site_handle, site_op);
    }
    copy_on_host(out, {second.data() + (layout.offset_bytes - low), &layout}, layout.bytes);
  }

  Pool* pool;
  const TypeObject* type;
  MPI_Op site_op{};
  MPI_User_function* function = nullptr;
  std::int64_t items_per_element = 1;
  std::shared_ptr<const TypeObject> keeps_type{};
};

BoundOperator bound(CallbackOperator callback) {
  const std::int64_t element_bytes =
      std::max<std::int64_t>(1, callback.items_per_element * callback.type->size_bytes);
  if (element_bytes > std::numeric_limits<std::int32_t>::max())
    throw Error("a reduction's datatype has 2 GiB or more");
  callback.type->is_known_to_operator = true;
  auto state = std::make_shared<const CallbackOperator>(std::move(callback));
  const auto combine = [](const void* self, void* out, const void* left, const void* right,
                          std::int64_t count) {
    if (count > 0) static_cast<const CallbackOperator*>(self)->combine(out, left, right, count);
  };
  return {{element_bytes, ScalarType::none, BuiltinOp::none, combine, no_identity, state.get()},
          state};
}

/// `MPI_MAXLOC` or `MPI_MINLOC` on a value and an `int`, with no gap between or after them.
template <class Value, bool greatest>
void combine_located(const void* /*state*/, void* out, const void* left, const void* right,
                     std::int64_t count) {
  constexpr std::int64_t size = sizeof(Value) + sizeof(int);
  for (std::int64_t offset = 0; offset < count * size; offset += size) {
    const std::byte* first = displaced(left, offset);
    const std::byte* second = displaced(right, offset);
    const auto a = read_unaligned<Value>(first);
    const auto b = read_unaligned<Value>(second);
    const bool first_wins = a == b ? read_unaligned<int>(first + sizeof(Value)) <
                                         read_unaligned<int>(second + sizeof(Value))
                                   : (greatest ? a > b : a < b);
    std::memmove(displaced(out, offset), first_wins ? first : second, size);
  }
}

template <bool greatest>
decltype(Reduction::combine) located_combiner(MPI_Datatype type) {
  if (type == MPI_DOUBLE_INT) return combine_located<double, greatest>;
  if (type == MPI_FLOAT_INT) return combine_located<float, greatest>;
  if (type == MPI_LONG_INT) return combine_located<long, greatest>;
  if (type == MPI_2INT) return combine_located<int, greatest>;
  return nullptr;
}

BoundOperator predefined(MpiCall& call, const PredefinedOperator& op, const TypeObject& type) {
  // MPICH also allows logical operators on floats, which Weft does not have.
  const bool is_float = type.scalar == ScalarType::float32 || type.scalar == ScalarType::float64;
  const bool is_logical = op.handle == MPI_LAND || op.handle == MPI_LOR;
  if (type.scalar != ScalarType::none && op.builtin != BuiltinOp::none && !(is_float && is_logical))
    return {builtin_reduction(type.scalar, op.builtin), {}};
  if (op.handle == MPI_MAXLOC || op.handle == MPI_MINLOC) {
    if (const auto combine = op.handle == MPI_MAXLOC ? located_combiner<true>(type.site_handle)
                                                     : located_combiner<false>(type.site_handle))
      return {{type.size_bytes, ScalarType::none, BuiltinOp::none, combine, no_identity, nullptr},
              {}};
  }
  return bound({&call.pool(), &type, op.handle});
}

}  // namespace

void bind_predefined(MpiCall& call, std::size_t index, const TypeObject& type) {
  const PredefinedOperator& op = predefined_operators.at(index);
  try {
    std::array<char, 2> nothing{};
    ask_site(PMPI_Reduce_local, &nothing.front(), &nothing.back(), 0, type.site_handle, op.handle);
  } catch (const MpiFailure&) {
    refuse(MPI_ERR_OP, "the operator is not defined on the datatype");
  }
  type.operators.resize(predefined_operators.size());
  type.operators[index] = predefined(call, op, type);
}

const UserOperator& user_operator(const MpiCall& call, MPI_Op op) {
  if (const UserOperator* own = call.rank.operators.find(op)) return *own;
  refuse(MPI_ERR_OP, "the handle is not that of an operator that the program has made");
}

BoundOperator bind_operator(MpiCall& call, MPI_Op op, const TypedData& result) {
  // The type owns the state of a predefined operator.
  if (const BoundOperator* known = predefined_on(call, op, *result.type))
    return {known->reduction, result.type->shared_from_this()};
  return bound({.pool = &call.pool(),
                .type = result.type,
                .function = user_operator(call, op).function,
                .items_per_element = result.bytes() <= most_undivided_bytes ? result.count : 1,
                .keeps_type = result.type->shared_from_this()});
}

}  // namespace weft::detail::compat
