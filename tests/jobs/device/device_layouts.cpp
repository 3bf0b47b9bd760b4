// Random views to random views, in every kind of memory.

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include <weft/grid.hpp>

#include "tests/jobs/device/random_view.hpp"

namespace weft::test {
namespace {

using AnyComm = detail::UnevenCollectives;
using Part = SignedView<Word>;
using OnViews = std::function<void(const AnyComm&, Part input, Part output)>;

enum class Sending : std::uint8_t {
  together,
  posted_first,
  synchronous,
  probed,
  dropped,
  in_place
};

template <class T>
void pass_random_views(const Comm& world, RunQueue& queue, std::int64_t count, Sending way,
                       Random& random) {
  const QueuedComm queued = world.on(queue);
  const AnyComm& comm = random.one_in(2) ? static_cast<const AnyComm&>(queued) : world;
  const std::vector<T> mine = numbered<T>(count, mix(world.rank(), count));
  const std::vector<T> theirs = numbered<T>(count, mix(left_of(world), count));
  RandomView<T> input(queue, random, mine);
  if (way == Sending::in_place) {
    comm.sendrecv(input.view, right_of(world), input.view, left_of(world));
    return input.expect(theirs);
  }

  RandomView<T> output(queue, random, std::vector<T>(count + (random.one_in(3) ? 12 : 0), 1));
  Status status;
  if (way == Sending::together) {
    status = comm.sendrecv(input.view, right_of(world), output.view, left_of(world));
  } else if (way == Sending::posted_first) {
    Request receive = comm.irecv(output.view, left_of(world));
    world.barrier();
    comm.send(input.view, right_of(world));
    status = receive.wait();
  } else {
    Request send = way == Sending::synchronous ? comm.issend(input.view, right_of(world))
                                               : comm.isend(input.view, right_of(world));
    if (way == Sending::dropped) {
      send = {};
      world.barrier();
    }
    status = way == Sending::probed ? comm.recv(output.view, comm.mprobe(left_of(world)))
                                    : comm.recv(output.view, left_of(world));
    send.wait();
  }
  EXPECT_EQ(status.count<T>(), count);
  output.expect(theirs);
  input.expect({});
}

/// Runs `call(comm, input, output)` on vectors and on random views, and compares the results.
void compare_with_vectors(const Comm& world, RunQueue& queue, Random& random, const char* name,
                          std::int64_t input_count, std::int64_t output_count,
                          const OnViews& call) {
  const Context context(name);
  const Words given = numbered<Word>(input_count, world.rank());
  Words expected = numbered<Word>(output_count, 99);
  RandomView<Word> input(queue, random, given);
  RandomView<Word> output(queue, random, expected);
  Words plain_input = given;
  const auto whole = [](Words& words) {
    return SignedView<Word>{words.data(), std::ssize(words), {{{std::ssize(words), 1}}}};
  };
  call(world, whole(plain_input), whole(expected));
  const QueuedComm queued = world.on(queue);
  call(random.one_in(2) ? static_cast<const AnyComm&>(queued) : world, input.view, output.view);
  input.expect(plain_input);
  output.expect(expected);
}

}  // namespace

TEST_CASE("Random views are sent to random views", "[device][layouts]") {
  on_devices([](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    Random shared(world.size());
    Random own(mix(world.size(), world.rank()));
    constexpr std::array<std::int64_t, 6> counts{0, 4, 84, 1008, 5040, 20'160};
    for (int round = 0; round < 24; ++round) {
      const Context context("round " + std::to_string(round));
      const auto way = static_cast<Sending>(round % 6);
      const std::int64_t count = shared.pick(counts);
      if (round < 18) {
        pass_random_views<Word>(world, queue, count, way, own);
      } else {
        pass_random_views<std::uint8_t>(world, queue, count, way, own);
      }
    }
  });
}

TEST_CASE("A message that is too long for a view fills just the view", "[device][layouts]") {
  on_devices([](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    Random random(mix(world.size(), world.rank()));
    for (const std::int64_t count : {12, 5040, 20'160}) {
      RandomView<Word> input(queue, random, numbered<Word>(count + 24, world.rank()));
      RandomView<Word> output(queue, random, Words(count));
      EXPECT_THROWS(TruncationError,
                    world.sendrecv(input.view, right_of(world), output.view, left_of(world)),
                    "the buffer holds " + std::to_string(count * sizeof(Word)));
      output.expect(numbered<Word>(count, left_of(world)));
    }
  });
}

TEST_CASE("Long rows meet rows, columns and vectors of any length", "[device][layouts]") {
  on_devices([](Comm& world) {
    Random shared(world.size());
    Random own(mix(world.size(), world.rank()));
    // Each round has new layouts, until there are more than a process keeps datatypes for.
    const int rounds = world.size() == 2 ? 70 : 4;
    for (int round = 0; round < rounds; ++round) {
      const Context context("round " + std::to_string(round));
      constexpr std::int64_t row = 32;
      const std::int64_t rows = 130 + round;
      const std::int64_t room = rows + (shared.one_in(3) ? shared.below(3) - 1 : 0);
      const auto view_of = [&](Words& words, std::int64_t count) {
        const std::int64_t step = own.one_in(6) ? 2 : 1;
        const std::int64_t pitch = step * row + (own.one_in(6) ? 0 : 3);
        words.resize(count * pitch);
        if (own.one_in(4))
          return Part{&words[(count - 1) * pitch], count * row, {{{row, step}, {count, -pitch}}}};
        return Part{words.data(), count * row, {{{row, step}, {count, pitch}}}};
      };
      const auto number = [](const Part& view, std::int64_t count, int rank) {
        for (std::int64_t i = 0; i < count * row; ++i)
          view.first[i % row * view.stride(0) + i / row * view.stride(1)] = i * 100 + rank + 1;
      };
      Words sent;
      Words received;
      const Part input = view_of(sent, rows);
      const Part output = view_of(received, room);
      number(input, rows, world.rank());
      number(output, std::min(rows, room), left_of(world));
      const Words expected = received;
      std::ranges::fill(received, 0);

      Request send = world.isend(input, right_of(world));
      if (shared.one_in(4)) {
        send = {};
        std::ranges::fill(sent, 0);
      }
      if (room < rows) {
        EXPECT_THROWS(TruncationError, world.recv(output, left_of(world)));
      } else {
        EXPECT_EQ(world.recv(output, left_of(world)).count<Word>(), rows * row);
      }
      send.wait();
      EXPECT(received == expected);
    }
  });
}

TEST_CASE("Collectives on random views give what they give on vectors", "[device][layouts]") {
  on_devices([](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    Random random(mix(world.size(), world.rank()));
    const int root = world.size() / 2;
    for (const std::int64_t n : {4, 720}) {
      const std::int64_t whole = n * world.size();
      // The blocks are in reverse, and leave some elements out.
      std::vector<int> counts;
      std::vector<int> offsets;
      for (int rank = 0; rank < world.size(); ++rank) {
        counts.push_back(static_cast<int>(n) - 1);
        offsets.push_back(static_cast<int>(whole - n * (rank + 1)));
      }
      const auto run = [&](const char* name, std::int64_t in, std::int64_t out,
                           const OnViews& call) {
        compare_with_vectors(world, queue, random, name, in, out, call);
      };
      run("broadcast", n, 0, [&](auto& c, Part in, Part) { c.broadcast(in, root); });
      run("allreduce", n, n, [&](auto& c, Part in, Part out) { c.allreduce(in, out, sum); });
      run("in place", n, 0, [&](auto& c, Part in, Part) { c.iallreduce(in, in, sum).wait(); });
      run("reduce", n, n, [&](auto& c, Part in, Part out) { c.reduce(in, out, max, root); });
      run("scan", n, n, [&](auto& c, Part in, Part out) { c.scan(in, out, sum); });
      run("exscan", n, n, [&](auto& c, Part in, Part out) { c.exscan(in, out, sum); });
      run("reduce_scatter", whole, n,
          [&](auto& c, Part in, Part out) { c.reduce_scatter(in, out, sum); });
      run("gather", n, whole, [&](auto& c, Part in, Part out) { c.igather(in, out, root).wait(); });
      run("scatter", whole, n, [&](auto& c, Part in, Part out) { c.scatter(in, out, root); });
      run("allgather", n, whole, [&](auto& c, Part in, Part out) { c.allgather(in, out); });
      run("alltoall", whole, whole, [&](auto& c, Part in, Part out) { c.alltoall(in, out); });
      run("gatherv", n - 1, whole,
          [&](auto& c, Part in, Part out) { c.gatherv(in, out, counts, offsets, root); });
      run("allgatherv", n - 1, whole,
          [&](auto& c, Part in, Part out) { c.allgatherv(in, out, counts, offsets); });
      run("scatterv", whole, n - 1,
          [&](auto& c, Part in, Part out) { c.scatterv(in, counts, offsets, out, root); });
      run("alltoallv", whole, whole, [&](auto& c, Part in, Part out) {
        c.ialltoallv(in, counts, offsets, out, counts, offsets).wait();
      });
    }
    const Words sent = numbered<Word>(84, root);
    const RandomView<Word> from(queue, random, world.rank() == root ? sent : Words(2));
    EXPECT(world.on(queue).broadcast_vector(from.view, root) == sent);
  });
}

TEST_CASE("Fields with gaps get what vectors get, in every mode", "[device][layouts]") {
  on_devices([](Comm& world) {
    RunQueue queue = world.runner().make_queue();
    Random random(mix(world.size(), world.rank()));
    // A grid's plan would refuse views of random shapes. These lists have runs and single entries.
    constexpr std::int64_t entries = 1568;
    const auto quarter = [](std::int64_t which) {
      std::vector<std::int64_t> indices;
      for (std::int64_t i = 0; i < entries / 4; ++i) {
        if (i < 200 ? i % 14 != 0 : i % 7 == 0) indices.push_back(which * entries / 4 + i);
      }
      return indices;
    };
    Exchange halo(world, {{left_of(world), quarter(1), quarter(0), Tag{0}, Tag{1}},
                          {right_of(world), quarter(2), quarter(3), Tag{1}, Tag{0}}});
    for (int round = 0; round < 6; ++round) {
      const Context context("round " + std::to_string(round));
      const auto exchange = [&](auto&&... arguments) {
        if (round % 3 == 0) halo.begin(arguments...);
        if (round % 3 == 1) halo.begin_accumulate(arguments...);
        if (round % 3 == 2) halo.begin_sum(arguments...);
        halo.end();
      };
      Words words = numbered<Word>(entries, world.rank());
      std::vector<std::uint8_t> triples = numbered<std::uint8_t>(3 * entries, world.rank());
      const Memory memory = random.one_in(2) ? Memory::device : Memory::host;
      RandomView<Word> word_field(queue, random, words, memory);
      RandomView<std::uint8_t> triple_field(queue, random, triples, memory);
      for (int repeat = 0; repeat < 2; ++repeat) {
        exchange(words, interleaved(triples, 3));
        exchange(queue, word_field.view, interleaved(triple_field.view, 3));
      }
      word_field.expect(words);
      triple_field.expect(triples);
    }
  });
}

TEST_CASE("A view falls between the kernels before and after its call", "[device][layouts]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    const QueuedComm comm = world.on(work.queue);
    constexpr std::int64_t rows = 700;
    Array<Word> pairs = work.array(2 * rows);
    Array<Word> copy = work.array(2 * rows);
    const MdView from(pairs, rows, 2);
    const MdView to(copy, rows, 2);
    for (std::uint64_t round = 0; round < 4; ++round) {
      kernels::fill(work.queue, pairs, mix(world.rank(), round));
      for (const int column : {0, 1})
        comm.sendrecv(from.slice(all, column), right_of(world), to.slice(all, column),
                      left_of(world));
      work.expect_filled_later(copy, mix(left_of(world), round));
      kernels::fill(work.queue, pairs, mix(world.rank(), round + 10));
      for (const int column : {0, 1}) comm.broadcast(from.slice(all, column), 0);
      work.expect_filled_later(pairs, mix(0, round + 10));
    }
  });
}

}  // namespace weft::test
