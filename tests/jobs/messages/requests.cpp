#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

using Indices = std::vector<std::size_t>;

Indices as_indices(std::optional<std::size_t> index) { return index ? Indices{*index} : Indices{}; }

/// A send and a receive of every typical size with every rank, in a random order.
struct MixedRequests {
  MixedRequests(const Comm& world, std::uint64_t seed) {
    Random random(mix(seed, world.rank()));
    for (int peer = 0; peer < world.size(); ++peer) {
      for (int tag = 0; tag < std::ssize(typical_sizes); ++tag) {
        entries.push_back({peer, tag, true, payload(typical_sizes[tag], world.rank())});
        entries.push_back({peer, tag, false, blank(typical_sizes[tag])});
      }
    }
    random.shuffle(entries);
    for (Entry& entry : entries) {
      requests.push_back(entry.is_send ? world.isend(entry.data, entry.peer, Tag{entry.tag})
                                       : world.irecv(entry.data, entry.peer, Tag{entry.tag}));
    }
  }

  void expect_complete(std::size_t index) const {
    const Entry& entry = entries.at(index);
    if (entry.is_send) return expect_status(requests[index].status(), no_rank, any_tag, 0);
    expect_status(requests[index].status(), entry.peer, Tag{entry.tag}, std::ssize(entry.data));
    expect_payload(entry.data, entry.peer);
  }

  struct Entry {
    int peer;
    int tag;
    bool is_send;
    Bytes data;
  };
  std::vector<Entry> entries;
  std::vector<Request> requests;
};

}  // namespace

TEST_CASE("A default request is complete, and has nothing to report", "[messages]") {
  std::array<Request, 2> requests;
  CHECK(requests[0].test());
  CHECK(requests[0].wait().source == no_rank);
  CHECK(requests[0].status().bytes == 0);
  CHECK_FALSE(requests[0].cancel());
  wait_all(requests);
  CHECK(test_all(requests));
  CHECK_FALSE(wait_any(requests).has_value());
  CHECK_FALSE(test_any(requests).has_value());
  CHECK(wait_some(requests).empty());
  CHECK(test_some(requests).empty());
  CHECK(test_all({}));
}

TEST_CASE("A request moves, and keeps its status once complete", "[messages]") {
  at_every_shape([](Comm& world) {
    int got = -1;
    Request first = world.irecv(got, left_of(world), Tag{2});
    expect_pending(first);
    EXPECT_THROWS(UsageError, first.status(), "status");
    Request second = std::move(first);
    world.barrier();
    world.send(world.rank(), right_of(world), Tag{2});
    while (!second.test()) {
    }
    EXPECT_EQ(got, left_of(world));
    first = std::move(second);
    expect_status(first.status(), left_of(world), Tag{2}, sizeof(int));
    expect_status(first.wait(), left_of(world), Tag{2}, sizeof(int));
  });
}

TEST_CASE("Local and remote requests complete in any order", "[messages]") {
  using Finish = std::function<void(std::span<Request>)>;
  const std::array<Finish, 3> forms{[](std::span<Request> all) { wait_all(all); },
                                    [](std::span<Request> all) {
                                      while (!test_all(all)) {
                                      }
                                    },
                                    [](std::span<Request> all) {
                                      for (Request& request : all) request.wait();
                                    }};
  at_every_shape([&](Comm& world) {
    for (std::size_t form = 0; form < forms.size(); ++form) {
      MixedRequests mixed(world, form);
      forms[form](mixed.requests);
      for (std::size_t i = 0; i < mixed.requests.size(); ++i) mixed.expect_complete(i);
    }
  });
}

TEST_CASE("The any and some forms report each request once", "[messages]") {
  using Step = std::function<Indices(std::span<Request>)>;
  const std::array<Step, 4> forms{[](std::span<Request> all) { return as_indices(wait_any(all)); },
                                  [](std::span<Request> all) { return wait_some(all); },
                                  [](std::span<Request> all) { return as_indices(test_any(all)); },
                                  [](std::span<Request> all) { return test_some(all); }};
  at_every_shape([&](Comm& world) {
    for (std::size_t form = 0; form < forms.size(); ++form) {
      MixedRequests mixed(world, form);
      std::vector<int> reports(mixed.requests.size());
      for (std::size_t total = 0; total < reports.size();) {
        const Indices done = forms[form](mixed.requests);
        const bool waits = form < 2;
        if (waits && !EXPECT(!done.empty())) break;
        for (const std::size_t index : done) {
          ++reports.at(index);
          mixed.expect_complete(index);
        }
        total += done.size();
      }
      EXPECT_EQ(reports, std::vector<int>(reports.size(), 1));
      EXPECT(forms[form](mixed.requests).empty());
    }
  });
}

TEST_CASE("The any and test forms do not wait for an unmatched receive", "[messages]") {
  at_every_shape([](Comm& world) {
    std::array got{-1, -1};
    std::array requests{world.irecv(got[0], any_source, Tag{0}),
                        world.irecv(got[1], any_source, Tag{1})};
    world.send(5, right_of(world), Tag{1});
    EXPECT_EQ(as_indices(wait_any(requests)), Indices{1});
    EXPECT(!test_all(requests));
    EXPECT(!test_any(requests));
    EXPECT(test_some(requests).empty());
    EXPECT_EQ(got, std::array{-1, 5});
  });
}

TEST_CASE("cancel withdraws an unmatched receive, and nothing else", "[messages]") {
  at_every_shape([](Comm& world) {
    const int left = left_of(world);
    for (const std::int64_t size : typical_sizes) {
      Bytes unused = blank(size);
      Bytes room = blank(size);
      Request cancelled = world.irecv(unused, left);
      Request kept = world.irecv(room, left);
      EXPECT(cancelled.cancel());
      EXPECT(cancelled.test());
      expect_status(cancelled.wait(), no_rank, any_tag, 0);
      EXPECT(!cancelled.cancel());
      Request barrier = world.ibarrier();
      EXPECT(!barrier.cancel());
      barrier.wait();

      const Bytes data = payload(size, world.rank());
      Request send = world.issend(data, right_of(world));
      EXPECT(!send.cancel());
      // The RTS follows the message, so the message has been matched when it arrives.
      notify(world, right_of(world));
      await_notice(world, left);
      EXPECT(!kept.cancel());
      expect_status(kept.wait(), left, Tag{0}, size);
      send.wait();
      expect_payload(room, left);
      expect_blank(unused);
    }
  });
}

}  // namespace weft::test
