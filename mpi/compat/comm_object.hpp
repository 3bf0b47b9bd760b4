// Communicators and groups as the program knows them. A handle is the address of one of these.

#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lib/coll/core/collective_communicator.hpp"
#include "mpi/compat/attribute_set.hpp"
#include "mpi/compat/entry_points.hpp"

namespace weft::detail::compat {

class MpiCall;

/// The first thing in an object of the program's. It catches most stale and mistyped handles.
enum class Seal : std::uint32_t {
  broken = 0,
  comm = 0x6d6d6f63,
  group = 0x70757267,
  request = 0x74737172,
  message = 0x6773656d,
};

/// The store must survive, though the object is about to be freed.
inline void break_seal(Seal& seal) { *static_cast<volatile Seal*>(&seal) = Seal::broken; }

/// Null for a handle that is not that of a live `Object`.
template <class Object, class Handle>
Object* object_behind(Handle handle) {
  auto* object = reinterpret_cast<Object*>(handle);
  return object != nullptr && object->seal == Object::own_seal ? object : nullptr;
}

/// What `MPI_Comm_create_errhandler` makes.
struct ErrorHandler {
  MPI_Comm_errhandler_function* function;
};

struct CartesianGrid {
  std::vector<int> extents;
  std::vector<int> periodic;

  [[nodiscard]] std::vector<int> coordinates_of(int rank) const;
  /// The rank that is `steps` away in one dimension, or `MPI_PROC_NULL`.
  [[nodiscard]] int shifted(int rank, int dimension, std::int64_t steps) const;
};

struct GroupObject {
  static constexpr Seal own_seal = Seal::group;
  using Members = std::vector<WorldRank>;

  Seal seal = own_seal;
  /// A communicator's group shares its table.
  std::shared_ptr<const Members> members;
};

/// The program's handle, and each request or message on the communicator, hold one count.
struct CommObject : Link<> {
  static constexpr Seal own_seal = Seal::comm;

  /// A new object of the rank, which has no communicator yet.
  static CommObject& make(MpiRank& rank, MPI_Errhandler error_handler);
  void adopt(Comm made);
  void release() {
    if (--owners == 0) [[unlikely]]
      retire();
  }
  [[gnu::noinline]] void retire();

  [[nodiscard]] int rank() const { return comm.rank(); }
  [[nodiscard]] int size() const { return comm.size(); }

  Seal seal = Seal::broken;  ///< Whole from `adopt` until the program frees the handle.
  int owners = 1;
  CollectiveCommunicator* communicator = nullptr;
  Comm comm;
  MPI_Comm handle = reinterpret_cast<MPI_Comm>(this);
  /// The site's handle of a predefined one, or else the address of an `ErrorHandler`.
  MPI_Errhandler error_handler = MPI_ERRORS_ARE_FATAL;
  bool has_predefined_attributes = false;
  std::string name;
  AttributeSet<MPI_Comm> attributes;
  std::shared_ptr<const CartesianGrid> grid;
};

/// Gives the program a communicator that was made from `parent`, or `MPI_COMM_NULL` if it is empty.
MPI_Comm publish(MpiCall& call, const CommObject& parent, Comm made,
                 std::shared_ptr<const CartesianGrid> grid = {});

/// Refuses a communicator that has none.
const CartesianGrid& grid_of(const CommObject& comm);

/// The members of a group that the program names.
const GroupObject::Members& members_of(MpiCall& call, MPI_Group group);
MPI_Group publish(MpiCall& call, std::shared_ptr<const GroupObject::Members> members);
/// `MPI_IDENT`, `MPI_SIMILAR` or `MPI_UNEQUAL`.
int compare_members(GroupObject::Members first, GroupObject::Members second);
/// The rank of a member, or `MPI_UNDEFINED`.
int rank_among(const GroupObject::Members& members, WorldRank member);

}  // namespace weft::detail::compat
