#include <array>
#include <string>
#include <vector>

#include "tests/jobs/device/workspace.hpp"

namespace weft::test {

TEST_CASE("Any kind of memory is sent to any other, from mid-allocation", "[device]") {
  constexpr std::array kinds{Memory::device, Memory::unified, Memory::pinned, Memory::host};
  on_devices([&](Comm& world) {
    Workspace work(world);
    for (int round = 0; round < 16; ++round) {
      const Context context("round " + std::to_string(round));
      const std::int64_t count = device_sizes[(round + world.size()) % device_sizes.size()];
      const Words sent = filled_words(count + 1, mix(world.rank(), round));
      Array<Word> mine = work.array(count + 1, kinds[round % 4]);
      Array<Word> theirs = work.array(count + 5, kinds[round / 4]);
      work.queue.copy(sent, mine);
      work.queue.fill(theirs, 7);

      const Status status = world.on(work.queue)
                                .sendrecv(mine.view().subview(1, count), right_of(world),
                                          theirs.view().subview(3, count + 1), left_of(world));
      EXPECT_EQ(status.count<Word>(), count);
      Words expected = filled_words(count + 1, mix(left_of(world), round));
      expected[0] = 7;
      expected.insert(expected.begin(), 2, 7);
      expected.insert(expected.end(), 2, 7);
      expect_words(work.read(theirs), expected);
    }
  });
}

TEST_CASE("Each side chooses for itself whether to use a queue or a device", "[device]") {
  enum Way : std::uint8_t { device_queued, device_plain, host_queued, host_plain };
  on_devices([](Comm& world) {
    Workspace work(world);
    const QueuedComm queued = world.on(work.queue);
    const auto comm_for = [&](int way) -> const detail::UnevenCollectives& {
      if (way == device_queued || way == host_queued) return queued;
      return world;
    };
    for (int round = 0; round < 16; ++round) {
      const int send_way = round % 4;
      const int recv_way = round / 4;
      const std::int64_t count = device_sizes[(round + world.size()) % device_sizes.size()];
      const std::uint64_t id = mix(world.rank(), round);
      Array<Word> device_in = work.array(count);
      Array<Word> device_out = work.array(count);
      Words host_in = filled_words(count, id);
      Words host_out(count);
      kernels::fill(work.queue, device_in, id);
      const View<Word> in = send_way < host_queued ? device_in.view() : View<Word>(host_in);
      const View<Word> out = recv_way < host_queued ? device_out.view() : View<Word>(host_out);

      std::array requests{comm_for(send_way).isend(in, right_of(world)),
                          comm_for(recv_way).irecv(out, any_source)};
      wait_all(requests);
      // Host buffers are free on completion, whatever the device is doing.
      host_in.assign(count, 0);
      expect_words(recv_way < host_queued ? work.read(out) : host_out,
                   filled_words(count, mix(left_of(world), round)));
    }
  });
}

TEST_CASE("Synchronous, probed, in-place and empty device messages work", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    const QueuedComm comm = world.on(work.queue);
    const int left = left_of(world);
    for (const std::int64_t count : {std::int64_t{0}, device_sizes[1], device_sizes[2]}) {
      Array<Word> mine = work.array(count);
      Array<Word> theirs = work.array(count);
      kernels::fill(work.queue, mine, world.rank());

      Request send = comm.issend(mine, right_of(world));
      EXPECT_EQ(comm.recv(theirs, comm.mprobe(left)).count<Word>(), count);
      send.wait();
      work.expect_filled_later(theirs, left);

      send = comm.isend(mine, right_of(world));
      expect_words(world.recv_vector<Word>(left), filled_words(count, left));
      send.wait();

      comm.sendrecv(mine, right_of(world), mine, left);
      work.expect_filled_later(mine, left);
      comm.sendrecv(mine, no_rank, theirs, no_rank);
    }
  });
}

TEST_CASE("Device and host messages from one sender stay in order", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    Array<Word> first = work.array(2);
    kernels::stall(work.queue);
    kernels::fill(work.queue, first, 1);
    Request send = world.on(work.queue).isend(first, right_of(world));
    world.send(filled_words(3, 2), right_of(world));
    expect_words(world.recv_vector<Word>(left_of(world)), filled_words(2, 1));
    expect_words(world.recv_vector<Word>(left_of(world)), filled_words(3, 2));
    send.wait();
  });
}

TEST_CASE("A truncated device message writes nothing past its buffer", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    for (const std::int64_t count : device_sizes) {
      Array<Word> mine = work.array(count);
      Array<Word> theirs = work.array(count);
      const View<Word> fits = theirs.view().subview(0, count / 2);
      const View<Word> rest = theirs.view().subview(count / 2, count - count / 2);
      kernels::fill(work.queue, mine, 1);
      kernels::fill(work.queue, rest, 2);
      Request send = world.on(work.queue).isend(mine, right_of(world));
      EXPECT_THROWS(TruncationError, world.on(work.queue).recv(fits, left_of(world)), "recv");
      send.wait();
      work.expect_filled_later(fits, 1);
      work.expect_filled_later(rest, 2);
    }
  });
}

TEST_CASE("Dropped device requests leave nothing using their buffers", "[device]") {
  on_devices([](Comm& world) {
    Workspace work(world);
    const QueuedComm comm = world.on(work.queue);
    for (const std::int64_t count : device_sizes) {
      Array<Word> data = work.array(count);
      static_cast<void>(comm.irecv(data, left_of(world)));
      world.barrier();
      kernels::stall(work.queue);
      kernels::fill(work.queue, data, 1);
      static_cast<void>(comm.isend(data, right_of(world)));
      kernels::fill(work.queue, data, 2);
      world.barrier();
      static_cast<void>(comm.irecv(data, comm.mprobe(left_of(world))));
      work.expect_filled_later(data, 1);
    }
  });
}

TEST_CASE("The first device message needs only its two ranks", "[device]") {
  on_devices([](Comm& world) {
    if (world.rank() != 0 && !is_last(world)) return;
    const int peer = world.size() - 1 - world.rank();
    Workspace work(world);
    Array<Word> data = work.array(device_sizes.back());
    kernels::fill(work.queue, data, world.rank());
    world.on(work.queue).sendrecv(data, peer, data, peer);
    work.expect_filled(data, peer);
  });
}

}  // namespace weft::test
