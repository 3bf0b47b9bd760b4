#include <cmath>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "bench/cg/conjugate_gradient.hpp"
#include "bench/cg/matrix_market.hpp"
#include "bench/compare/plain_mpi_cg.hpp"
#include "bench/compare/row.hpp"

namespace bench {
namespace {

struct Matrix {
  std::int64_t rows;
  std::function<cg::SparseRows(std::int64_t begin, std::int64_t end)> part;

  template <class Link>
  [[nodiscard]] cg::LocalSystem system_for(const Link& link) const {
    const cg::SparseRows mine = part(cg::first_row_of(link.rank(), link.size(), rows),
                                     cg::first_row_of(link.rank() + 1, link.size(), rows));
    return {mine, cg::row_sums(mine)};
  }
};

/// Iterates for ever, by starting over whenever it has converged.
template <class Link, class Method>
class SolverLoop {
 public:
  template <class... Arguments>
  explicit SolverLoop(Link link, const Arguments&... arguments)
      : link_(link), method_(arguments...) {
    method_.restart();
    rhs_norm_ = method_.residual_norm();
  }

  double operator()(std::int64_t iterations) {
    const double seconds = time_together(link_, [&] {
      for (std::int64_t i = 0; i < iterations; ++i) {
        if (!(method_.iterate() > 0)) throw std::runtime_error("not positive definite");
        if (method_.residual_norm() <= 1e-8 * rhs_norm_) {
          method_.kernels().clear_solution();
          method_.restart();
        }
      }
    });
    // A stale ghost would part the recurrence from the true residual.
    const double recurrence = method_.residual_norm();
    method_.restart();
    expect_right_data(std::abs(method_.residual_norm() - recurrence) <= 1e-9 * rhs_norm_);
    return seconds;
  }

 private:
  Link link_;
  Method method_;
  double rhs_norm_;
};

std::vector<Contender> solvers(const Matrix& matrix) {
  const auto on_weft = [matrix](Participant& participant) {
    const WeftLink link(*participant.world);
    return make_loop<SolverLoop<WeftLink, cg::ConjugateGradient<double>>>(link, link.comm(),
                                                                          matrix.system_for(link));
  };
  const auto on_mpi = [matrix](Participant& /*participant*/) {
    const MpiLink link(MPI_COMM_WORLD);
    return make_loop<SolverLoop<MpiLink, PlainMpiCg>>(link, matrix.system_for(link), matrix.rows);
  };
  return {{"Weft", Players::ranks, on_weft}, {"MPI", Players::processes, on_mpi}};
}

Matrix matrix_from(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  try {
    const auto whole = std::make_shared<const cg::SparseRows>(cg::read_matrix(file));
    return {whole->count(),
            [whole](std::int64_t begin, std::int64_t end) { return slice(*whole, begin, end); }};
  } catch (const cg::InputError& error) {
    throw cg::InputError(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace

void add_solver_rows(Catalogue& catalogue, Shape shape) {
  const std::int64_t side = catalogue.options.poisson;
  catalogue.add(shape, fmt::format("solver/poisson-{}", side), 0, target_if(side == 100, {0.97}),
                solvers({side * side * side, [side](std::int64_t begin, std::int64_t end) {
                           return cg::poisson(side, begin, end);
                         }}));

  const std::string& path = catalogue.options.matrix;
  if (path.empty()) return;
  const std::string name = std::filesystem::path(path).stem();
  const bool has_target = name == "1138_bus" && shape == Shape::threads;
  catalogue.add(shape, "solver/" + name, 0, target_if(has_target, {1.05}),
                solvers(matrix_from(path)));
}

}  // namespace bench
