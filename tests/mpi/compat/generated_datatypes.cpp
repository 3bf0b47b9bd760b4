// Random nested datatypes, which all ranks build alike from the seed.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <random>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

struct TypeBounds {
  explicit TypeBounds(MPI_Datatype type) {
    CALL(MPI_Type_size, type, &size);
    CALL(MPI_Type_get_extent, type, &lower, &extent);
    CALL(MPI_Type_get_true_extent, type, &true_lower, &true_extent);
  }

  int size = 0;
  MPI_Aint lower = 0, extent = 0, true_lower = 0, true_extent = 0;
};

/// No type names a byte twice, in any number of items, so each can be received into.
class TypeGenerator {
 public:
  explicit TypeGenerator(unsigned seed) : random_(seed) {}
  TypeGenerator(const TypeGenerator&) = delete;
  TypeGenerator& operator=(const TypeGenerator&) = delete;
  ~TypeGenerator() {
    for (MPI_Datatype& type : made_) CALL(MPI_Type_free, &type);
  }

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  MPI_Datatype make(int depth) {
    static const std::array basic{MPI_CHAR, MPI_SHORT,     MPI_INT,       MPI_DOUBLE,
                                  MPI_2INT, MPI_SHORT_INT, MPI_DOUBLE_INT};
    if (depth == 0) return basic[between(0, basic.size() - 1)];
    MPI_Datatype type = made_.emplace_back(derive(depth));
    const TypeBounds bounds(type);
    if (bounds.size == 0) return make(depth);
    if (bounds.extent < bounds.true_extent || between(0, 4) == 0) {
      const MPI_Aint before = between(0, 1) * 8;
      CALL(MPI_Type_create_resized, type, bounds.true_lower - before,
           bounds.true_extent + before + between(0, 2) * 4, &type);
      made_.push_back(type);
    }
    CALL(MPI_Type_commit, &made_.back());
    return made_.back();
  }

  std::string recipe;  ///< The constructors, innermost first.

 private:
  MPI_Datatype derive(int depth) {
    MPI_Datatype item = make(depth - 1);
    const MPI_Aint extent = TypeBounds(item).extent;
    const int blocks = between(1, 4);
    const int length = between(1, 3);
    const int stride = (length + between(0, 2)) * (length > 1 && between(0, 3) == 0 ? -1 : 1);

    // Blocks in any order, on both sides of the origin. The first may be empty.
    Ints lengths(blocks);
    Ints places(blocks);
    std::iota(places.begin(), places.end(), -between(0, 1));
    for (int i = 0; i < blocks; ++i) std::swap(places[i], places[between(i, blocks - 1)]);
    std::vector<MPI_Aint> addresses;
    for (int i = 0; i < blocks; ++i) {
      lengths[i] = between(i == 0 && blocks > 1 ? 0 : 1, 3);
      addresses.push_back(places[i] * (3 * extent + 8));
      places[i] *= 3;
    }

    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int choice = between(0, 10);
    recipe += "cvVixbBSsdD"[choice];
    if (choice == 0) CALL(MPI_Type_contiguous, blocks, item, &type);
    if (choice == 1) CALL(MPI_Type_vector, blocks, length, stride, item, &type);
    if (choice == 2)
      CALL(MPI_Type_create_hvector, blocks, length, stride * (extent + 4), item, &type);
    if (choice == 3) CALL(MPI_Type_indexed, blocks, lengths.data(), places.data(), item, &type);
    if (choice == 4)
      CALL(MPI_Type_create_hindexed, blocks, lengths.data(), addresses.data(), item, &type);
    if (choice == 5)
      CALL(MPI_Type_create_indexed_block, blocks, length, places.data(), item, &type);
    if (choice == 6)
      CALL(MPI_Type_create_hindexed_block, blocks, length, addresses.data(), item, &type);
    if (choice == 7) return structure(item, lengths, depth);
    if (choice == 8 || choice == 9) return part_of_array(item, choice == 9);
    if (choice == 10) CALL(MPI_Type_dup, item, &type);
    return type;
  }

