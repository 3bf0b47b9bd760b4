// Attributes of communicators, datatypes and windows.

#include <utility>

#include "mpi/compat/function_table.hpp"
#include "mpi/compat/window_object.hpp"

namespace weft::detail::compat {
namespace {

/// Open MPI numbers its predefined keys below this, and MPICH far above.
constexpr int first_own_keyval = 16;

void write_attribute(void* const* found, void* value, int& is_set) {
  is_set = found != nullptr ? 1 : 0;
  if (found != nullptr) *static_cast<void**>(value) = *found;
}

/// What is the same for each kind of object.
template <class Handle, Keyvals<Handle> MpiRank::* keys>
struct KeyFunctions {
  static void create(MpiCall& call, decltype(Keyval<Handle>::copy) copy,
                     decltype(Keyval<Handle>::erase) erase, int& keyval, void* state) {
    keyval = first_own_keyval + call.rank.keyvals_made++;
    (call.rank.*keys)[keyval] =
        std::make_shared<const Keyval<Handle>>(Keyval<Handle>{keyval, copy, erase, state});
  }

  // The attributes that have the key keep it alive.
  static void release(MpiCall& call, int& keyval) {
    (call.rank.*keys).erase(find(call, keyval)->number);
    keyval = MPI_KEYVAL_INVALID;
  }

  static auto find(MpiCall& call, int keyval) -> std::shared_ptr<const Keyval<Handle>> {
    const auto found = (call.rank.*keys).find(keyval);
    if (found == (call.rank.*keys).end())
      refuse(MPI_ERR_KEYVAL, "{} is not a key that the program has made for such objects", keyval);
    return found->second;
  }

  static void get(MpiCall& call, const AttributeSet<Handle>& set, int keyval, void* value,
                  int& is_set) {
    void* const* found = set.find(keyval);
    if (found == nullptr) find(call, keyval);
    write_attribute(found, value, is_set);
  }

  static void erase(MpiCall& call, AttributeSet<Handle>& set, Handle owner, int keyval) {
    if (set.find(keyval) == nullptr) find(call, keyval);
    check_callback(set.erase(owner, keyval));
  }
};

using CommKeys = KeyFunctions<MPI_Comm, &MpiRank::comm_keyvals>;
using TypeKeys = KeyFunctions<MPI_Datatype, &MpiRank::type_keyvals>;
using WindowKeys = KeyFunctions<MPI_Win, &MpiRank::window_keyvals>;

template <class Keys, class Object>
void set_attr(MpiCall& call, Object& object, int keyval, void* value) {
  check_callback(object.attributes.set(object.handle(), Keys::find(call, keyval), value));
}

template <class Keys, class Object>
void delete_attr(MpiCall& call, Object& object, int keyval) {
  Keys::erase(call, object.attributes, object.handle(), keyval);
}

// As in MPICH, every communicator has the predefined attributes.
void comm_get_attr(MpiCall& call, CommObject& comm, int keyval, void* value, int& is_set) {
  const auto found = call.rank.predefined_attributes.find(keyval);
  if (found == call.rank.predefined_attributes.end())
    return CommKeys::get(call, comm.attributes, keyval, value, is_set);
  std::optional<int>& predefined = found->second;
  void* const address = predefined ? &*predefined : nullptr;
  write_attribute(predefined ? &address : nullptr, value, is_set);
}

void win_get_attr(MpiCall& call, WindowObject& window, int keyval, void* value, int& is_set) {
  static int flavor = MPI_WIN_FLAVOR_SHARED;
  static int model = MPI_WIN_UNIFIED;
  WindowPart& own = window.parts[window.comm->rank()];
  const std::array<std::pair<int, void*>, 5> predefined{{{MPI_WIN_BASE, window.base_of(own)},
                                                         {MPI_WIN_SIZE, &own.bytes},
                                                         {MPI_WIN_DISP_UNIT, &own.unit_bytes},
                                                         {MPI_WIN_CREATE_FLAVOR, &flavor},
                                                         {MPI_WIN_MODEL, &model}}};
  for (const auto& [key, address] : predefined) {
    if (key == keyval) return write_attribute(&address, value, is_set);
  }
  WindowKeys::get(call, window.attributes, keyval, value, is_set);
}

void type_set_attr(MpiCall& call, MPI_Datatype type, int keyval, void* value) {
  check_callback(notes_of(call, type).attributes.set(type, TypeKeys::find(call, keyval), value));
}

void type_get_attr(MpiCall& call, MPI_Datatype type, int keyval, void* value, int& is_set) {
  TypeKeys::get(call, notes_of(call, type).attributes, keyval, value, is_set);
}

void type_delete_attr(MpiCall& call, MPI_Datatype type, int keyval) {
  TypeKeys::erase(call, notes_of(call, type).attributes, type, keyval);
}

}  // namespace

FunctionTable attribute_functions() {
  return {
      WEFT_MPI(Comm_create_keyval, CommKeys::create),
      WEFT_MPI(Comm_free_keyval, CommKeys::release),
      WEFT_MPI(Comm_set_attr, set_attr<CommKeys, CommObject>),
      WEFT_MPI(Comm_get_attr, comm_get_attr),
      WEFT_MPI(Comm_delete_attr, delete_attr<CommKeys, CommObject>),
      WEFT_MPI(Keyval_create, CommKeys::create),
      WEFT_MPI(Keyval_free, CommKeys::release),
      WEFT_MPI(Attr_put, set_attr<CommKeys, CommObject>),
      WEFT_MPI(Attr_get, comm_get_attr),
      WEFT_MPI(Attr_delete, delete_attr<CommKeys, CommObject>),
      WEFT_MPI(Type_create_keyval, TypeKeys::create),
      WEFT_MPI(Type_free_keyval, TypeKeys::release),
      WEFT_MPI(Type_set_attr, type_set_attr),
      WEFT_MPI(Type_get_attr, type_get_attr),
      WEFT_MPI(Type_delete_attr, type_delete_attr),
      WEFT_MPI(Win_create_keyval, WindowKeys::create),
      WEFT_MPI(Win_free_keyval, WindowKeys::release),
      WEFT_MPI(Win_set_attr, set_attr<WindowKeys, WindowObject>),
      WEFT_MPI(Win_get_attr, win_get_attr),
      WEFT_MPI(Win_delete_attr, delete_attr<WindowKeys, WindowObject>),
  };
}

}  // namespace weft::detail::compat
