#include <array>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

/// The items interleave, since the extent is less than the data's.
void transpose_in_passing() {
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CALL(MPI_Type_vector, 3, 1, 4, MPI_INT, &column);
  CALL(MPI_Type_create_resized, column, 0, sizeof(int), &type);
  CALL(MPI_Type_free, &column);
  CALL(MPI_Type_commit, &type);
  Ints matrix = numbers(12);
  Ints received = blank(12);
  MPI_Status status;
  CALL(MPI_Sendrecv, matrix.data(), 7, MPI_INT, right, 0, received.data(), 4, type, left, 0,
       MPI_COMM_WORLD, &status);
  int items = 0;
  MPI_Count elements = 0;
  CALL(MPI_Get_count, &status, type, &items);
  CALL(MPI_Get_elements_x, &status, type, &elements);
  note("transposed", received, items == MPI_UNDEFINED, elements);
  CALL(MPI_Sendrecv_replace, matrix.data(), 2, type, right, 0, left, 0, MPI_COMM_WORLD, &status);
  note("columns", matrix);
  CALL(MPI_Type_free, &type);
}

void send_from_bottom() {
  static double weight = 0;
  Ints values = numbers(3);
  char letter = static_cast<char>('a' + me);
  weight = me + 0.5;
  std::array<MPI_Aint, 3> addresses{};
  CALL(MPI_Get_address, &letter, addresses.data());
  CALL(MPI_Get_address, values.data(), &addresses[1]);
  CALL(MPI_Get_address, &weight, &addresses[2]);
  addresses[1] = MPI_Aint_add(addresses[1], sizeof(int));
  ENSURE(MPI_Aint_diff(addresses[1], reinterpret_cast<MPI_Aint>(values.data())) == sizeof(int));
  cover("MPI_Aint_add");
  cover("MPI_Aint_diff");
  const std::array members{MPI_CHAR, MPI_INT, MPI_DOUBLE};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CALL(MPI_Type_create_struct, 3, Ints{1, 2, 1}.data(), addresses.data(), members.data(), &type);
  CALL(MPI_Type_commit, &type);
  CALL(MPI_Sendrecv_replace, MPI_BOTTOM, 1, type, right, 0, left, 0, MPI_COMM_WORLD,
       MPI_STATUS_IGNORE);
  note("bottom", letter, values, weight);
  CALL(MPI_Bcast, MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD);
  note("bottom", letter, values, weight);
  CALL(MPI_Type_free, &type);
}

/// The site is free to give each new type the handle of the last.
void reuse_handles() {
  for (int stride = 1; stride < 5; ++stride) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    CALL(MPI_Type_vector, 2, 1, stride, MPI_INT, &type);
    CALL(MPI_Type_commit, &type);
    Ints data = numbers(5);
    CALL(MPI_Bcast, data.data(), 1, type, 0, MPI_COMM_WORLD);
    CALL(MPI_Type_free, &type);
    note("reused", data, type == MPI_DATATYPE_NULL);
  }
}

std::string name_of_type(MPI_Datatype type) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = -1;
  CALL(MPI_Type_get_name, type, name.data(), &length);
  return name.data() + text_of(length);
}

