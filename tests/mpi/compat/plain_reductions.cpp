#include <complex>
#include <cstdint>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

// The operands are small whole numbers, so that no result depends on the order.
template <class T>
void reduce_scalars(const char* name, MPI_Datatype type, const std::vector<MPI_Op>& operators) {
  std::vector<T> operand(6);
  for (int i = 0; i < 6; ++i) operand[i] = static_cast<T>((me * i + i / 2) % 3);
  Ints results;
  for (MPI_Op op : operators) {
    std::vector<T> result(6);
    CALL(MPI_Allreduce, operand.data(), result.data(), 6, type, op, MPI_COMM_WORLD);
    for (const T& value : result) results.push_back(static_cast<int>(std::real(value)));
  }
  note(name, results);
}

template <class Value, class Index = int>
void reduce_pairs(const char* name, MPI_Datatype type) {
  struct Pair {
    Value value;
    Index index;
  };
  Ints results;
  for (MPI_Op op : {MPI_MAXLOC, MPI_MINLOC}) {
    for (const int count : {1, 3}) {
      std::vector<Pair> pairs(count);
      for (int i = 0; i < count; ++i)
        pairs[i] = {static_cast<Value>((me + i) % 2), static_cast<Index>(50 - me)};
      CALL(MPI_Allreduce, MPI_IN_PLACE, pairs.data(), count, type, op, MPI_COMM_WORLD);
      for (const auto& [value, index] : pairs)
        results.insert(results.end(), {static_cast<int>(value), static_cast<int>(index)});
    }
  }
  note(name, results);
}

void use_predefined_operators() {
  const std::vector<MPI_Op> complex{MPI_SUM, MPI_PROD};
  const std::vector<MPI_Op> real{MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
  const std::vector<MPI_Op> logical{MPI_LAND, MPI_LOR, MPI_LXOR};
  const std::vector<MPI_Op> bitwise{MPI_BAND, MPI_BOR, MPI_BXOR};
  std::vector<MPI_Op> all = real;
  for (const auto& more : {logical, bitwise}) all.insert(all.end(), more.begin(), more.end());

  reduce_scalars<signed char>("signed char", MPI_SIGNED_CHAR, all);
  reduce_scalars<std::uint16_t>("uint16", MPI_UINT16_T, all);
  reduce_scalars<int>("int", MPI_INT, all);
  reduce_scalars<unsigned long>("unsigned long", MPI_UNSIGNED_LONG, all);
  reduce_scalars<MPI_Aint>("aint", MPI_AINT, real);
  reduce_scalars<signed char>("byte", MPI_BYTE, bitwise);
  reduce_scalars<float>("float", MPI_FLOAT, real);
  reduce_scalars<double>("double", MPI_DOUBLE, real);
  reduce_scalars<long double>("long double", MPI_LONG_DOUBLE, real);
  reduce_scalars<int>("INTEGER", MPI_INTEGER, real);
  reduce_scalars<double>("DOUBLE PRECISION", MPI_DOUBLE_PRECISION, real);
  reduce_scalars<std::complex<double>>("complex", MPI_C_DOUBLE_COMPLEX, complex);
  for (MPI_Op op : logical) {
    bool flag = me != 1;
    CALL(MPI_Allreduce, MPI_IN_PLACE, &flag, 1, MPI_C_BOOL, op, MPI_COMM_WORLD);
    note("bool", flag);
  }
  reduce_pairs<double>("double int", MPI_DOUBLE_INT);
  reduce_pairs<float>("float int", MPI_FLOAT_INT);
  reduce_pairs<long>("long int", MPI_LONG_INT);
  reduce_pairs<int>("2int", MPI_2INT);
  reduce_pairs<short>("short int", MPI_SHORT_INT);
  reduce_pairs<long double>("long double int", MPI_LONG_DOUBLE_INT);
  reduce_pairs<double, double>("2DOUBLE PRECISION", MPI_2DOUBLE_PRECISION);
}

/// Composes the maps x -> a x + b, each of which is the two halves of an `int`. It does not
/// commute.
void compose(void* first, void* second, int* count, MPI_Datatype* type) {
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = sizeof(int);
  if (*type != MPI_INT) CALL(MPI_Type_get_extent, *type, &lower_bound, &extent);
  for (MPI_Aint i = 0; i < *count * extent / 4; i += extent / 4) {
    const std::uint32_t f = static_cast<std::uint32_t*>(first)[i];
    std::uint32_t& g = static_cast<std::uint32_t*>(second)[i];
    const std::uint32_t a = ((f >> 16) + 3) * ((g >> 16) + 3) - 3;
    g = a << 16 | ((((g >> 16) + 3) * f + g) & 0xffffU);
  }
}

void reduce_in_each_way(MPI_Comm comm, MPI_Datatype type, MPI_Op op, int length) {
  const int size = size_of(comm);
  const int root = size / 2;
  const Ints data = numbers(2 * 3 * length * size + 2);
  const Ints empty = blank(static_cast<int>(data.size()));
  Ints counts(size);
  for (int rank = 0; rank < size; ++rank) counts[rank] = (rank + 1) % 3 * length;

  for (const bool is_in_place : {false, true}) {
    const void* const in = is_in_place ? MPI_IN_PLACE : data.data();
    const Ints& start = is_in_place ? data : empty;
    BOTH(MPI_Allreduce, MPI_Iallreduce, start, in, out, length, type, op, comm);
    BOTH(MPI_Reduce, MPI_Ireduce, start, rank_in(comm) == root ? in : data.data(), out, length,
         type, op, root, comm);
    BOTH(MPI_Scan, MPI_Iscan, start, in, out, length, type, op, comm);
    if (!is_in_place) BOTH(MPI_Exscan, MPI_Iexscan, start, in, out, length, type, op, comm);
  }
  BOTH(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, empty, data.data(), out, length, type,
       op, comm);
  BOTH(MPI_Reduce_scatter, MPI_Ireduce_scatter, empty, data.data(), out, counts.data(), type, op,
       comm);

  // In place, only the start of these buffers is defined afterwards.
  const auto note_start = [](Ints& buffer, int count) {
    buffer.resize(count);
    note("in place", buffer);
  };
  Ints buffer = data;
  CALL(MPI_Reduce_scatter_block, MPI_IN_PLACE, buffer.data(), length, type, op, comm);
  note_start(buffer, length);
  buffer = data;
  CALL(MPI_Reduce_scatter, MPI_IN_PLACE, buffer.data(), counts.data(), type, op, comm);
  note_start(buffer, counts[rank_in(comm)]);
  buffer = data;
  CALL(MPI_Exscan, MPI_IN_PLACE, buffer.data(), length, type, op, comm);
  note_start(buffer, rank_in(comm) > 0 ? length : 0);
  buffer = numbers(2 * length + 1, 3);
  CALL(MPI_Reduce_local, data.data(), buffer.data(), length, type, op);
  note("local", buffer);
}

}  // namespace

