// The functions on datatypes that cannot simply be the site's.

#include <limits>
#include <span>
#include <utility>

#include "mpi/compat/function_table.hpp"
#include "mpi/compat/staging.hpp"

namespace weft::detail::compat {

const TypeObject& TypeTable::find_any(MPI_Datatype handle) {
  const TypeObject* type = find_decoded(handle);
  if (type == nullptr) {
    std::shared_ptr<TypeObject> decoded = decode_type(handles_.to_site(handle));
    decoded->handle = handle;
    type = decoded.get();
    all_.emplace(handle, std::move(decoded));
  }
  recent_[slot_of(handle)] = {handle, type};
  return *type;
}

const TypeObject* TypeTable::find_decoded(MPI_Datatype handle) const {
  const auto found = all_.find(handle);
  return found != all_.end() ? found->second.get() : nullptr;
}

void TypeTable::forget(MPI_Datatype handle) {
  recent_[slot_of(handle)] = {};
  all_.erase(handle);
}

void TypeTable::release(MPI_Datatype handle) {
  released_.push_back(handle);
  std::erase_if(released_, [&](MPI_Datatype each) {
    const auto found = all_.find(each);
    if (found != all_.end() && found->second->is_known_to_operator && found->second.use_count() > 1)
      return false;
    forget(each);
    ask_site(PMPI_Type_free, &each);
    return true;
  });
}

TypeNotes& notes_of(MpiCall& call, MPI_Datatype type) {
  if (type == MPI_Datatype{} || call.is(type, MPI_DATATYPE_NULL))
    refuse(MPI_ERR_TYPE, "the datatype is null");
  return call.rank.type_notes[type];
}

namespace {

int int_or_undefined(std::int64_t value) {
  return value <= std::numeric_limits<int>::max() ? static_cast<int>(value) : MPI_UNDEFINED;
}

void type_size(MpiCall& call, MPI_Datatype handle, int& size) {
  if (const TypeObject* type = call.rank.types.find_decoded(handle)) {
    size = int_or_undefined(type->size_bytes);
  } else {
    ask_site(PMPI_Type_size, call.rank.handles.to_site(handle), &size);
  }
}

void get_count(MpiCall& call, const MPI_Status& status, MPI_Datatype handle, int& count) {
  const std::int64_t size = call.type_of(handle).size_bytes;
  const std::int64_t bytes = bytes_in_status(status);
  const std::int64_t items = size > 0 ? how_many(bytes, size) : 0;
  count = size == 0 || items * size == bytes ? int_or_undefined(items) : MPI_UNDEFINED;
}

void type_create_struct(MpiCall& call, int count, const int* lengths, const MPI_Aint* offsets,
                        const MPI_Datatype* types, MPI_Datatype& made) {
  check_count(count);
  if (count > 0 && types == nullptr) refuse(MPI_ERR_ARG, "the array of datatypes is null");
  std::vector<MPI_Datatype> at_site(types, types + count);
  for (MPI_Datatype& type : at_site) type = call.rank.handles.to_site(type);
  ask_site(PMPI_Type_create_struct, count, lengths, offsets, at_site.data(), &made);
}

void type_get_contents(MpiCall& call, MPI_Datatype type, int most_integers, int most_addresses,
                       int most_types, int* integers, MPI_Aint* addresses, MPI_Datatype* types) {
  type = call.rank.handles.to_site(type);
  ask_site(PMPI_Type_get_contents, type, most_integers, most_addresses, most_types, integers,
           addresses, types);
  int unused = 0;
  int count = 0;
  ask_site(PMPI_Type_get_envelope, type, &unused, &unused, &count, &unused);
  for (MPI_Datatype& part : std::span(types, count)) {
    part = call.for_program(part);
    if (call.rank.type_notes.contains(part)) ++notes_of(call, part).further_references;
  }
}

void type_dup(MpiCall& call, MPI_Datatype type, MPI_Datatype& made) {
  ask_site(PMPI_Type_dup, call.rank.handles.to_site(type), &made);
  if (!call.rank.type_notes.contains(type)) return;
  const TypeNotes& original = notes_of(call, type);
  TypeNotes& copy = notes_of(call, made);
  check_callback(original.attributes.copy_to(type, copy.attributes));
}

void type_free(MpiCall& call, MPI_Datatype& handle) {
  TypeNotes& notes = notes_of(call, handle);
  if (is_predefined_type(call.rank.handles.to_site(handle)))
    refuse(MPI_ERR_TYPE, "a predefined datatype cannot be freed");
  if (notes.further_references > 0) {
    --notes.further_references;
  } else {
    check_callback(notes.attributes.clear(handle));
    call.rank.type_notes.erase(handle);
  }
  call.rank.types.release(handle);
  handle = call.for_program(MPI_DATATYPE_NULL);
}

void type_set_name(MpiCall& call, MPI_Datatype type, const char& name) {
  notes_of(call, type).name = &name;
}

void type_get_name(MpiCall& call, MPI_Datatype type, char& name, int& characters) {
  if (const std::optional<std::string>& own = notes_of(call, type).name) {
    characters = write_string(*own, &name, MPI_MAX_OBJECT_NAME);
  } else {
    ask_site(PMPI_Type_get_name, call.rank.handles.to_site(type), &name, &characters);
  }
}

/// Advances the position in a packed buffer past `data`, and returns where that lies.
Buffer next_packed(const TypedData& data, const void* packed, int size, int& position) {
  if (size < 0 || position < 0) refuse(MPI_ERR_ARG, "the size or the position is negative");
  if (data.bytes() > size - position) {
    refuse(MPI_ERR_TRUNCATE, "{} bytes do not fit in the {} that remain of the packed buffer",
           data.bytes(), size - position);
  }
  const int start = std::exchange(position, position + static_cast<int>(data.bytes()));
  return data.packed_at(displaced(packed, start));
}

void pack(MpiCall& call, const void* address, int count, MPI_Datatype type, void* packed, int size,
          int& position, CommObject& /*comm*/) {
  const TypedData data = call.data(address, count, type);
  pack_data(call, next_packed(data, packed, size, position), data);
}

void unpack(MpiCall& call, const void* packed, int size, int& position, void* address, int count,
            MPI_Datatype type, CommObject& /*comm*/) {
  const TypedData data = call.data(address, count, type);
  // Open MPI lets a program unpack from an empty message, and gives it nothing.
  if (size != 0) unpack_data(call, data, next_packed(data, packed, size, position));
}

void pack_size(MpiCall& call, int count, MPI_Datatype type, CommObject& /*comm*/, int& size) {
  check_count(count);
  int each = 0;
  type_size(call, type, each);
  const std::int64_t bytes = std::int64_t{count} * each;
  if (bytes < 0 || bytes > std::numeric_limits<int>::max())
    refuse(MPI_ERR_COUNT, "the packed size does not fit in an int");
  size = static_cast<int>(bytes);
}

}  // namespace

FunctionTable type_functions() {
  return {
      WEFT_MPI(Type_size, type_size),
      WEFT_MPI(Get_count, get_count),
      WEFT_MPI(Type_create_struct, type_create_struct),
      WEFT_MPI(Type_get_contents, type_get_contents),
      WEFT_MPI(Type_dup, type_dup),
      WEFT_MPI(Type_free, type_free),
      WEFT_MPI(Type_set_name, type_set_name),
      WEFT_MPI(Type_get_name, type_get_name),
      WEFT_MPI(Pack, pack),
      WEFT_MPI(Unpack, unpack),
      WEFT_MPI(Pack_size, pack_size),
  };
}

}  // namespace weft::detail::compat