  MPI_Datatype structure(MPI_Datatype first, const Ints& lengths, int depth) {
    std::vector<MPI_Datatype> members;
    std::vector<MPI_Aint> addresses;
    MPI_Aint next = between(-1, 1) * 16;
    for (const int length : lengths) {
      members.push_back(members.empty() ? first : make(between(0, depth - 1)));
      const TypeBounds bounds(members.back());
      addresses.push_back(next - bounds.true_lower);
      next += length * bounds.extent + between(0, 1) * 8;
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    CALL(MPI_Type_create_struct, static_cast<int>(lengths.size()), lengths.data(), addresses.data(),
         members.data(), &type);
    return type;
  }

  MPI_Datatype part_of_array(MPI_Datatype item, bool is_distributed) {
    const int dimensions = between(1, 3);
    const int order = between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    Ints sizes, parts, starts, ways, arguments, grid;
    int cells = 1;
    for (int d = 0; d < dimensions; ++d) {
      sizes.push_back(between(2, dimensions == 1 ? 11 : 4));
      parts.push_back(between(1, sizes[d]));
      starts.push_back(between(0, sizes[d] - parts[d]));
      ways.push_back(std::array{MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC,
                                MPI_DISTRIBUTE_NONE}[between(0, 2)]);
      const bool has_argument = ways[d] == MPI_DISTRIBUTE_CYCLIC && between(0, 1) == 0;
      arguments.push_back(has_argument ? 2 : MPI_DISTRIBUTE_DFLT_DARG);
      grid.push_back(ways[d] == MPI_DISTRIBUTE_NONE ? 1 : 2);
      cells *= grid[d];
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (is_distributed) {
      CALL(MPI_Type_create_darray, cells, between(0, cells - 1), dimensions, sizes.data(),
           ways.data(), arguments.data(), grid.data(), order, item, &type);
    } else {
      CALL(MPI_Type_create_subarray, dimensions, sizes.data(), parts.data(), starts.data(), order,
           item, &type);
    }
    return type;
  }

  std::mt19937 random_;
  std::vector<MPI_Datatype> made_;
};

/// Room for some items, with guards around it, and filled with a pattern.
struct ItemBuffer {
  ItemBuffer(const TypeBounds& bounds, int items, int salt)
      : memory(items * bounds.extent + 2 * guard),
        origin(memory.data() + guard - bounds.true_lower) {
    for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = (i * 7 + salt * 31 + me) % 251;
  }

  static constexpr int guard = 64;
  Octets memory;
  unsigned char* origin;
};

void move_items(MPI_Datatype type, int items) {
  const TypeBounds bounds(type);
  const ItemBuffer sent(bounds, items * ranks, 1);
  const auto into_buffer = [&](const char* label, int blocks, auto fill) {
    const ItemBuffer buffer(bounds, items * blocks, 2);
    fill(buffer.origin);
    note(label, buffer.memory);
  };
  const int bytes = items * bounds.size;
  Octets packed(bytes);
  int position = 0;
  CALL(MPI_Pack, sent.origin, items, type, packed.data(), bytes, &position, MPI_COMM_WORLD);
  note("pack", packed, position);

  MPI_Status status;
  into_buffer("typed to typed", 1, [&](void* out) {
    CALL(MPI_Sendrecv, sent.origin, items, type, right, 0, out, items, type, left, 0,
         MPI_COMM_WORLD, &status);
  });
  CALL(MPI_Sendrecv, sent.origin, items, type, left, 1, packed.data(), bytes, MPI_PACKED, right, 1,
       MPI_COMM_WORLD, &status);
  into_buffer("unpack", 1, [&](void* out) {
    CALL(MPI_Unpack, packed.data(), bytes, &(position = 0), out, items, type, MPI_COMM_WORLD);
  });
  into_buffer("fewer than there is room for", 2, [&](void* out) {
    MPI_Request request = MPI_REQUEST_NULL;
    CALL(MPI_Irecv, out, 2 * items, type, left, 2, MPI_COMM_WORLD, &request);
    CALL(MPI_Send, packed.data(), bytes, MPI_PACKED, right, 2, MPI_COMM_WORLD);
    CALL(MPI_Wait, &request, &status);
  });
  Ints counts = blank(2);
  CALL(MPI_Get_count, &status, type, counts.data());
  CALL(MPI_Get_elements, &status, type, &counts[1]);
  note("counts", counts);
  into_buffer("bcast", 1, [&](void* out) { CALL(MPI_Bcast, out, items, type, 1, MPI_COMM_WORLD); });
  into_buffer("alltoall", ranks, [&](void* out) {
    CALL(MPI_Alltoall, sent.origin, items, type, out, items, type, MPI_COMM_WORLD);
  });
}

unsigned setting(const char* name, unsigned otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

}  // namespace

void check_generated_datatypes() {
  const unsigned first = 1000 * setting("WEFT_TEST_SEED", 1);
  for (unsigned seed = first; seed < first + setting("TEST_DATATYPES", 80); ++seed) {
    TypeGenerator generator(seed);
    MPI_Datatype type = generator.make(generator.between(1, 4));
    const TypeBounds bounds(type);
    if (bounds.extent > 100000) continue;
    const int items = generator.between(1, 3) + (seed % 8 == 0 ? 100000 / bounds.extent : 0);
    note("seed", seed, generator.recipe, items, bounds.size, bounds.extent);
    move_items(type, items);
  }
}

}  // namespace plain_mpi
