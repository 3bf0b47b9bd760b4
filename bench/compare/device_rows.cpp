#include <algorithm>
#include <cmath>

#include <weft/runner.hpp>

#include "bench/compare/device_kernels.hpp"
#include "bench/compare/row.hpp"

namespace bench {
namespace {

/// A player's queue and buffers.
struct Device {
  Device(const weft::Runner& runner, std::int64_t count, Participant& participant)
      : world(participant.world),
        queue(runner.make_queue()),
        in(queue, count, weft::Memory::device),
        out(queue, count, weft::Memory::device),
        extra(queue, 0, weft::Memory::device),
        staged(queue, 0, weft::Memory::pinned),
        scratch(queue, 0, weft::Memory::device) {}

  /// Times `step` until the queue has finished it. `in` starts as `first`.
  template <class Step>
  double time(std::int64_t iterations, double first, const Step& step) {
    queue.fill(in, first);
    queue.wait();
    const Stopwatch watch;
    for (std::int64_t i = 0; i < iterations; ++i) step();
    queue.wait();
    return watch.seconds();
  }

  /// The same for all the ranks of `link`, which start together.
  template <class Link, class Step>
  double time(const Link& link, std::int64_t iterations, double first, const Step& step) {
    queue.fill(in, first);
    queue.wait();
    return time_together(link, [&] {
      for (std::int64_t i = 0; i < iterations; ++i) step();
      queue.wait();
    });
  }

  /// Checks the two ends, since reading a gigabyte back would take longer than the round.
  void expect(DeviceData data, double value) {
    std::vector<double> ends(2);
    queue.copy(data.subview(0, 1), Data(ends).first(1));
    queue.copy(data.subview(data.size() - 1, 1), Data(ends).last(1));
    queue.wait();
    expect_right_data(ends[0] == value && ends[1] == value);
  }

  /// Pinned memory as long as `in`.
  Data host_buffer() {
    staged.resize(in.size());
    queue.wait();
    return {staged.data(), static_cast<std::size_t>(staged.size())};
  }

