// Which way device memory travels. Only the emulated back end has the controls that these need.

#include <algorithm>
#include <cmath>
#include <functional>
#include <latch>
#include <vector>

#include <weft/exchange.hpp>
#include <weft/md_view.hpp>

#include "runtime/backends/emulated/test_controls.hpp"
#include "tests/jobs/device/device_collectives.hpp"
#include "tests/support/simulation.hpp"

namespace weft::test {
namespace {

namespace emulated = detail::emulated;

constexpr std::int64_t path_words = 40'000;
constexpr std::int64_t path_bytes = path_words * std::int64_t{sizeof(Word)};

void shift_on_device(const Comm& world, std::int64_t words, int rounds) {
  Workspace work(world);
  Array<Word> mine = work.array(words);
  Array<Word> theirs = work.array(words);
  for (int round = 0; round < rounds; ++round) {
    kernels::fill(work.queue, mine, mix(world.rank(), round));
    world.on(work.queue).sendrecv(mine, right_of(world), theirs, left_of(world));
    work.expect_filled(theirs, mix(left_of(world), round));
    world.on(work.queue).allreduce(mine, theirs, sum);
  }
}

/// Runs `body` on the world and on a communicator that interleaves the processes, with none, one
/// and all of them GPU-aware. A chunk is 10,000 words.
void with_each_transport(const std::function<void(const Comm&, Workspace&)>& body) {
  for (const std::vector<int>& aware : std::vector<std::vector<int>>{{}, {1}, {0, 1, 2}}) {
    Job job = with_own_devices(Job{{2, 1, 2}, even_job(1, 1, "emulated").settings});
    job.network.gpu_aware = aware;
    job.settings.collective_chunk_bytes = 80'000;
    emulated::allow_peer_access(aware.size() != 1);
    Simulation(job).run([&](Comm& world) {
      Workspace work(world);
      body(world, work);
      body(world.split(0, world.rank() % 2), work);
    });
  }
  emulated::allow_peer_access(true);
}

}  // namespace

TEST_CASE("Device memory goes straight to a transport only where it is accepted", "[paths]") {
  for (const std::vector<int>& aware : std::vector<std::vector<int>>{{}, {0}, {1}, {0, 1}}) {
    Job job = even_job(2, 1, "emulated");
    job.network.gpu_aware = aware;
    job.settings.staging_chunk_bytes = 32'768;  // So that the message is too long to go ahead.
    Simulation simulation(job);
    simulation.run([](Comm& world) {
      Workspace work(world);
      Array<Word> data = work.array(path_words);
      if (world.rank() == 0) {
        kernels::stall(work.queue);
        kernels::fill(work.queue, data, 1);
        world.on(work.queue).send(data, 1);
        kernels::fill(work.queue, data, 2);
      } else {
        kernels::stall(work.queue);
        kernels::fill(work.queue, data, 3);
        world.on(work.queue).recv(data, 0);
        work.expect_filled(data, 1);
      }
    });
    const auto direct_bytes = [&](int process) {
      return std::ranges::count(aware, process) * path_bytes;
    };
    const Traffic traffic = simulation.network().traffic(0, 1);
    CHECK(traffic.data_bytes == path_bytes);
    CHECK(traffic.bytes_from_device == direct_bytes(0));
    CHECK(traffic.bytes_to_device == direct_bytes(1));
    if (aware.size() < 2) CHECK(traffic.data_pieces >= path_bytes / 32'768);
  }
}

TEST_CASE("Device data arrives while its sender computes, on a GPU-aware transport", "[paths]") {
  for (const std::vector<int>& aware : std::vector<std::vector<int>>{{0}, {0, 1}}) {
    Job job = even_job(2, 1, "emulated");
    job.network.gpu_aware = aware;
    std::latch away(1);
    std::latch received(1);
    Simulation(job).run([&](Comm& world) {
      Workspace work(world);
      Array<Word> data = work.array(path_words);
      if (world.rank() == 0) {
        kernels::stall(work.queue);
        kernels::fill(work.queue, data, 1);
        Request send = world.on(work.queue).isend(data, 1);
        work.queue.wait();
        away.count_down();
        received.wait();
        send.wait();
      } else {
        away.wait();
        world.on(work.queue).recv(data, 0);
        work.expect_filled(data, 1);
        received.count_down();
      }
    });
  }
}

TEST_CASE("A dropped send of device data that goes ahead is still delivered", "[paths]") {
  constexpr int messages = 4;
  for (const bool is_matched_first : {false, true}) {
    Job job = even_job(2, 1, "emulated");
    job.network.gpu_aware = {0, 1};
    Simulation(job).run([&](Comm& world) {
      Workspace work(world);
      Array<Word> data = work.array(path_words);
      for (int id = 0; world.rank() == 0 && id < messages; ++id) {
        kernels::stall(work.queue);
        kernels::fill(work.queue, data, id);
        static_cast<void>(world.on(work.queue).isend(data, 1, Tag{id}));
      }
      if (!is_matched_first) world.barrier();
      for (int turn = 0; world.rank() == 1 && turn < messages; ++turn) {
        const int id = is_matched_first ? turn : messages - 1 - turn;
        world.on(work.queue).recv(data, 0, Tag{id});
        work.expect_filled(data, id);
      }
    });
  }
}

TEST_CASE("Dropping a device's send within the eager limit needs no other process", "[paths]") {
  constexpr std::int64_t most_words = detail::remote_eager_limit_bytes / std::int64_t{sizeof(Word)};
  Job job = even_job(2, 1, "emulated");
  job.network.gpu_aware = {0, 1};
  std::latch dropped(1);
  Simulation(job).run([&](Comm& world) {
    Workspace work(world);
    Array<Word> data = work.array(most_words);
    if (world.rank() == 0) {
      kernels::fill(work.queue, data, 1);
      static_cast<void>(world.on(work.queue).isend(data, 1));
      dropped.count_down();
    } else {
      dropped.wait();
      world.on(work.queue).recv(data, 0);
      work.expect_filled(data, 1);
    }
  });
}

TEST_CASE("Processes reduce many chunks together, whichever of them stage", "[paths]") {
  with_each_transport([](const Comm& comm, Workspace& work) {
    Random shared(9);
    for (const Kind kind : data_collectives()) {
      if (!is_reduction(kind)) continue;
      CollectiveCase call = random_case(
          shared, kind, kind == Kind::allreduce || kind == Kind::reduce ? 42'000 : 11'000,
          comm.size());
      call.commutes = true;
      for (const bool in_place : {false, true}) {
        call.in_place = in_place;
        check_on_device(comm, work, call, Memory::device, true);
      }
    }
  });
}

TEST_CASE("A sum on devices has the bits that it has on the host", "[paths]") {
  with_each_transport([](const Comm& comm, Workspace& work) {
    Random own(comm.rank());
    std::vector<double> terms(path_words);
    for (double& term : terms) term = std::ldexp(own.below(1'000'000) / 3.0, own.below(40));
    Array<double> on_device(work.queue, terms);
    comm.on(work.queue).allreduce(on_device, on_device, sum);
    comm.allreduce(terms, terms, sum);
    EXPECT(on_device.to_vector() == terms);
  });
}

TEST_CASE("A host message that is sent ahead lands on a device, whole or cut short", "[paths]") {
  for (const std::vector<int>& aware : std::vector<std::vector<int>>{{}, {1}}) {
    Job job = even_job(2, 1, "emulated");
    job.network.gpu_aware = aware;
    Simulation(job).run([](Comm& world) {
      if (world.rank() == 0) {
        world.send(filled_words(path_words, 1), 1);
        world.send(filled_words(path_words, 2), 1);
        return;
      }
      Workspace work(world);
      Array<Word> data = work.array(path_words);
      kernels::stall(work.queue);
      kernels::fill(work.queue, data, 3);
      world.on(work.queue).recv(data, 0);
      work.expect_filled(data, 1);

      const View<Word> fits = data.view().subview(0, path_words / 2);
      const View<Word> rest = data.view().subview(path_words / 2, path_words / 2);
      kernels::stall(work.queue);
      kernels::fill(work.queue, data, 4);
      kernels::fill(work.queue, rest, 5);
      EXPECT_THROWS(TruncationError, world.on(work.queue).recv(fits, 0), "recv");
      work.expect_filled(fits, 2);
      work.expect_filled(rest, 5);
    });
  }
}

TEST_CASE("A transport that takes device memory is called with the device current", "[paths]") {
  Job job = even_job(2, 2, "emulated");
  job.settings.device = 2;
  job.network.gpu_aware = {0, 1};
  Simulation(job).run([](Comm& world) {
    EXPECT_EQ(emulated::current_device(), 2);
    shift_on_device(world, path_words, 1);
    EXPECT_EQ(emulated::current_device(), 2);
  });
}

TEST_CASE("Staging needs a few chunks, however long the message", "[paths]") {
  Job job = even_job(2, 1, "emulated");
  job.settings.device = 3;
  job.settings.staging_chunk_bytes = 16'384;
  const Runner runner("emulated", 3);
  runner.trim();
  constexpr std::int64_t words = 1 << 18;
  Simulation(job).run([&](Comm& world) {
    Workspace work(world);
    Array<Word> data = work.array(words);
    kernels::fill(work.queue, data, world.rank());
    if (world.rank() == 0) return world.on(work.queue).send(data, 1);
    world.on(work.queue).recv(data, 0);
    work.expect_filled(data, 0);
    const MemoryStats pinned = runner.stats().pinned;
    EXPECT(pinned.active_bytes + pinned.pooled_bytes <= words * std::int64_t{sizeof(Word)} / 2);
  });
}

TEST_CASE("Memory from the vendor's allocator works, from its middle too", "[paths]") {
  Simulation(Job{{3, 1}, even_job(1, 1, "emulated").settings}).run([](Comm& world) {
    Workspace work(world);
    const int device = world.runner().device();
    for (const Memory memory : {Memory::device, Memory::unified, Memory::pinned}) {
      void* block = emulated::allocate_foreign(device, memory, path_bytes);
      const View<Word> all(static_cast<Word*>(block), path_words);
      const View<Word> mine = all.subview(3, 15'000);
      const View<Word> theirs = all.subview(20'001, 15'000);
      kernels::fill(work.queue, mine, world.rank());
      world.on(work.queue).sendrecv(mine, right_of(world), theirs, left_of(world));
      work.expect_filled(theirs, left_of(world));
      world.on(work.queue).broadcast(mine, 1);
      work.expect_filled(mine, 1);
      emulated::free_foreign(device, memory, block);
    }
  });
}

TEST_CASE("A halo that ran out of device memory forgets that call's fields", "[paths]") {
  Simulation(even_job(1, 1, "emulated")).run([](Comm& world) {
    Workspace work(world);
    const int device = world.runner().device();
    // The packing's allocations fail in turn, for a field without gaps and for one with.
    for (const std::int64_t step : {1, 2}) {
      for (std::int64_t room_bytes = 0; room_bytes <= 1280; room_bytes += 256) {
        Exchange halo(world, {{0, {0}, {1}}});
        const auto begin = [&](Word* words) { halo.begin(MdView(words, 2, step).slice(all, 0)); };
        void* const block = emulated::allocate_foreign(device, Memory::unified, path_bytes);
        const std::int64_t used_bytes = world.runner().stats().device.active_bytes;
        work.queue.wait();
        world.runner().trim();
        emulated::cap_memory(device, Memory::device, used_bytes + room_bytes);
        EXPECT_THROWS(OutOfMemory, begin(static_cast<Word*>(block) + path_words / 2), "device");
        emulated::cap_memory(device, Memory::device, -1);
        // Like `cudaFree`, this lets the device run dry. A later kernel on the field faults.
        emulated::clear_fault(device);
        emulated::free_foreign(device, Memory::unified, block);

        Array<Word> field(work.queue, Words{7, 8, 9, 10}, Memory::device);
        begin(field.data());
        halo.end();
        EXPECT_EQ(work.read(field)[step], 7U);
      }
    }
  });
}

TEST_CASE("A rank that never touched a device keeps its current one", "[paths]") {
  Simulation(even_job(2, 3, "emulated")).run([](Comm& world) {
    emulated::set_current_device(3);
    const bool uses_device = world.thread_of(world.rank()) != 0;
    const Comm users = world.split(uses_device ? 0 : no_color);
    if (uses_device) shift_on_device(users, path_words, 2);

    // The host ranks meet device buffers only through their peers.
    if (uses_device) {
      Workspace work(world);
      Array<Word> data = work.array(path_words);
      kernels::fill(work.queue, data, world.rank());
      world.on(work.queue).sendrecv(data, right_of(world), data, left_of(world));
      work.expect_filled(data, left_of(world));
      world.on(work.queue).allreduce(data, data, max);
    } else {
      Words data = filled_words(path_words, world.rank());
      world.sendrecv(data, right_of(world), data, left_of(world));
      expect_words(data, filled_words(path_words, left_of(world)));
      world.allreduce(data, data, max);
    }
    EXPECT_EQ(emulated::current_device(), 3);
  });
}

TEST_CASE("A ring of sixteen ranks shares a device that has one connection", "[paths]") {
  emulated::set_single_connection(0, true);
  for (Job job : {even_job(1, 16, "emulated"), even_job(2, 8, "emulated")}) {
    job.settings.device = 0;
    Simulation(job).run([](Comm& world) { shift_on_device(world, 1000, 3); });
  }
  emulated::set_single_connection(0, false);
}

}  // namespace weft::test
