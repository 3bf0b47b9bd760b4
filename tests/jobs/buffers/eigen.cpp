#include <Eigen/Core>
#include <complex>
#include <vector>

#include <weft/view.hpp>

#include "tests/support/harness.hpp"

namespace weft::test {
namespace {

using Eigen::MatrixXd;
using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using StridedMap = Eigen::Map<MatrixXd, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

// A temporary view may be written, or sent later. A temporary that owns its elements may not.
static_assert(detail::Output<MatrixXd::ColXpr> && detail::Output<Eigen::Ref<MatrixXd>>);
static_assert(!detail::LastingInput<MatrixXd> && !detail::Output<Eigen::Vector3d>);
// An expression has no elements to point at.
static_assert(!detail::Input<decltype(MatrixXd() + MatrixXd())>);
static_assert(!detail::Input<Eigen::TriangularView<MatrixXd, Eigen::Upper>>);

MatrixXd tens_and_units() { return MatrixXd{{0, 1, 2}, {10, 11, 12}, {20, 21, 22}}; }

template <class B>
void expect_arrives(const Comm& world, const B& buffer, const std::vector<double>& expected) {
  Request sending = world.isend(buffer, right_of(world));
  EXPECT(world.recv_vector<double>(left_of(world)) == expected);
  sending.wait();
}

}  // namespace

TEST_CASE("Eigen's contiguous objects move in storage order", "[buffers]") {
  at_every_shape([](Comm& world) {
    MatrixXd matrix = tens_and_units();
    const RowMajorMatrix by_rows = matrix;
    const Eigen::Matrix3d fixed = matrix;
    expect_arrives(world, matrix, {0, 10, 20, 1, 11, 21, 2, 12, 22});
    expect_arrives(world, fixed, {0, 10, 20, 1, 11, 21, 2, 12, 22});
    expect_arrives(world, fixed.col(1), {1, 11, 21});
    expect_arrives(world, fixed.block<3, 2>(0, 1), {1, 11, 21, 2, 12, 22});
    expect_arrives(world, fixed.block<1, 1>(1, 2), {12});
    expect_arrives(world, by_rows.row(1), {10, 11, 12});
    expect_arrives(world, matrix.block(0, 1, 3, 2), {1, 11, 21, 2, 12, 22});
    expect_arrives(world, matrix.block(1, 1, 2, 1), {11, 21});
    expect_arrives(world, matrix.block(1, 1, 0, 2), {});
    expect_arrives(world, StridedMap(matrix.data(), 2, 2, {2, 1}), {0, 10, 20, 1});

    world.allreduce(Eigen::Vector3d(1, 2, 3), matrix.col(1), max);
    EXPECT(matrix == MatrixXd{{0, 1, 2}, {10, 2, 12}, {20, 3, 22}});
  });
}

TEST_CASE("Eigen's rows, blocks, diagonals and maps with gaps move too", "[buffers]") {
  at_every_shape([](Comm& world) {
    MatrixXd matrix = tens_and_units();
    const RowMajorMatrix by_rows = matrix;
    const Eigen::Matrix3d fixed = matrix;
    Eigen::Vector2cd complex(std::complex(1.0, 2.0), std::complex(3.0, 4.0));
    expect_arrives(world, matrix.row(1), {10, 11, 12});
    expect_arrives(world, by_rows.col(1), {1, 11, 21});
    expect_arrives(world, fixed.row(2), {20, 21, 22});
    expect_arrives(world, matrix.diagonal(), {0, 11, 22});
    expect_arrives(world, matrix.diagonal(1), {1, 12});
    expect_arrives(world, matrix.block(0, 0, 2, 2), {0, 10, 1, 11});
    expect_arrives(world, fixed.block<2, 2>(1, 1), {11, 21, 12, 22});
    expect_arrives(world, by_rows.block(0, 0, 2, 2), {0, 1, 10, 11});
    expect_arrives(world, matrix.block(1, 0, 1, 3), {10, 11, 12});
    expect_arrives(world, matrix.topRows(2).transpose(), {0, 10, 1, 11, 2, 12});
    expect_arrives(world, Eigen::Ref<MatrixXd>(matrix.topRows(2)), {0, 10, 1, 11, 2, 12});
    expect_arrives(world, StridedMap(matrix.data(), 2, 2, {4, 2}), {0, 20, 11, 2});
    expect_arrives(world, complex.imag(), {2, 4});

    world.sendrecv(by_rows.col(2), right_of(world), matrix.row(0), left_of(world));
    world.allreduce(Eigen::Vector3d(7, 8, 9), matrix.diagonal(), max);
    EXPECT(matrix == MatrixXd{{7, 12, 22}, {10, 8, 12}, {20, 21, 9}});
    auto row = matrix.row(1);
    EXPECT_THROWS(UsageError, View(row), "not contiguous");
  });
}

}  // namespace weft::test
