// Checks that `node_local` tells the hosts apart. With any argument, it then reduces for ever.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include <weft/team.hpp>

namespace {

using HostName = std::array<char, 64>;

void check_nodes(const weft::Comm& world) {
  HostName mine{};
  gethostname(mine.data(), mine.size() - 1);
  std::vector<char> names(mine.size() * world.size());
  world.allgather(mine, names);
  std::vector<int> expected;
  for (int rank = 0; rank < world.size(); ++rank) {
    if (std::equal(mine.begin(), mine.end(), &names[mine.size() * rank])) expected.push_back(rank);
  }

  const weft::Comm node = world.node_local();
  std::vector<int> found(node.size());
  node.allgather(world.rank(), found);
  if (found != expected) throw std::runtime_error("node_local is not the ranks of this host");
  if (node.size() == world.size()) throw std::runtime_error("the job has only one host");
  if (node.rank() == 0) {
    std::printf("%s has %d of %d ranks\n", mine.data(), node.size(), world.size());
  }
}

}  // namespace

int main(int argc, char** /*argv*/) {
  return weft::run([=](weft::Comm& world) {
    check_nodes(world);
    if (argc == 1) return;
    for (int round = 0;; round = world.allreduce(round + 1, weft::max)) {
      if (round == 10 && world.rank() == 0) std::fputs("running\n", stderr);
    }
  });
}
