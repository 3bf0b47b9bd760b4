#include "lib/job/binding.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "lib/job/machine.hpp"

namespace weft::detail {
namespace {

template <class Body>
void run_openmp_region(const OpenMpRuntime& runtime, int threads, Body body) {
  runtime.parallel([](void* state) { (*static_cast<Body*>(state))(); }, &body,
                   static_cast<unsigned>(threads), 0);
}

}  // namespace

BindingScope::BindingScope(const Binding& binding) : binding_(binding) {
  if (binding.cpus.empty() && binding.openmp.empty()) return;
  previous_cpus_ = allowed_cpus();
  const std::vector<int>& cpus = binding.cpus.empty() ? previous_cpus_ : binding.cpus;
  // This comes first, since a runtime binds a thread when that first leads a team.
  for (const OpenMpRuntime& runtime : binding.openmp) {
    previous_sizes_.push_back(runtime.get_max_threads());
    runtime.set_num_threads(binding.team_size);
    bind_team(runtime, cpus);
  }
  bind_thread(cpus);
  const bool has_own_cpus = !binding.cores.empty() && cpus != previous_cpus_;
  if (has_own_cpus && !std::ranges::all_of(binding.openmp, &OpenMpRuntime::binds))
    threads_before_ = count_threads();
}

BindingScope::~BindingScope() {
  if (previous_cpus_.empty()) return;
  for (std::size_t i = 0; i < previous_sizes_.size(); ++i)
    binding_.openmp[i].set_num_threads(previous_sizes_[i]);
  try {
    bind_thread(previous_cpus_);
    release_threads();
  } catch (const std::exception&) {
    return;  // Out of memory: threads keep the narrower binding.
  }
}

void BindingScope::bind_team(const OpenMpRuntime& runtime, const std::vector<int>& cpus) {
  // libgomp's pool does not survive a fork: the child's first region waits for it for ever. So a
  // thread that had no pool is left with none, if new threads will inherit its binding anyway.
  const bool may_end_pool =
      binding_.team_size > 1 && runtime.pause_resource_all != nullptr && !runtime.binds();
  const std::vector<int> older = may_end_pool ? thread_ids() : std::vector<int>();
  std::vector<int> ids(binding_.team_size);
  run_openmp_region(runtime, binding_.team_size,
                    [&] { ids[runtime.get_thread_num()] = thread_id(); });
  if (may_end_pool &&
      std::find_first_of(ids.begin() + 1, ids.end(), older.begin(), older.end()) == ids.end()) {
    constexpr int omp_pause_soft = 1;
    runtime.pause_resource_all(omp_pause_soft);
    return;
  }
  // The leader keeps all of the rank's cores, for any other threads that it starts.
  const bool pins = runtime.binds() && binding_.cores.size() >= ids.size();
  for (std::size_t member = 1; member < ids.size() && ids[member] != 0; ++member) {
    const std::vector<int>& to =
        pins ? binding_.cores[member * binding_.cores.size() / ids.size()] : cpus;
    std::vector<int> from = allowed_cpus(ids[member]);
    if (from == to) continue;
    members_.push_back({ids[member], std::move(from), to});
    bind_thread(to, ids[member]);
  }
}

void BindingScope::release_threads() const {
  for (const MovedThread& member : members_) {
    // A region of another size may have ended the thread, or moved it.
    if (allowed_cpus(member.id) == member.to) bind_thread(member.from, member.id);
  }
  // libgomp's new threads inherit their leader's binding, and stay in its pool.
  if (threads_before_ && (binding_.team_size > 1 || count_threads() != *threads_before_)) {
    for (const int id : thread_ids()) {
      if (allowed_cpus(id) == binding_.cpus) bind_thread(previous_cpus_, id);
    }
  }
}

}  // namespace weft::detail