  weft::Comm* world;
  weft::RunQueue queue;
  weft::Array<double> in, out, extra, staged;
  weft::Array<char> scratch;
  double stamp = 0;  ///< Differs in each round.
};

using DeviceLoop = std::function<double(Device&, std::int64_t iterations)>;

template <auto add_one_with>
double launches(Device& d, std::int64_t n) {
  const double seconds = d.time(n, 0, [&] { add_one_with(d.queue, d.in, d.in); });
  d.expect(d.in, static_cast<double>(n));
  return seconds;
}

template <auto triad_with>
double triads(Device& d, std::int64_t n) {
  d.extra.resize(d.in.size());
  d.queue.fill(d.extra, 1);
  const double seconds = d.time(n, d.stamp, [&] { triad_with(d.queue, d.out, d.in, d.extra); });
  d.expect(d.out, d.stamp + 3);
  return seconds;
}

/// Writes the largest cube that fits in `out`.
template <auto stencil_with>
double stencils(Device& d, std::int64_t n) {
  const auto side = static_cast<std::int64_t>(std::cbrt(static_cast<double>(d.out.size()) + 0.5));
  const DeviceData cube = d.out.view().subview(0, side * side * side);
  d.extra.resize((side + 2) * (side + 2) * (side + 2));
  d.queue.fill(d.extra, d.stamp);
  const double seconds = d.time(n, 0, [&] { stencil_with(d.queue, d.extra, cube, side); });
  d.expect(cube, 7 * d.stamp);
  return seconds;
}

template <bool by_vendor>
double reductions(Device& d, std::int64_t n) {
  const DeviceData result = d.out.view().subview(0, 1);
  const double seconds = d.time(n, d.stamp, [&] {
    by_vendor ? vendor::sum_into(d.queue, d.in, result, d.scratch)
              : sum_into(d.queue, d.in, result);
  });
  d.expect(result, d.stamp * static_cast<double>(d.in.size()));
  return seconds;
}

template <int copies>
double vendor_copies(Device& d, std::int64_t n) {
  const double seconds = d.time(n * copies, d.stamp, [&] { vendor::copy(d.queue, d.in, d.out); });
  d.expect(d.out, d.stamp);
  return seconds;
}

double sends(Device& d, std::int64_t n) {
  const int rank = d.world->rank();
  const double seconds = d.time(WeftLink(*d.world), n, d.stamp, [&] {
    if (rank == 0) d.world->on(d.queue).send(d.in, 1);
    if (rank == 1) d.world->on(d.queue).recv(d.out, 0);
  });
  if (rank == 1) d.expect(d.out, d.stamp);
  return seconds;
}

double allreduces(Device& d, std::int64_t n) {
  const double seconds = d.time(WeftLink(*d.world), n, d.stamp,
                                [&] { d.world->on(d.queue).allreduce(d.in, d.out, weft::sum); });
  d.expect(d.out, d.stamp * d.world->size());
  return seconds;
}

/// The longest of: the device to the host, MPI between hosts, and the host to the device.
double slowest_stage(Device& d, std::int64_t n) {
  const MpiLink link(MPI_COMM_WORLD);
  Data host = d.host_buffer();
  const double down = d.time(link, n, d.stamp, [&] {
    if (link.rank() == 0) vendor::copy(d.queue, d.in, host);
  });
  const double across = d.time(link, n, d.stamp, [&] {
    if (link.rank() == 0) link.send(host, 1);
    if (link.rank() == 1) link.recv(host, 0);
  });
  const double up = d.time(link, n, d.stamp, [&] {
    if (link.rank() == 1) vendor::copy(d.queue, host, d.out);
  });
  if (link.rank() == 1) d.expect(d.out, d.stamp);
  return std::max({down, across, up});
}

/// Data goes round the ring of ranks, with a kernel before and after each hop.
template <class Link, class Shift>
double time_steps(Device& d, const Link& link, std::int64_t n, const Shift& shift) {
  const int right = (link.rank() + 1) % link.size();
  const int left = (link.rank() + link.size() - 1) % link.size();
  const double seconds = d.time(link, n, link.rank(), [&] {
    add_one(d.queue, d.in, d.in);
    shift(right, left);
    add_one(d.queue, d.out, d.in);
  });
  const std::int64_t origin = (link.rank() + (link.size() - 1) * n) % link.size();
  d.expect(d.in, static_cast<double>(origin + 2 * n));
  return seconds;
}

double weft_steps(Device& d, std::int64_t n) {
  return time_steps(d, WeftLink(*d.world), n, [&](int right, int left) {
    d.world->on(d.queue).sendrecv(d.in, right, d.out, left);
  });
}

double gpu_aware_mpi_steps(Device& d, std::int64_t n) {
  const auto count = static_cast<int>(d.in.size());
  return time_steps(d, MpiLink(MPI_COMM_WORLD), n, [&](int right, int left) {
    d.queue.wait();
    MPI_Sendrecv(d.in.data(), count, MPI_DOUBLE, right, 0, d.out.data(), count, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  });
}

double staged_mpi_steps(Device& d, std::int64_t n) {
  Data host = d.host_buffer();
  return time_steps(d, MpiLink(MPI_COMM_WORLD), n, [&](int right, int left) {
    vendor::copy(d.queue, d.in, host);
    d.queue.wait();
    MPI_Sendrecv_replace(host.data(), MpiLink::count(host), MPI_DOUBLE, right, 0, left, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    vendor::copy(d.queue, host, d.out);
  });
}

struct DeviceContender {
  const char* name;
  Players players;
  DeviceLoop loop;
};

void add_device_row(Catalogue& catalogue, Shape shape, const char* benchmark, std::int64_t bytes,
                    std::optional<double> target, const std::vector<DeviceContender>& contenders) {
  Row row{.group = "device", .benchmark = benchmark, .bytes = bytes, .shape = shape};
  if (target && vendor::is_real()) row.target = Target{*target};
  for (const DeviceContender& contender : contenders) {
    const auto prepare = [bytes, backend = catalogue.options.backend,
                          loop = contender.loop](Participant& participant) -> TimedLoop {
      vendor::make_device_current();
      const weft::Runner runner =
          participant.world != nullptr ? participant.world->runner() : weft::Runner(backend);
      return [loop,
              device = std::make_shared<Device>(runner, bytes / 8, participant)](std::int64_t n) {
        ++device->stamp;
        return loop(*device, n);
      };
    };
    row.contenders.push_back({contender.name, contender.players, prepare});
  }
  catalogue.rows.push_back(std::move(row));
}

}  // namespace

void add_device_rows(Catalogue& catalogue) {
  using enum Players;
  const auto add = [&](Shape shape, const char* benchmark, std::int64_t standard_bytes,
                       std::optional<double> target, const DeviceContender& on_weft,
                       const DeviceContender& baseline) {
    for (const std::int64_t bytes : catalogue.sizes({standard_bytes})) {
      add_device_row(catalogue, shape, benchmark, bytes,
                     bytes == standard_bytes ? target : std::nullopt, {on_weft, baseline});
    }
  };

  if (catalogue.ranks == 2) {
    add(Shape::threads, "launch", 8, 1 / 1.1, {"Weft", conductor, launches<add_one>},
        {"raw launch", conductor, launches<vendor::add_one>});
    add(Shape::threads, "triad", 1024 * mib, 0.95, {"Weft", conductor, triads<triad>},
        {"by hand", conductor, triads<vendor::triad>});
    add(Shape::threads, "stencil", 1024 * mib, 0.95, {"Weft", conductor, stencils<stencil>},
        {"by hand", conductor, stencils<vendor::stencil>});
    add(Shape::threads, "reduce", 1024 * mib, 0.95, {"Weft", conductor, reductions<false>},
        {"CUB", conductor, reductions<true>});
    add(Shape::threads, "send", 64 * mib, 0.95, {"Weft", ranks, sends},
        {"one copy", conductor, vendor_copies<1>});
    add(Shape::processes, "staged-send", 64 * mib, 0.8, {"Weft", ranks, sends},
        {"slowest stage", processes, slowest_stage});
  }
  if (catalogue.ranks == 4) {
    // Four copies move as many bytes as reading each input and writing each output once.
    add(Shape::threads, "allreduce", 64 * mib, 0.85, {"Weft", ranks, allreduces},
        {"four copies", conductor, vendor_copies<4>});
    const bool direct = catalogue.options.gpu_aware_mpi;
    add(Shape::threads, "step", 8 * kib, direct ? std::optional(3.0) : std::nullopt,
        {"Weft", ranks, weft_steps},
        direct ? DeviceContender{"GPU-aware MPI", processes, gpu_aware_mpi_steps}
               : DeviceContender{"MPI, staged", processes, staged_mpi_steps});
  }
}

}  // namespace bench
