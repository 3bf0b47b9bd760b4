// Weft's collectives against plain MPI's own, on the same data. MPI runs each case with one rank a
// process. Weft then runs it with as many ranks, on fewer and fewer of those processes.

#include <algorithm>
#include <array>
#include <vector>

#include <weft/mpi.hpp>

#include "tests/support/collective_case.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/mpi_job.hpp"

namespace weft::test {
namespace {

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature.
void multiply_for_mpi(void* left, void* right_and_result, int* count, MPI_Datatype* /*type*/) {
  const auto* in = static_cast<const Word*>(left);
  auto* out = static_cast<Word*>(right_and_result);
  for (int i = 0; i < *count; ++i) out[i] = matrix_product(in[i], out[i]);
}

std::vector<int> as_ints(const std::vector<std::int64_t>& values) {
  return {values.begin(), values.end()};
}

/// The calling process's memory after MPI has run the case.
Words memory_after_mpi(const CollectiveCase& call, MPI_Op product) {
  const CollectivePart part(call, mpi_rank(), mpi_size());
  // MPI reads a copy, which gives the in-place forms the same meaning.
  Words source = part.memory_before();
  Words memory = source;
  const Word* in = part.input().in(source).data();
  Word* out = part.output().in(memory).data();
  const int sent = static_cast<int>(part.input().size);
  const int received = static_cast<int>(part.output().size);
  const auto in_counts = as_ints(part.input_blocks().counts);
  const auto in_offsets = as_ints(part.input_blocks().offsets);
  const auto out_counts = as_ints(part.output_blocks().counts);
  const auto out_offsets = as_ints(part.output_blocks().offsets);
  const int n = static_cast<int>(call.count);
  const int root = call.root;
  MPI_Datatype type = MPI_UINT64_T;
  MPI_Op op = call.commutes ? MPI_SUM : product;
  MPI_Comm comm = MPI_COMM_WORLD;

  switch (call.kind) {
    case Kind::barrier:
      break;
    case Kind::broadcast:
      MPI_Bcast(out, n, type, root, comm);
      break;
    case Kind::allreduce:
      MPI_Allreduce(in, out, n, type, op, comm);
      break;
    case Kind::reduce:
      MPI_Reduce(in, out, n, type, op, root, comm);
      break;
    case Kind::reduce_scatter:
      MPI_Reduce_scatter_block(in, out, n, type, op, comm);
      break;
    case Kind::scan:
      MPI_Scan(in, out, n, type, op, comm);
      break;
    case Kind::exscan:
      MPI_Exscan(in, out, n, type, op, comm);
      // MPI leaves this one undefined.
      if (mpi_rank() == 0) std::fill_n(out, n, call.commutes ? 0 : identity_matrix);
      break;
    case Kind::gather:
      MPI_Gather(in, n, type, out, n, type, root, comm);
      break;
    case Kind::scatter:
      MPI_Scatter(in, n, type, out, n, type, root, comm);
      break;
    case Kind::allgather:
      MPI_Allgather(in, n, type, out, n, type, comm);
      break;
    case Kind::alltoall:
      MPI_Alltoall(in, n, type, out, n, type, comm);
      break;
    case Kind::gatherv:
      MPI_Gatherv(in, sent, type, out, out_counts.data(), out_offsets.data(), type, root, comm);
      break;
    case Kind::scatterv:
      MPI_Scatterv(in, in_counts.data(), in_offsets.data(), type, out, received, type, root, comm);
      break;
    case Kind::allgatherv:
      MPI_Allgatherv(in, sent, type, out, out_counts.data(), out_offsets.data(), type, comm);
      break;
    case Kind::alltoallv:
      MPI_Alltoallv(in, in_counts.data(), in_offsets.data(), type, out, out_counts.data(),
                    out_offsets.data(), type, comm);
      break;
  }
  return memory;
}

Word digest(const Words& memory) {
  Word result = memory.size();
  for (const Word word : memory) result = mix(result, word);
  return result;
}

}  // namespace

TEST_CASE("Every collective gives what plain MPI gives", "[.differential]") {
  start_mpi();
  const int ranks = mpi_size();
  Random random(6);
  std::vector<CollectiveCase> calls;
  for (const Kind kind : data_collectives()) {
    for (const int count : {0, 1, 3, 7, 40, 129, 1000, 10'000}) {
      calls.push_back(random_case(random, kind, count, ranks));
    }
  }

  MPI_Op product = MPI_OP_NULL;
  MPI_Op_create(multiply_for_mpi, 0, &product);
  std::vector<Words> digests;
  for (const CollectiveCase& call : calls) {
    const Word mine = digest(memory_after_mpi(call, product));
    Words& all = digests.emplace_back(ranks);
    MPI_Allgather(&mine, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);
  }
  MPI_Op_free(&product);

  for (const int processes : {ranks, (ranks + 1) / 2, 1}) {
    MPI_Comm some = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, mpi_rank() < processes ? 0 : MPI_UNDEFINED, 0, &some);
    if (some == MPI_COMM_NULL) continue;
    const int threads = (ranks + mpi_rank()) / processes;
    weft::run(some, {.threads = threads}, [&](Comm& world) {
      const Comm interleaved = world.split(0, world.thread_of(world.rank()));
      for (std::size_t i = 0; i < calls.size(); ++i) {
        for (const Comm* comm : std::array<const Comm*, 2>{&world, &interleaved}) {
          const Context context(rank_name(*comm) + " on " + std::to_string(processes) +
                                " processes, " + calls[i].describe());
          const CollectivePart part(calls[i], comm->rank(), ranks);
          Words memory = part.memory_before();
          part.start(*comm, memory).wait();
          EXPECT_EQ(digest(memory), digests[i][comm->rank()]);
        }
      }
    });
    MPI_Comm_free(&some);
  }
  report_everywhere();
}

}  // namespace weft::test
