// The loops whose instructions and system calls costs_test.py counts. One thread takes the part of
// each rank in turn, so nothing waits, and the counts depend on neither the cores nor the timing.

#include <valgrind/callgrind.h>

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/simulation.hpp"

namespace weft::test {

/// Callgrind counts only inside this.
extern "C" [[gnu::noinline]] void counted_call(void (*work)(void*), void* state) {
  work(state);
  __asm__ volatile("");  // Not a tail call.
}

namespace {

// A ring grows to its steady size after some 200 messages.
constexpr int warm_up_rounds = 500;
constexpr int counted_rounds = 1000;

template <class Work>
void count_in(int round, Work work) {
  if (round < 0) return work();
  // Setting up runs several times faster without it.
  if (round == 0) CALLGRIND_START_INSTRUMENTATION;
  counted_call([](void* state) { (*static_cast<Work*>(state))(); }, &work);
}

template <class Main, class... Arguments>
void with_team(int threads, Main main, Arguments... arguments) {
  Job job = even_job(1, threads);
  job.oversubscribed = false;
  Simulation(job).run_processes([&](int /*process*/, Team& team) { main(team, arguments...); });
}

/// On threads that have ended when it returns. Callgrind would charge the counted call with a
/// system call that one of `Team::run`'s threads makes on its way to sleep.
void in_every_rank(Team& team, const Body& body) {
  std::vector<std::jthread> threads;
  threads.reserve(team.threads());
  for (int thread = 0; thread < team.threads(); ++thread)
    threads.emplace_back([&, thread] { body(team.attach(thread).world()); });
}

/// Gives the first two ranks a channel from every rank.
void open_channels(Team& team) {
  for (int thread = 0; thread < team.threads(); ++thread) {
    for (const int peer : {0, 1}) team.attach(thread).world().send(thread, peer);
  }
  int sender = -1;
  for (int thread = 0; thread < team.threads(); ++thread) {
    for (const int peer : {0, 1}) team.attach(peer).world().recv(sender, thread);
  }
}

/// Each hop is a receive, a test that finds nothing, the send, and the wait.
void ping_pong(Team& team) {
  open_channels(team);
  for (int round = -warm_up_rounds; round < counted_rounds; ++round) {
    const int from = round & 1;
    const int to = 1 - from;
    double got = 0.5;
    Request receive;
    {
      const Attachment rank = team.attach(to);
      count_in(round, [&] {
        receive = rank.world().irecv(got, from);
        if (receive.test()) got = 0.5;
      });
    }
    {
      const Attachment rank = team.attach(from);
      count_in(round, [&] { rank.world().send(static_cast<double>(round), to); });
    }
    const Attachment rank = team.attach(to);
    count_in(round, [&] { receive.wait(); });
    EXPECT(got == round);
  }
}

/// Jumps about among the pending tags.
int tag_of(int round, int pending) {
  return static_cast<int>(std::int64_t{round + warm_up_rounds} * 7919 % pending);
}

/// The sends are synchronous, so that few and many messages wait in the same form.
void match_among_messages(Team& team, int pending) {
  std::vector<int> tags(pending);
  std::iota(tags.begin(), tags.end(), 0);
  std::vector<Request> sends(pending);
  const auto send = [&](int tag) {
    const Attachment rank = team.attach(0);
    if (sends[tag].test()) sends[tag] = rank.world().issend(tags[tag], 1, Tag{tag});
  };
  const auto let_arrive = [&](int tag) { return team.attach(1).world().probe(0, Tag{tag}); };
  for (const int tag : tags) send(tag);
  let_arrive(pending - 1);

  int got = -1;
  for (int round = -warm_up_rounds; round < counted_rounds; ++round) {
    const int tag = tag_of(round, pending);
    {
      const Attachment rank = team.attach(1);
      count_in(round, [&] { rank.world().recv(got, 0, Tag{tag}); });
    }
    EXPECT_EQ(got, tag);
    send(tag);
    let_arrive(tag);
  }
  CALLGRIND_STOP_INSTRUMENTATION;
  for (const int tag : tags) team.attach(1).world().recv(got, 0, Tag{tag});
  const Attachment rank = team.attach(0);
  wait_all(sends);
}

void match_among_receives(Team& team, int pending) {
  std::vector<int> got(pending, -1);
  std::vector<Request> receives(pending);
  for (int tag = 0; tag < pending; ++tag)
    receives[tag] = team.attach(1).world().irecv(got[tag], 0, Tag{tag});

  for (int round = -warm_up_rounds; round < counted_rounds; ++round) {
    const int tag = tag_of(round, pending);
    team.attach(0).world().send(round, 1, Tag{tag});
    const Attachment rank = team.attach(1);
    count_in(round, [&] { receives[tag].wait(); });
    EXPECT_EQ(got[tag], round);
    count_in(round, [&] { receives[tag] = rank.world().irecv(got[tag], 0, Tag{tag}); });
  }
  CALLGRIND_STOP_INSTRUMENTATION;
  const Attachment rank = team.attach(1);
  receives.clear();
}

/// Each round probes for a message and receives it, behind others that differ from it in a field
/// that is not wild. The arrival is counted too.
void match_wildcard(Team& team, int pending, bool wild_source, bool wild_tag) {
  std::vector<Comm> others(team.threads());
  in_every_rank(team, [&](Comm& world) { others[world.rank()] = world.dup(); });
  const int word = 0;
  std::vector<Request> backlog;
  {
    const Attachment rank = team.attach(2);
    const Comm& comm = wild_source && wild_tag ? others[2] : rank.world();
    for (int i = 0; i < pending; ++i)
      backlog.push_back(comm.issend(word, 1, Tag{wild_tag ? 0 : 1}));
    rank.world().send(word, 1, Tag{2});
  }
  int got = -1;
  team.attach(1).world().recv(got, 2, Tag{2});

  const int source = wild_source ? any_source : 0;
  const Tag tag = wild_tag ? any_tag : Tag{0};
  for (int round = -warm_up_rounds; round < counted_rounds; ++round) {
    team.attach(0).world().send(round, 1);
    const Attachment rank = team.attach(1);
    count_in(round, [&] {
      static_cast<void>(rank.world().probe(source, tag));
      rank.world().recv(got, source, tag);
    });
    EXPECT_EQ(got, round);
  }
  CALLGRIND_STOP_INSTRUMENTATION;
  {
    const Attachment rank = team.attach(1);
    const Comm& comm = wild_source && wild_tag ? others[1] : rank.world();
    for (int i = 0; i < pending; ++i) comm.recv(got, any_source, any_tag);
  }
  const Attachment rank = team.attach(2);
  wait_all(backlog);
}

using Report = std::optional<std::size_t> (*)(std::span<Request>);

std::optional<std::size_t> only(const std::vector<std::size_t>& indices) {
  return indices.size() == 1 ? std::optional(indices.front()) : std::nullopt;
}

/// Each round has a test that finds nothing, one request that completes, and a new one in its
/// place.
void report_among_requests(Team& team, int pending, Report report) {
  std::vector<int> got(pending, -1);
  std::vector<Request> receives(pending);
  for (int tag = 0; tag < pending; ++tag)
    receives[tag] = team.attach(1).world().irecv(got[tag], 0, Tag{tag});

  for (int round = -warm_up_rounds; round < counted_rounds; ++round) {
    const int tag = tag_of(round, pending);
    std::optional<std::size_t> index;
    {
      const Attachment rank = team.attach(1);
      count_in(round, [&] { index = test_any(receives); });
      EXPECT(!index);
    }
    team.attach(0).world().send(round, 1, Tag{tag});
    const Attachment rank = team.attach(1);
    count_in(round, [&] {
      index = report(receives);
      receives[tag] = rank.world().irecv(got[tag], 0, Tag{tag});
    });
    EXPECT(index == static_cast<std::size_t>(tag));
  }
  CALLGRIND_STOP_INSTRUMENTATION;
  const Attachment rank = team.attach(1);
  receives.clear();
}

/// The manual's loop, over requests that complete one at a time from the last. The program drops
/// each from its array, or not.
void drain_requests(Team& team, int left_over, bool shrinks) {
  const int pending = warm_up_rounds + counted_rounds + left_over;
  std::vector<int> got(pending, -1);
  std::vector<Request> receives(pending);
  for (int tag = 0; tag < pending; ++tag)
    receives[tag] = team.attach(1).world().irecv(got[tag], 0, Tag{tag});

  for (int round = -warm_up_rounds, tag = pending - 1; round < counted_rounds; ++round, --tag) {
    team.attach(0).world().send(round, 1, Tag{tag});
    const Attachment rank = team.attach(1);
    std::optional<std::size_t> index;
    count_in(round, [&] {
      index = wait_any(receives);
      if (shrinks) receives.pop_back();
    });
    EXPECT(index == static_cast<std::size_t>(tag));
  }
  CALLGRIND_STOP_INSTRUMENTATION;
  const Attachment rank = team.attach(1);
  receives.clear();
}

/// A barrier is pending on each communicator. They end one at a time: in any order with a wait for
/// just that one, or in turn with a wait for any.
void wait_among_communicators(Team& team, int left_over, bool any) {
  constexpr int early_rounds = 100;  // Collectives use no ring.
  const int pending = early_rounds + counted_rounds + left_over;
  std::vector<std::vector<Comm>> comms(2);
  in_every_rank(team, [&](Comm& world) {
    for (int i = 0; i < pending; ++i) comms[world.rank()].push_back(world.dup());
  });
  std::vector<Request> barriers;
  {
    const Attachment rank = team.attach(0);
    for (const Comm& comm : comms[0]) barriers.push_back(comm.ibarrier());
  }
  std::vector<bool> ended(pending);
  const auto end = [&](int i) {
    const Attachment rank = team.attach(1);
    comms[1][i].barrier();
    ended[i] = true;
  };
  for (int round = -early_rounds; round < counted_rounds; ++round) {
    const int next = any ? round + early_rounds : tag_of(round, pending);
    end(next);
    const Attachment rank = team.attach(0);
    std::optional<std::size_t> index = next;
    count_in(round, [&] {
      if (any) {
        index = wait_any(barriers);
      } else {
        barriers[next].wait();
      }
    });
    EXPECT(index == static_cast<std::size_t>(next));
  }
  CALLGRIND_STOP_INSTRUMENTATION;
  for (int i = 0; i < pending; ++i) {
    if (!ended[i]) end(i);
  }
  const Attachment rank = team.attach(0);
  wait_all(barriers);
}

/// How much is pending, in the cases that costs_test.py runs at two sizes.
int pending_count() {
  const char* given = std::getenv("WEFT_TEST_PENDING");
  return given != nullptr ? std::stoi(given) : 100;
}

/// The second rank's blocking call finds the first one's part already there.
void barrier_and_allreduce(Team& team) {
  // Vectors are known to be on the host, so no back end looks their addresses up.
  const std::vector<double> one{1};
  std::vector<double> total{0};
  for (int round = -warm_up_rounds; round < counted_rounds; ++round) {
    const bool is_barrier = (round & 1) != 0;
    Request first;
    {
      const Attachment rank = team.attach(0);
      const Comm& world = rank.world();
      count_in(round,
               [&] { first = is_barrier ? world.ibarrier() : world.iallreduce(one, total, sum); });
    }
    {
      const Attachment rank = team.attach(1);
      const Comm& world = rank.world();
      count_in(round, [&] {
        is_barrier ? world.barrier() : static_cast<void>(world.allreduce(1.0, sum));
      });
    }
    const Attachment rank = team.attach(0);
    count_in(round, [&] { first.wait(); });
    EXPECT(total.front() == 2);
  }
}

/// One rank's part in barriers and allreduces. The ranks start from the last, so each finds the
/// slots of its children there.
void part_in_tree(Team& team, int counted) {
  const double one = 1;
  std::vector<double> totals(team.threads());
  std::vector<Request> requests(team.threads());
  for (int round = -warm_up_rounds; round < counted_rounds; ++round) {
    for (int thread = team.threads() - 1; thread >= 0; --thread) {
      const Attachment rank = team.attach(thread);
      const Comm& world = rank.world();
      count_in(thread == counted ? round : -1, [&] {
        requests[thread] =
            round % 2 == 0 ? world.iallreduce(one, totals[thread], sum) : world.ibarrier();
      });
    }
    for (int thread = 0; thread < team.threads(); ++thread) {
      const Attachment rank = team.attach(thread);
      count_in(thread == counted ? round : -1, [&] { requests[thread].wait(); });
    }
    EXPECT(totals.back() == team.threads());
  }
}

}  // namespace

TEST_CASE("ping-pong among 2 threads") { with_team(2, ping_pong); }
TEST_CASE("ping-pong among 128 threads") { with_team(128, ping_pong); }
TEST_CASE("match among messages") { with_team(2, match_among_messages, pending_count()); }
TEST_CASE("match among receives") { with_team(2, match_among_receives, pending_count()); }
TEST_CASE("any source") { with_team(3, match_wildcard, pending_count(), true, false); }
TEST_CASE("any tag") { with_team(3, match_wildcard, pending_count(), false, true); }
TEST_CASE("any source and tag") { with_team(3, match_wildcard, pending_count(), true, true); }
TEST_CASE("wait_any") {
  with_team(2, report_among_requests, pending_count(),
            [](std::span<Request> all) { return wait_any(all); });
}
TEST_CASE("test_any") { with_team(2, report_among_requests, pending_count(), test_any); }
TEST_CASE("wait_some") {
  with_team(2, report_among_requests, pending_count(),
            [](std::span<Request> all) { return only(wait_some(all)); });
}
TEST_CASE("test_some") {
  with_team(2, report_among_requests, pending_count(),
            [](std::span<Request> all) { return only(test_some(all)); });
}
TEST_CASE("drain an array") { with_team(2, drain_requests, pending_count(), false); }
TEST_CASE("drain and shrink an array") { with_team(2, drain_requests, pending_count(), true); }
TEST_CASE("wait for one communicator") {
  with_team(2, wait_among_communicators, pending_count(), false);
}
TEST_CASE("wait for any communicator") {
  with_team(2, wait_among_communicators, pending_count(), true);
}
TEST_CASE("barrier and allreduce") { with_team(2, barrier_and_allreduce); }
TEST_CASE("one system call") {
  for (int round = 0; round < counted_rounds; ++round)
    count_in(round, [] { std::this_thread::yield(); });
}
TEST_CASE("barrier and allreduce on a device back end") {
  Simulation(spinning(even_job(1, 2, "emulated"))).run_processes([](int /*process*/, Team& team) {
    barrier_and_allreduce(team);
  });
}
TEST_CASE("top of a tree of 16") {
  with_team(16, [](Team& team) { part_in_tree(team, 0); });
}
TEST_CASE("top of a tree of 128") {
  with_team(128, [](Team& team) { part_in_tree(team, 0); });
}
TEST_CASE("leaf of a tree of 16") {
  with_team(16, [](Team& team) { part_in_tree(team, 1); });
}
TEST_CASE("leaf of a tree of 128") {
  with_team(128, [](Team& team) { part_in_tree(team, 1); });
}

}  // namespace weft::test
