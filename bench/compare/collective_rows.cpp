#include <array>
#include <utility>

#include "bench/compare/collective_plan.hpp"
#include "bench/compare/row.hpp"

namespace bench {
namespace {

template <class Link>
class BarrierLoop {
 public:
  BarrierLoop(Link link, Participant& /*participant*/) : link_(link) {}

  double operator()(std::int64_t iterations) const {
    return time_together(link_, [&] {
      for (std::int64_t i = 0; i < iterations; ++i) link_.barrier();
    });
  }

 private:
  Link link_;
};

/// Longer blocks are timed one call at a time, which leaves out the time to write the input.
constexpr std::int64_t longest_in_a_loop_bytes = 4 * kib;

/// Every call gets newly written input. In a loop the root moves on, so that no rank can run ahead.
template <class Link>
class CollectiveLoop {
 public:
  CollectiveLoop(Link link, Participant& participant, Collective collective, std::int64_t bytes)
      : link_(link),
        input_(participant.input.first(bytes / 8 * link.size())),
        output_(participant.output.first(bytes / 8 * link.size())),
        one_by_one_(bytes > longest_in_a_loop_bytes) {
    for (int root = 0; root < (one_by_one_ ? 1 : link.size()); ++root) {
      plans_.emplace_back(collective, bytes / 8, link.rank(), link.size(), root);
    }
  }

  double operator()(std::int64_t iterations) {
    double seconds = 0;
    if (one_by_one_) {
      for (std::int64_t i = 0; i < iterations; ++i) {
        write_next_input();
        seconds += time_together(link_, [&] { plans_[root_].run(link_, input_, output_); });
        // Reading the result, as a program would, also takes it out of the writer's cache.
        check();
      }
    } else {
      seconds = time_together(link_, [&] {
        for (std::int64_t i = 0; i < iterations; ++i) {
          write_next_input();
          plans_[root_].run(link_, input_, output_);
        }
      });
      check();
    }
    return seconds;
  }

 private:
  void check() const { expect_right_data(plans_[root_].is_right(output_, stamp_)); }
  void write_next_input() {
    if (++root_ == plans_.size()) root_ = 0;
    plans_[root_].write_input(input_, ++stamp_);
  }

  Link link_;
  Data input_;
  Data output_;
  bool one_by_one_;
  std::vector<CollectivePlan> plans_;
  std::size_t root_ = 0;
  double stamp_ = 0;
};

/// An allreduce on a communicator that has the ranks in reverse.
std::vector<Contender> allreduce_after_split(std::int64_t bytes) {
  const auto on_weft = [bytes](Participant& participant) -> TimedLoop {
    const auto comm =
        std::make_shared<weft::Comm>(participant.world->split(0, -participant.world->rank()));
    return
        [comm, loop = CollectiveLoop(WeftLink(*comm), participant, Collective::allreduce, bytes)](
            std::int64_t iterations) mutable { return loop(iterations); };
  };
  const auto on_mpi = [bytes](Participant& participant) -> TimedLoop {
    const std::shared_ptr<MPI_Comm> comm(new MPI_Comm, [](MPI_Comm* owned) {
      MPI_Comm_free(owned);
      delete owned;
    });
    MPI_Comm_split(MPI_COMM_WORLD, 0, -MpiLink(MPI_COMM_WORLD).rank(), comm.get());
    return [comm, loop = CollectiveLoop(MpiLink(*comm), participant, Collective::allreduce, bytes)](
               std::int64_t iterations) mutable { return loop(iterations); };
  };
  return {{"Weft", Players::ranks, on_weft}, {"MPI", Players::processes, on_mpi}};
}

bool has_root(Collective c) {
  using enum Collective;
  return c == broadcast || c == reduce || c == gather || c == scatter || c == gatherv ||
         c == scatterv;
}

constexpr Target target_between_processes{0.7};

Target collective_target(Shape shape, Collective collective, std::int64_t bytes) {
  if (shape == Shape::processes) return target_between_processes;
  if (collective == Collective::allreduce && bytes == 8) return {1.3};
  if (collective == Collective::allreduce && bytes == mib) return {2.0};
  return {1.0};
}

constexpr std::array<std::pair<const char*, Collective>, 14> collective_names{{
    {"allreduce", Collective::allreduce},
    {"broadcast", Collective::broadcast},
    {"reduce", Collective::reduce},
    {"reduce-scatter", Collective::reduce_scatter},
    {"scan", Collective::scan},
    {"exscan", Collective::exscan},
    {"gather", Collective::gather},
    {"scatter", Collective::scatter},
    {"allgather", Collective::allgather},
    {"alltoall", Collective::alltoall},
    {"gatherv", Collective::gatherv},
    {"scatterv", Collective::scatterv},
    {"allgatherv", Collective::allgatherv},
    {"alltoallv", Collective::alltoallv},
}};

}  // namespace

void add_collective_rows(Catalogue& catalogue, Shape shape) {
  const std::size_t first = catalogue.rows.size();
  catalogue.add(shape, "barrier", 0,
                shape == Shape::threads ? Target{1.5} : target_between_processes,
                on_every_link<BarrierLoop>(shape));
  for (const auto& [name, collective] : collective_names) {
    for (const std::int64_t bytes : catalogue.sizes({8, 256, 4 * kib, 64 * kib, mib, 16 * mib})) {
      std::vector<Contender> contenders = on_every_link<CollectiveLoop>(shape, collective, bytes);
      // MPICH 5.0 refuses any root but 0 on a threadcomm over one process.
      if (has_root(collective) && bytes <= longest_in_a_loop_bytes) contenders.resize(2);
      catalogue.add(shape, name, bytes, collective_target(shape, collective, bytes),
                    std::move(contenders));
    }
  }
  for (const std::int64_t bytes : catalogue.sizes({8, mib})) {
    catalogue.add(shape, "split-allreduce", bytes,
                  collective_target(shape, Collective::allreduce, bytes),
                  allreduce_after_split(bytes));
  }
  for (Row& row : std::span(catalogue.rows).subspan(first))
    row.counts_in_median = shape == Shape::processes;
}

}  // namespace bench
