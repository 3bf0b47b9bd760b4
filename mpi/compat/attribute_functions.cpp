// Attributes of communicators and datatypes.

#include <utility>

#include "mpi/compat/function_table.hpp"

namespace weft::detail::compat {
namespace {

/// Open MPI numbers its predefined keys below this.
constexpr int first_own_keyval = 16;

template <class Handle>
auto& keyvals_of(MpiRank& rank) {
  if constexpr (std::is_same_v<Handle, MPI_Comm>) {
    return rank.comm_keyvals;
  } else {
    return rank.type_keyvals;
  }
}

template <class Handle>
auto key_of(MpiCall& call, int keyval) {
  const auto found = keyvals_of<Handle>(call.rank).find(keyval);
  if (found == keyvals_of<Handle>(call.rank).end())
    refuse(MPI_ERR_KEYVAL, "{} is not a key that the program has made for such objects", keyval);
  return found->second;
}

template <class Handle>
void create_keyval(MpiCall& call, decltype(Keyval<Handle>::copy) copy,
                   decltype(Keyval<Handle>::erase) erase, int& keyval, void* state) {
  keyval = first_own_keyval + call.rank.keyvals_made++;
  keyvals_of<Handle>(call.rank)[keyval] =
      std::make_shared<const Keyval<Handle>>(Keyval<Handle>{keyval, copy, erase, state});
}

// The attributes that have the key keep it alive.
template <class Handle>
void free_keyval(MpiCall& call, int& keyval) {
  keyvals_of<Handle>(call.rank).erase(key_of<Handle>(call, keyval)->number);
  keyval = MPI_KEYVAL_INVALID;
}

void write_attribute(void* const* found, void* value, int& is_set) {
  is_set = found != nullptr ? 1 : 0;
  if (found != nullptr) *static_cast<void**>(value) = *found;
}

template <class Handle>
void get_attribute(MpiCall& call, const AttributeSet<Handle>& set, int keyval, void* value,
                   int& is_set) {
  void* const* found = set.find(keyval);
  if (found == nullptr) key_of<Handle>(call, keyval);
  write_attribute(found, value, is_set);
}

template <class Handle>
void delete_attribute(MpiCall& call, AttributeSet<Handle>& set, Handle owner, int keyval) {
  if (set.find(keyval) == nullptr) key_of<Handle>(call, keyval);
  check_callback(set.erase(owner, keyval));
}

void comm_set_attr(MpiCall& call, CommObject& comm, int keyval, void* value) {
  check_callback(comm.attributes.set(comm.handle, key_of<MPI_Comm>(call, keyval), value));
}

void comm_get_attr(MpiCall& call, CommObject& comm, int keyval, void* value, int& is_set) {
  if (keyval < 0 || keyval >= first_own_keyval)
    return get_attribute(call, comm.attributes, keyval, value, is_set);
  const auto found = call.rank.predefined_attributes.find(keyval);
  const bool has = comm.has_predefined_attributes && found != call.rank.predefined_attributes.end();
  void* const address = has ? &found->second : nullptr;
  write_attribute(has ? &address : nullptr, value, is_set);
}

void comm_delete_attr(MpiCall& call, CommObject& comm, int keyval) {
  delete_attribute(call, comm.attributes, comm.handle, keyval);
}

void type_set_attr(MpiCall& call, MPI_Datatype type, int keyval, void* value) {
  check_callback(
      notes_of(call, type).attributes.set(type, key_of<MPI_Datatype>(call, keyval), value));
}

void type_get_attr(MpiCall& call, MPI_Datatype type, int keyval, void* value, int& is_set) {
  get_attribute(call, notes_of(call, type).attributes, keyval, value, is_set);
}

void type_delete_attr(MpiCall& call, MPI_Datatype type, int keyval) {
  delete_attribute(call, notes_of(call, type).attributes, type, keyval);
}

}  // namespace

FunctionTable attribute_functions() {
  return {
      WEFT_MPI(Comm_create_keyval, create_keyval<MPI_Comm>),
      WEFT_MPI(Comm_free_keyval, free_keyval<MPI_Comm>),
      WEFT_MPI(Comm_set_attr, comm_set_attr),
      WEFT_MPI(Comm_get_attr, comm_get_attr),
      WEFT_MPI(Comm_delete_attr, comm_delete_attr),
      WEFT_MPI(Keyval_create, create_keyval<MPI_Comm>),
      WEFT_MPI(Keyval_free, free_keyval<MPI_Comm>),
      WEFT_MPI(Attr_put, comm_set_attr),
      WEFT_MPI(Attr_get, comm_get_attr),
      WEFT_MPI(Attr_delete, comm_delete_attr),
      WEFT_MPI(Type_create_keyval, create_keyval<MPI_Datatype>),
      WEFT_MPI(Type_free_keyval, free_keyval<MPI_Datatype>),
      WEFT_MPI(Type_set_attr, type_set_attr),
      WEFT_MPI(Type_get_attr, type_get_attr),
      WEFT_MPI(Type_delete_attr, type_delete_attr),
  };
}

}  // namespace weft::detail::compat
