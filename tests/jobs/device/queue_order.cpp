#include <array>
#include <vector>

#include "runtime/interface/messaging.hpp"
#include "tests/jobs/device/workspace.hpp"

namespace weft::test {

TEST_CASE("The kernels that hold up a queue take time, and not for ever", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    Event start;
    Event stop;
    kernels::stall(work.queue);  // The first launch may take time just to load the kernel.
    work.queue.record(start, Timing::on);
    kernels::stall(work.queue);
    work.queue.record(stop, Timing::on);
    // No device ticks at 10 GHz.
    EXPECT(elapsed_seconds(start, stop) > kernels::stall_ticks / 1e10);

    Array<int> flag(work.queue, std::array{0}, Memory::pinned);
    kernels::hold_until(work.queue, flag.data(), kernels::stall_ticks);
    EXPECT_EQ(flag.to_vector()[0], kernels::gave_up);
  });
}

TEST_CASE("A send falls between the kernels before and after it", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    for (const std::int64_t count : device_sizes) {
      Array<Word> data = work.array(count);
      const auto sender = [&](int peer) {
        kernels::stall(work.queue);
        kernels::fill(work.queue, data, 1);
        world.on(work.queue).send(data, peer);
        kernels::fill(work.queue, data, 2);
      };
      const auto receiver = [&](int peer) {
        // A busy receiver delays the copy, which the sender's next kernel must wait for.
        if (count > 1) kernels::stall(work.queue);
        world.on(work.queue).recv(data, peer);
        work.expect_filled_later(data, 1);
      };
      in_pairs(world, sender, receiver);
    }
  });
}

TEST_CASE("A kernel queued before a receive sees only the old data", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    for (const std::int64_t count : device_sizes) {
      for (const Memory memory : {Memory::device, Memory::pinned}) {
        Array<Word> halo = work.array(count, memory);
        kernels::fill(work.queue, halo, 1);
        const Words fresh = filled_words(count, 2);
        Request send = world.isend(fresh, right_of(world));
        EXPECT_EQ(world.probe(left_of(world)).count<Word>(), count);

        kernels::stall(work.queue);
        work.expect_filled_later(halo, 1);
        world.on(work.queue).recv(halo, left_of(world));
        work.expect_filled_later(halo, 2);
        send.wait();
      }
    }
  });
}

TEST_CASE("Host memory that the queue is still writing is sent afterwards", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    Array<Word> pinned = work.array(4, Memory::pinned);
    Words got(4);
    for (int round = 0; round < 2; ++round) {
      kernels::stall(work.queue);
      kernels::fill(work.queue, pinned, round);
      if (round == 0) world.on(work.queue).sendrecv(pinned, right_of(world), got, left_of(world));
      if (round == 1) world.on(work.queue).allreduce(pinned, got, max);
      expect_words(got, filled_words(4, round));
    }
  });
}

TEST_CASE("A queued barrier starts after the work in the queue", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    Event busy;
    kernels::stall(work.queue);
    work.queue.record(busy);
    world.on(work.queue).barrier();
    EXPECT(busy.test());
  });
}

TEST_CASE("Without a queue, a call follows all queues and lands before it completes", "[device]") {
  on_devices([](Comm& world) {
    Workspace first(world);
    Workspace second(world);
    Workspace reader(world);
    Array<Word> mine = first.array(device_sizes.back());
    Array<Word> theirs = second.array(device_sizes.back());
    for (int round = 0; round < 2; ++round) {
      kernels::stall(first.queue);
      kernels::fill(first.queue, mine, round);
      kernels::stall(second.queue);
      kernels::fill(second.queue, theirs, 9);
      if (round == 0) world.sendrecv(mine, right_of(world), theirs, left_of(world));
      if (round == 1) world.allreduce(mine, theirs, max);
      kernels::fill(reader.queue, mine, 8);
      reader.expect_filled(theirs, round);
    }
  });
}

TEST_CASE("Work queued while a request is pending does not wait for it", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    Array<Word> halo = work.array(100);
    Array<Word> interior = work.array(100);
    Request receive = world.on(work.queue).irecv(halo, left_of(world));
    kernels::fill(work.queue, interior, 1);
    work.expect_filled(interior, 1);
    world.barrier();
    world.on(work.queue).send(interior, right_of(world));
    while (!receive.test()) {
    }
    work.expect_filled_later(halo, 1);
  });
}

