#include "mpi/loader/rank_linker.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include <weft/error.hpp>

#include "lib/job/rank_stack.hpp"
#include "mpi/loader/sentinels.hpp"
#include "mpi/loader/traps.hpp"
#include "mpi/loader/weft_libraries.hpp"

namespace weft::detail {
namespace {

/// Gives false if it was there.
bool append_once(SearchList& list, LoadedObject* object) {
  if (std::ranges::find(list, object) != list.end()) return false;
  list.push_back(object);
  return true;
}

/// The order in which symbols are looked for: breadth first, but a filter follows its filtees.
SearchList search_order(LoadedObject& root) {
  SearchList list{&root};
  for (std::size_t next = 0; next < list.size(); ++next) {
    for (LoadedObject* dependency : list[next]->dependencies) append_once(list, dependency);
  }
  for (LoadedObject* object : SearchList(list)) {
    for (LoadedObject* filtee : object->filtees) {
      const auto filter = std::ranges::find(list, object);
      const auto later = std::find(filter, list.end(), filtee);
      if (later != list.end()) std::rotate(filter, later, later + 1);
    }
  }
  return list;
}

/// Each object follows those that it needs or is bound to. Otherwise, the last one found comes
/// first.
SearchList dependencies_first(const SearchList& found) {
  SearchList seen;
  SearchList order;
  const auto visit = [&](const auto& self, LoadedObject* object) -> void {
    if (!append_once(seen, object)) return;
    for (LoadedObject* dependency : object->dependencies) self(self, dependency);
    for (LoadedObject* plugin : object->bound_plugins) self(self, plugin);
    order.push_back(object);
  };
  std::for_each(found.rbegin(), found.rend(), [&](LoadedObject* each) { visit(visit, each); });
  return order;
}

std::vector<std::string> preloaded_names() {
  const char* const variable = std::getenv("LD_PRELOAD");
  std::string text = variable != nullptr ? variable : "";
  std::ranges::replace(text, ':', ' ');
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

RankLinker::RankLinker(LibrarySearch& search) : search_(search) {
  LoadedObject& root = add(search.executable(), {});
  for (const std::string& name : preloaded_names())
    root.dependencies.push_back(&add(search.find(name, root.file), name));
  add_dependencies(root);
  global_ = program_ = search_order(root);
  for (LoadedObject* object : program_) {
    object->stays = true;
    if (object->role == LibraryRole::c_library) c_library_ = object;
  }
  if (c_library_ == nullptr)
    throw UsageError(fmt::format("{} is not linked to the C library", root.file.path()));
  check_common_heap(program_);
}

std::vector<std::string> RankLinker::preloads_for_process() {
  std::vector<std::string> names = preloaded_names();
  std::erase_if(names, [&](const std::string& name) {
    const LoadedObject& object = *named(name);
    const std::span<const char> symbols = object.file.table<char>(DT_STRTAB, DT_STRSZ);
    return is_copied(object.role) &&
           std::string_view(symbols.data(), symbols.size()).find("MPI_") != std::string_view::npos;
  });
  return names;
}

LoadedObject* RankLinker::named(std::string_view name) {
  const auto found = std::ranges::find_if(objects_, [&](const LoadedObject& object) {
    return std::ranges::find(object.names, name) != object.names.end();
  });
  return found == objects_.end() ? nullptr : &*found;
}

LoadedObject* RankLinker::loaded_from(const ElfFile& file) {
  const auto found =
      std::ranges::find(objects_, &file, [](const LoadedObject& each) { return &each.file; });
  return found == objects_.end() ? nullptr : &*found;
}

LoadedObject& RankLinker::add(const ElfFile& wanted, std::string_view name) {
  const ElfFile& file = file_in_place_of(wanted, search_);
  LoadedObject* object = loaded_from(file);
  if (object == nullptr) {
    object = &objects_.emplace_back(file);
    if (!file.text(DT_SONAME).empty()) object->names.emplace_back(file.text(DT_SONAME));
    if (const Elf64_Phdr* tls = file.segment(PT_TLS); tls != nullptr && is_copied(object->role))
      object->tls_offset = tls_.allocate(*tls);
  }
  if (!name.empty()) object->names.emplace_back(name);
  return *object;
}

// New objects are at the end of the list, which grows while this walks it.
void RankLinker::add_dependencies(LoadedObject& root) {
  for (LoadedObject& object : objects_) {
    if (object.root != nullptr) continue;
    object.root = &root;
    // What a shared library needs is the process's business.
    if (!is_copied(object.role)) continue;
    const auto depend_on = [&](std::string_view name, bool is_filtee) {
      LoadedObject* dependency = named(name);
      if (dependency == nullptr) {
        dependency = &add(is_filtee ? search_.find_filtee(name, object.file)
                                    : search_.find_needed(name, object.file, root.file),
                          name);
      }
      dependency->stays = true;
      object.dependencies.push_back(dependency);
      if (is_filtee) object.filtees.push_back(dependency);
    };
    for (const std::string_view name : object.file.texts(DT_NEEDED)) depend_on(name, false);
    for (const std::string_view name : object.file.texts(DT_FILTER)) depend_on(name, true);
    for (const std::string_view name : object.file.texts(DT_AUXILIARY)) {
      try {
        depend_on(name, true);
      } catch (const UsageError&) {
        continue;  // Such a filter does without.
      }
    }
  }
}

SearchList RankLinker::scope_of(const LoadedObject& object) const {
  if (object.root == &executable()) return global_;
  SearchList first = global_;
  SearchList second = search_order(*object.root);
  if (object.root->prefers_own_scope) first.swap(second);
  for (LoadedObject* each : second) append_once(first, each);
  return first;
}

void RankLinker::link(LoadedObject& root, bool lazy) {
  SearchList fresh = dependencies_first(search_order(root));
  std::erase_if(fresh, [](const LoadedObject* object) { return object->handle != nullptr; });
  for (LoadedObject* object : fresh) object->map();
  announce_libraries();
  SpareStack::allow_code_if_needed();
  std::erase_if(fresh, [](const LoadedObject* object) { return !is_copied(object->role); });

  const SearchList scope = scope_of(root);
  find_sentinels(scope, sentinels_);
  for (LoadedObject* object : fresh) relocator_.relocate(*object, scope, lazy);
  relocator_.finish();
  for (const LoadedObject* object : fresh) {
    object->protect_relro(PROT_READ);
    if (const Elf64_Phdr* tls = object->file.segment(PT_TLS)) {
      tls_.add_block(object->tls_offset, tls->p_memsz,
                     {object->at<std::byte>(tls->p_vaddr), tls->p_filesz});
    }
  }
}

void RankLinker::load() { link(executable(), true); }

void RankLinker::construct(LoadedObject& root, const MainArguments& arguments) {
  for (LoadedObject* object : dependencies_first(search_order(root))) {
    {
      const std::scoped_lock lock(mutex_);
      if (!is_copied(object->role) || std::exchange(object->constructed, true)) continue;
    }
    object->run_constructors(arguments);
  }
}

void RankLinker::construct_libraries(const MainArguments& arguments) {
  executable().constructed = true;
  construct(executable(), arguments);
}

void RankLinker::destruct() {
  // Each object comes before those that it needs, and otherwise in the order of loading.
  SearchList order;
  {
    const std::scoped_lock lock(mutex_);
    for (LoadedObject& object : objects_) {
      object.stays = true;
      if (&object != &executable()) order.push_back(&object);
    }
    order = dependencies_first(order);
    std::erase_if(order, [](const LoadedObject* object) { return !object->constructed; });
  }
  executable().run_destructors();
  std::for_each(order.rbegin(), order.rend(), [](auto* object) { object->run_destructors(); });
}

LoadedObject& RankLinker::holder_of(const void* code) {
  const auto found = std::ranges::find_if(
      objects_, [&](const LoadedObject& object) { return object.handle && object.holds(code); });
  return found == objects_.end() ? executable() : *found;
}

LoadedObject& RankLinker::with_handle(void* handle) {
  const auto found = std::ranges::find_if(
      objects_, [&](const LoadedObject& object) { return object.handle.get() == handle; });
  if (found == objects_.end()) throw UsageError("shared object not open");
  return *found;
}

LoadedObject& RankLinker::load_plugin(const ElfFile& file, std::string_view name, int flags) {
  const std::size_t count_before = objects_.size();
  try {
    LoadedObject& plugin = add(file, name);
    plugin.is_plugin = true;
    plugin.prefers_own_scope = (flags & RTLD_DEEPBIND) != 0;
    add_dependencies(plugin);
    check_common_heap(scope_of(plugin));
    if (!tls_.fits()) {
      stop_job(
          fmt::format("opened {}, and its plug-ins need more than {} KiB of thread-local "
                      "storage. Name the library in LD_PRELOAD",
                      file.path(), plugin_tls_bytes >> 10));
    }
    link(plugin, (flags & RTLD_NOW) == 0);
    return plugin;
  } catch (const std::exception&) {
    relocator_.cancel();
    while (objects_.size() > count_before) objects_.pop_back();
    throw;
  }
}

void* RankLinker::open(const char* name, int flags, const void* caller,
                       const MainArguments& arguments) {
  if (name == nullptr || *name == '\0') return executable().handle.get();
  const std::scoped_lock lock(mutex_);
  LoadedObject* object = named(name);
  if (object == nullptr) {
    const ElfFile& file = search_.find(name, holder_of(caller).file);
    object = loaded_from(file);
    if (object == nullptr && (flags & RTLD_NOLOAD) != 0) return nullptr;
    if (object == nullptr) object = &load_plugin(file, name, flags);
  }
  ++object->opened;
  if ((flags & RTLD_NODELETE) != 0 || (object->file.dynamic(DT_FLAGS_1) & DF_1_NODELETE) != 0)
    object->stays = true;
  if ((flags & RTLD_GLOBAL) != 0) {
    for (LoadedObject* each : search_order(*object)) append_once(global_, each);
  }
  construct(*object, arguments);
  return object->handle.get();
}

void* RankLinker::find(void* handle, const SymbolQuery& query, const void* caller) {
  const std::scoped_lock lock(mutex_);
  const bool is_relative = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  LoadedObject& object = is_relative ? holder_of(caller) : with_handle(handle);
  SearchList scope;
  if (handle == RTLD_NEXT) {
    scope = object.root == &executable() ? global_ : search_order(*object.root);
    scope.erase(scope.begin(), std::ranges::find(scope, &object) + 1);
  } else {
    scope = is_relative || &object == &executable() ? scope_of(object) : search_order(object);
  }
  if (const Definition found = relocator_.unify(look_up(scope, query))) {
    if (handle == RTLD_DEFAULT) object.bind_to(*found.object);
    return address_for_program(found);
  }
  throw UsageError(fmt::format("{}: undefined symbol: {}", object.file.path(), query.name));
}

void RankLinker::close(void* handle) {
  const std::scoped_lock lock(mutex_);
  LoadedObject& object = with_handle(handle);
  if (--object.opened > 0 || object.stays || !is_copied(object.role)) return;
  if (object.constructed) object.run_destructors();
  std::erase(global_, &object);
  closed_.splice(closed_.end(), objects_, std::ranges::find_if(objects_, [&](const auto& each) {
                   return &each == &object;
                 }));
}

std::vector<const LoadedObject*> RankLinker::copies() {
  const std::scoped_lock lock(mutex_);
  std::vector<const LoadedObject*> found;
  for (const LoadedObject& object : objects_) {
    if (is_copied(object.role) && object.handle) found.push_back(&object);
  }
  return found;
}

}  // namespace weft::detail
