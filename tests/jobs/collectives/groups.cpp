#include <algorithm>
#include <array>
#include <climits>
#include <utility>
#include <vector>

#include "tests/support/collective_case.hpp"
#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

/// Checks that `child` holds these ranks of `parent`, in this order, and that it works.
void expect_members(const Comm& child, const Comm& parent, const std::vector<int>& members) {
  if (!EXPECT_EQ(child.size(), members.size())) return;
  EXPECT_EQ(members.at(child.rank()), parent.rank());
  for (int rank = 0; rank < child.size(); ++rank) {
    EXPECT_EQ(child.process_of(rank), parent.process_of(members[rank]));
    EXPECT_EQ(child.thread_of(rank), parent.thread_of(members[rank]));
  }
  std::vector<int> gathered(child.size());
  child.allgather(parent.rank(), gathered);
  EXPECT_EQ(gathered, members);

  int got = -1;
  EXPECT_EQ(child.sendrecv(parent.rank(), right_of(child), got, any_source).source, left_of(child));
  EXPECT_EQ(got, members[left_of(child)]);
}

/// Splits by chance, and again inside the result.
void split_randomly(const Comm& parent, std::uint64_t seed, int depth) {
  constexpr std::array colors{no_color, 0, 0, 0, INT_MAX, INT_MAX};
  constexpr std::array keys{INT_MIN, -1, 0, 0, 5, INT_MAX};
  const auto color = [&](int rank) { return Random(mix(seed, rank)).pick(colors); };
  const auto key = [&](int rank) { return Random(mix(rank, seed)).pick(keys); };

  const Comm child = parent.split(color(parent.rank()), key(parent.rank()));
  if (color(parent.rank()) == no_color) {
    EXPECT(!child);
    return;
  }
  std::vector<int> members;
  for (int rank = 0; rank < parent.size(); ++rank) {
    if (color(rank) == color(parent.rank())) members.push_back(rank);
  }
  std::stable_sort(members.begin(), members.end(), [&](int a, int b) { return key(a) < key(b); });
  expect_members(child, parent, members);
  check_random_collectives(child, 2, seed);
  if (depth > 0) split_randomly(child, mix(seed), depth - 1);
}

}  // namespace

TEST_CASE("split orders each color by key and then by rank", "[collectives]") {
  at_every_shape([](Comm& world) {
    for (int round = 0; round < 15; ++round) split_randomly(world, round, 2);
    EXPECT(!world.split(no_color));
  });
}

TEST_CASE("dup, process_local and node_local keep the order of their parent", "[collectives]") {
  at_every_shape([](Comm& world) {
    const Comm parent = world.split(0, -world.rank());
    std::vector<int> everyone;
    std::vector<int> siblings;
    for (int rank = 0; rank < parent.size(); ++rank) {
      everyone.push_back(rank);
      if (parent.process_of(rank) == parent.process_of(parent.rank())) siblings.push_back(rank);
    }
    expect_members(parent.dup(), parent, everyone);
    expect_members(parent.process_local(), parent, siblings);

    const Comm node = parent.node_local();
    const std::vector<int> neighbours = node.allgatherv(parent.rank()).data;
    EXPECT(std::ranges::is_sorted(neighbours) && std::ranges::includes(neighbours, siblings));
    expect_members(node, parent, neighbours);
  });
}

TEST_CASE("Equal tags on a parent and its children do not meet", "[collectives]") {
  at_every_shape([](Comm& world) {
    const Comm child = world.dup();
    const Comm grandchild = child.dup();
    const std::array<const Comm*, 3> comms{&world, &child, &grandchild};
    for (int i = 0; i < 3; ++i) comms[i]->send(i, right_of(world), Tag{7});
    for (int i = 2; i >= 0; --i) {
      EXPECT_EQ(comms[i]->recv_vector<int>(any_source, any_tag), std::vector{i});
    }
  });
}

TEST_CASE("Communicators that are made in different ways keep their messages apart",
          "[collectives]") {
  at_every_shape([](Comm& world) {
    std::vector<Comm> comms;
    comms.push_back(world.split(0, -world.rank()));
    for (int parent = 0; parent < 4; ++parent) {
      comms.push_back(comms[parent].process_local());
      comms.push_back(comms[parent].dup());
      comms.push_back(comms[parent].split(world.rank() % 2, world.rank()));
    }
    const int count = static_cast<int>(comms.size());
    for (int i = 0; i < count; ++i) comms[i].send(i, comms[i].rank());
    for (int i = count - 1; i >= 0; --i)
      EXPECT_EQ(comms[i].recv_vector<int>(any_source), std::vector{i});
  });
}

TEST_CASE("A message left on a dropped communicator never reaches a later one", "[collectives]") {
  at_every_shape([](Comm& world) {
    for (int round = 0; round < 20; ++round) {
      const Comm comm = world.dup();
      comm.send(round, right_of(comm));
      comm.send(-1, right_of(comm));
      EXPECT_EQ(comm.recv_vector<int>(any_source), std::vector{round});
    }
  });
}

TEST_CASE("Requests and messages outlive their communicator, which moves", "[collectives]") {
  at_every_shape([](Comm& world) {
    const Bytes data = payload(large_bytes, world.rank());
    Bytes room = blank(large_bytes);
    const int one = 1;
    int total = 0;
    std::vector<Request> requests;
    Message message;
    {
      Comm first = world.dup();
      first.send(5, right_of(world), Tag{1});
      message = first.mprobe(left_of(world), Tag{1});
      requests.push_back(first.irecv(room, left_of(world)));
      const Comm second = std::move(first);
      requests.push_back(second.iallreduce(one, total, sum));
      requests.push_back(second.isend(data, right_of(world)));
    }
    wait_all(requests);
    expect_payload(room, left_of(world));
    EXPECT_EQ(total, world.size());
    expect_status(message.status(), left_of(world), Tag{1}, sizeof(int));
  });
}

}  // namespace weft::test
