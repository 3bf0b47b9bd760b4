#include "bench/compare/plain_mpi_cg.hpp"

#include <algorithm>
#include <numeric>

namespace bench {

PlainMpiHalo::PlainMpiHalo(const cg::LocalSystem& system, std::int64_t total_rows) {
  const int ranks = link_.size();
  const auto first_row = [&](int rank) { return cg::first_row_of(rank, ranks, total_rows); };
  const auto ghosts_before = [&](int rank) {
    return static_cast<int>(std::ranges::lower_bound(system.ghosts, first_row(rank)) -
                            system.ghosts.begin());
  };

  std::vector<int> needed_offsets(ranks);
  std::vector<int> needed_counts(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    needed_offsets[rank] = ghosts_before(rank);
    needed_counts[rank] = ghosts_before(rank + 1) - ghosts_before(rank);
  }
  std::vector<int> asked_counts(ranks);
  MPI_Alltoall(needed_counts.data(), 1, MPI_INT, asked_counts.data(), 1, MPI_INT, link_.comm());
  std::vector<int> asked_offsets(ranks + 1);
  std::partial_sum(asked_counts.begin(), asked_counts.end(), asked_offsets.begin() + 1);
  std::vector<std::int64_t> asked(asked_offsets.back());
  MPI_Alltoallv(system.ghosts.data(), needed_counts.data(), needed_offsets.data(), MPI_INT64_T,
                asked.data(), asked_counts.data(), asked_offsets.data(), MPI_INT64_T, link_.comm());

  const std::int64_t first = first_row(link_.rank());
  std::vector<cg::Index> local_row(system.owned.size());
  for (cg::Index i = 0; i < std::ssize(system.owned); ++i) local_row[system.owned[i] - first] = i;
  for (const std::int64_t row : asked) sent_rows_.push_back(local_row[row - first]);
  packed_.resize(asked.size());

  const auto add = [](std::vector<Piece>& pieces, int rank, std::size_t offset, std::size_t count) {
    if (count > 0) pieces.push_back({rank, offset, count});
  };
  for (int rank = 0; rank < ranks; ++rank) {
    add(receives_, rank, system.owned.size() + needed_offsets[rank], needed_counts[rank]);
    add(sends_, rank, asked_offsets[rank], asked_counts[rank]);
  }
  requests_.resize(receives_.size() + sends_.size());
}

void PlainMpiHalo::begin(Data field) {
  auto request = requests_.begin();
  for (const Piece& piece : receives_) {
    link_.irecv(field.subspan(piece.offset, piece.count), piece.rank, 0, *request++);
  }
  for (std::size_t i = 0; i < packed_.size(); ++i) packed_[i] = field[sent_rows_[i]];
  for (const Piece& piece : sends_) {
    link_.isend(Data(packed_).subspan(piece.offset, piece.count), piece.rank, 0, *request++);
  }
}

}  // namespace bench