void check_reductions() {
  use_predefined_operators();
  MPI_Op op = MPI_OP_NULL;
  CALL(MPI_Op_create, compose, 0, &op);
  op = MPI_Op_f2c(MPI_Op_c2f(op));
  cover("MPI_Op_c2f");
  cover("MPI_Op_f2c");
  Ints commutes = blank(2);
  CALL(MPI_Op_commutative, op, commutes.data());
  CALL(MPI_Op_commutative, MPI_SUM, &commutes[1]);
  note("commutes", commutes, MPI_Op_c2f(MPI_MAXLOC), MPI_Op_f2c(MPI_Op_c2f(MPI_SUM)) == MPI_SUM);

  MPI_Datatype spaced = spaced_int();
  MPI_Comm shuffled = MPI_COMM_NULL;
  CALL(MPI_Comm_split, MPI_COMM_WORLD, 0, me % 2, &shuffled);
  for (const int length : {3, 20000}) {
    reduce_in_each_way(MPI_COMM_WORLD, MPI_INT, MPI_SUM, length);
    reduce_in_each_way(shuffled, MPI_INT, op, length);
    reduce_in_each_way(MPI_COMM_WORLD, spaced, op, length);
  }
  reduce_in_each_way(MPI_COMM_SELF, spaced, op, 2);
  reduce_in_each_way(MPI_COMM_WORLD, MPI_INT, MPI_MAX, 0);

  // The function still asks about the type that the program has freed.
  const Ints operand = numbers(8);
  Ints result = blank(8);
  MPI_Request request = MPI_REQUEST_NULL;
  CALL(MPI_Iallreduce, operand.data(), result.data(), 4, spaced, op, shuffled, &request);
  CALL(MPI_Type_free, &spaced);
  CALL(MPI_Op_free, &op);
  CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
  CALL(MPI_Comm_free, &shuffled);
  note("freed early", result, op == MPI_OP_NULL);
}

}  // namespace plain_mpi
