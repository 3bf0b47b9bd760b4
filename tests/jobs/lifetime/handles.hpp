#pragma once

#include <optional>
#include <vector>

#include <weft/array.hpp>
#include <weft/exchange.hpp>
#include <weft/runner.hpp>
#include <weft/shared_array.hpp>

namespace weft::test {

/// One of everything that a rank can keep, most of it with work unfinished. It leaves one message
/// for each rank that is never received.
struct Handles {
  /// Collective.
  explicit Handles(const Comm& world)
      : right((world.rank() + 1) % world.size()),
        left((world.rank() + world.size() - 1) % world.size()),
        comm(world.dup()),
        queue(world.runner().make_queue()),
        array(queue, std::vector<int>(100, 7)),
        shared(world, 100, Memory::device),
        plan(world, {{right, {0}, {1}, Tag{1}, Tag{2}}, {left, {0}, {2}, Tag{2}, Tag{1}}}) {
    probed_send = comm.isend(long_message, right, Tag{1});
    message = comm.mprobe(left, Tag{1});
    unmatched_send = world.isend(long_message, right, Tag{2});
    unmatched_receive = world.irecv(never_written, left, Tag{3});
    collective = comm.ibarrier();
    plan.begin(field);
    batch.emplace(comm);
  }

  int right;
  int left;
  int never_written = 0;
  std::vector<double> field = std::vector<double>(3);
  std::vector<char> long_message = std::vector<char>(100'000);
  Comm comm;
  RunQueue queue;
  Array<int> array;
  SharedArray<int> shared;
  Exchange plan;
  Message message;
  Request probed_send;
  Request unmatched_send;
  Request unmatched_receive;
  Request collective;
  std::optional<Batch> batch;
};

}  // namespace weft::test