TEST_CASE("Ranks of one process never wait for the device", "[device][spinning]") {
  on_devices([](Comm& world) {
    if (!detail::is_asynchronous(world.runner())) return;
    const Comm local = world.process_local();
    Workspace work(world);
    const QueuedComm comm = local.on(work.queue);
    constexpr std::int64_t count = 600;
    Array<Word> mine = work.array(count);
    Array<Word> theirs = work.array(count);
    Array<Word> all = work.array(count * local.size());
    Array<Word> swapped = work.array(count * local.size());
    Array<int> flag(work.queue, std::array{0}, Memory::pinned);

    // The first pass loads kernels and fills pools, which a vendor's runtime may do by waiting.
    for (const bool held : {false, true}) {
      if (held && is_last(local)) kernels::hold_until(work.queue, flag.data());
      kernels::fill(work.queue, mine, local.rank());
      comm.sendrecv(mine, right_of(local), theirs, left_of(local));
      work.expect_filled_later(theirs, left_of(local));
      comm.sendrecv(theirs, left_of(local), theirs, right_of(local));
      work.expect_filled_later(theirs, local.rank());
      comm.allgather(mine, all);
      comm.alltoall(all, swapped);
      comm.gather(mine, all, 0);
      comm.scatter(all, theirs, 0);
      work.expect_filled_later(theirs, local.rank());
      comm.reduce_scatter(swapped, theirs, sum);
      comm.reduce(mine, theirs, sum, 0);
      comm.scan(mine, theirs, sum);
      comm.exscan(mine, theirs, sum);
      comm.broadcast(mine, local.size() - 1);
      comm.iallreduce(mine, theirs, max).wait();
      work.expect_filled_later(theirs, local.size() - 1);
      local.barrier();
      if (held) EXPECT_EQ(__atomic_exchange_n(flag.data(), 1, __ATOMIC_RELEASE), 0);
      work.queue.wait();
      world.barrier();
    }
  });
}

TEST_CASE("A rank runs many exchanges ahead of its neighbour's device", "[device][ring]") {
  constexpr int rounds = 24;
  on_devices([](Comm& world) {
    Workspace work(world);
    const QueuedComm comm = world.on(work.queue);
    Array<Word> mine = work.array(3000);
    Array<Word> theirs = work.array(3000);
    for (int round = 0; round < rounds; ++round) {
      if (is_last(world) && round % 8 == 0) kernels::stall(work.queue);
      kernels::fill(work.queue, mine, mix(world.rank(), round));
      comm.sendrecv(mine, right_of(world), theirs, left_of(world));
      work.expect_filled_later(theirs, mix(left_of(world), round));
    }

    // Now ahead of the neighbour's calls too.
    Array<Word> many = work.array(std::int64_t{rounds} * 3000);
    std::vector<Request> sends;
    for (int round = 0; round < rounds; ++round) {
      const View<Word> part = many.view().subview(std::int64_t{round} * 3000, 3000);
      kernels::fill(work.queue, part, round);
      sends.push_back(comm.isend(part, right_of(world)));
    }
    world.barrier();
    for (int round = 0; round < rounds; ++round) {
      comm.recv(theirs, left_of(world));
      work.expect_filled_later(theirs, round);
    }
    wait_all(sends);
  });
}

TEST_CASE("A rank frees memory and loads a kernel between its peers' call and its own",
          "[device]") {
  on_devices([](Comm& world) {
    const Comm side = world.dup();
    Workspace work(world);
    const QueuedComm comm = world.on(work.queue);
    Array<Word> mine = work.array(device_sizes.back());
    Array<Word> theirs = work.array(device_sizes.back());
    Array<Word> largest = work.array(device_sizes.back());
    kernels::fill(work.queue, mine, 1);

    if (is_last(world)) {
      side.barrier();
      for (const Memory memory : {Memory::device, Memory::pinned}) {
        Array<Word> spare = work.array(1000, memory);
        kernels::launch_rare_kernel(work.queue, spare);
      }
      work.queue.wait();
      world.runner().trim();
    }
    std::array requests{comm.irecv(theirs, left_of(world)), comm.isend(mine, right_of(world)),
                        comm.iallreduce(mine, largest, max)};
    if (!is_last(world)) side.barrier();
    wait_all(requests);
    work.expect_filled_later(theirs, 1);
    work.expect_filled_later(largest, 1);
  });
}

}  // namespace weft::test
