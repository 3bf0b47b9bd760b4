#pragma once

#include <mpi.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace weft::detail::compat {

/// The key of an attribute, with the program's callbacks. Either may be null.
template <class Handle>
struct Keyval {
  int number;
  int (*copy)(Handle, int, void* state, void* value, void* copied, int* keeps);
  int (*erase)(Handle, int, void* value, void* state);
  void* state;
};

/// The keys that the program has made for one kind of object, by their numbers.
template <class Handle>
using Keyvals = std::map<int, std::shared_ptr<const Keyval<Handle>>>;

/// The attributes of one object, in the order in which they were set. A function
/// that returns an `int` gives the code of the callback that failed, or `MPI_SUCCESS`. Callbacks
/// may change the set, so no iterator is kept across one.
template <class Handle>
class AttributeSet {
 public:
  using Key = std::shared_ptr<const Keyval<Handle>>;

  [[nodiscard]] void* const* find(int number) const {
    const auto found = std::ranges::find(attributes_, number, number_of);
    return found != attributes_.end() ? &found->value : nullptr;
  }

  [[nodiscard]] int set(Handle owner, Key key, void* value) {
    const int code = erase(owner, key->number);
    if (code == MPI_SUCCESS) attributes_.push_back({std::move(key), value});
    return code;
  }

  [[nodiscard]] int erase(Handle owner, int number) {
    const auto found = std::ranges::find(attributes_, number, number_of);
    if (found == attributes_.end()) return MPI_SUCCESS;
    const auto [key, value] = *found;
    const int code = key->erase != nullptr ? key->erase(owner, number, value, key->state) : 0;
    if (code == MPI_SUCCESS)
      std::erase_if(attributes_, [&](const Attribute& each) { return number_of(each) == number; });
    return code;
  }

  /// The newest goes first, as `MPI_Finalize` requires.
  [[nodiscard]] int clear(Handle owner) {
    int code = MPI_SUCCESS;
    while (code == MPI_SUCCESS && !attributes_.empty())
      code = erase(owner, number_of(attributes_.back()));
    return code;
  }

  [[nodiscard]] int copy_to(Handle owner, AttributeSet& duplicate) const {
    for (const auto& [key, value] : std::vector(attributes_)) {
      if (key->copy == nullptr) continue;
      void* copied = nullptr;
      int keeps = 0;
      const int code =
          key->copy(owner, key->number, key->state, value, static_cast<void*>(&copied), &keeps);
      if (code != MPI_SUCCESS) return code;
      if (keeps != 0) duplicate.attributes_.push_back({key, copied});
    }
    return MPI_SUCCESS;
  }

 private:
  struct Attribute {
    Key key;
    void* value;
  };
  static int number_of(const Attribute& attribute) { return attribute.key->number; }

  std::vector<Attribute> attributes_;
};

}  // namespace weft::detail::compat