void ask_about_types() {
  MPI_Datatype inner = spaced_int();
  CALL(MPI_Type_set_name, inner, ("spaced " + text_of(me)).c_str());
  const std::array given{MPI_DOUBLE, inner};
  const std::array<MPI_Aint, 2> offsets{8, 32};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CALL(MPI_Type_create_struct, 2, Ints{2, 3}.data(), offsets.data(), given.data(), &type);
  Ints sizes = blank(4);
  CALL(MPI_Type_get_envelope, type, sizes.data(), &sizes[1], &sizes[2], &sizes[3]);
  Ints integers(3);
  std::array<MPI_Aint, 2> addresses{};
  std::array<MPI_Datatype, 2> members{};
  CALL(MPI_Type_get_contents, type, 3, 2, 2, integers.data(), addresses.data(), members.data());
  note("contents", sizes, integers, addresses == offsets, members[0] == MPI_DOUBLE);
  CALL(MPI_Type_free, &members[1]);
  note("names", name_of_type(inner), name_of_type(type), name_of_type(MPI_DOUBLE));

  std::array<MPI_Count, 5> counts{};
  CALL(MPI_Type_size_x, type, counts.data());
  CALL(MPI_Type_get_extent_x, type, &counts[1], &counts[2]);
  CALL(MPI_Type_get_true_extent_x, type, &counts[3], &counts[4]);
  CALL(MPI_Type_commit, &type);
  CALL(MPI_Pack_size, 3, type, MPI_COMM_WORLD, sizes.data());
  note("bounds", Ints(counts.begin(), counts.end()), sizes[0]);
  ENSURE(MPI_Type_f2c(MPI_Type_c2f(type)) == type &&
         MPI_Type_f2c(MPI_Type_c2f(MPI_INT)) == MPI_INT);
  cover("MPI_Type_c2f");
  cover("MPI_Type_f2c");
  CALL(MPI_Type_free, &type);
  CALL(MPI_Type_free, &inner);
}

void use_fortran_kinds() {
  std::array<MPI_Datatype, 4> types{};
  CALL(MPI_Type_create_f90_integer, 9, types.data());
  CALL(MPI_Type_create_f90_real, 6, 30, &types[1]);
  CALL(MPI_Type_create_f90_complex, 6, 30, &types[2]);
  CALL(MPI_Type_match_size, MPI_TYPECLASS_INTEGER, 8, &types[3]);
  for (MPI_Datatype type : types) {
    Ints data = numbers(3);
    CALL(MPI_Bcast, data.data(), 1, type, 0, MPI_COMM_WORLD);
    note("kind", data);
  }
}

void pack_for_other_machines() {
  MPI_Aint size = 0;
  MPI_Aint position = 0;
  CALL(MPI_Pack_external_size, "external32", 3, MPI_INT, &size);
  Octets packed(size);
  Ints back = blank(3);
  CALL(MPI_Pack_external, "external32", numbers(3).data(), 3, MPI_INT, packed.data(), size,
       &position);
  CALL(MPI_Unpack_external, "external32", packed.data(), size, &(position = 0), back.data(), 3,
       MPI_INT);
  note("external", packed, back);
}

/// The site's functions and Weft's must read a status alike, also past 32 bits.
void convert_statuses() {
  MPI_Status status{};
  CALL(MPI_Status_set_elements_x, &status, MPI_CHAR, MPI_Count{5} << 31);
  CALL(MPI_Status_set_cancelled, &status, 1);
  std::array<MPI_Fint, 16> in_fortran{};
  MPI_Status back{};
  CALL(MPI_Status_c2f, &status, in_fortran.data());
#if MPI_VERSION >= 5 || OMPI_MAJOR_VERSION >= 5
  std::array<MPI_F08_status, 2> in_f08{};
  CALL(MPI_Status_f2f08, in_fortran.data(), &in_f08.front());
  CALL(MPI_Status_f082c, &in_f08.front(), &back);
  CALL(MPI_Status_c2f08, &back, &in_f08.back());
  in_fortran = {};
  CALL(MPI_Status_f082f, &in_f08.back(), in_fortran.data());
#endif
  CALL(MPI_Status_f2c, in_fortran.data(), &back);
  Ints counts = blank(2);
  CALL(MPI_Get_count, &back, MPI_DOUBLE, counts.data());
  CALL(MPI_Get_count, &back, MPI_INT, &counts[1]);
  note("long status", counts);
}

}  // namespace

void check_datatypes() {
  transpose_in_passing();
  send_from_bottom();
  reuse_handles();
  ask_about_types();
  use_fortran_kinds();
  pack_for_other_machines();
  convert_statuses();
}

}  // namespace plain_mpi
