#include "mpi/loader/rank_pipes.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <string>
#include <system_error>
#include <utility>

#include "mpi/loader/rank_program.hpp"

namespace weft::detail {
namespace {

using Inode = std::pair<dev_t, ino_t>;

thread_local bool holds_pipe_list = false;

Inode inode_behind(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? Inode(status.st_dev, status.st_ino) : Inode();
}

std::multimap<Inode, int> open_descriptors() {
  std::multimap<Inode, int> found;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", none)) {
    const int descriptor = std::stoi(entry.path().filename());
    found.emplace(inode_behind(descriptor), descriptor);
  }
  return found;
}

}  // namespace

struct PipeList::Owners {
  static Owners& instance() {
    static auto* const owners = new Owners;
    return *owners;
  }

  std::mutex mutex;
  std::map<Inode, const RankProgram*> ranks;
  std::size_t size_to_prune_at = 0;
};

PipeList::PipeList() : owners_(Owners::instance()), lock_(owners_.mutex) { holds_pipe_list = true; }

PipeList::~PipeList() { holds_pipe_list = false; }

bool PipeList::is_held() { return holds_pipe_list; }

void PipeList::add(int descriptor) {
  if (is_forked_process()) return;
  owners_.ranks[inode_behind(descriptor)] = RankProgram::current();
  if (owners_.ranks.size() < owners_.size_to_prune_at) return;
  const auto open = open_descriptors();
  std::erase_if(owners_.ranks, [&](const auto& entry) { return !open.contains(entry.first); });
  owners_.size_to_prune_at = 2 * open.size();
}

std::vector<int> PipeList::of_other_ranks() const {
  std::vector<int> descriptors;
  if (owners_.ranks.empty()) return descriptors;
  for (const auto& [inode, descriptor] : open_descriptors()) {
    const auto owner = owners_.ranks.find(inode);
    if (owner != owners_.ranks.end() && owner->second != RankProgram::current())
      descriptors.push_back(descriptor);
  }
  return descriptors;
}

}  // namespace weft::detail
