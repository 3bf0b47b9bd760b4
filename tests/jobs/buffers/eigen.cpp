#include <Eigen/Core>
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

template <class B>
void expect_refused(const Comm& world, B&& buffer) {
  EXPECT_THROWS(UsageError, world.send(buffer, 0), "not contiguous");
  EXPECT_THROWS(UsageError, world.recv(buffer, 0), "not contiguous");
  EXPECT_THROWS(UsageError, View(buffer), "not contiguous");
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

TEST_CASE("Eigen's rows, blocks and maps with gaps are refused", "[buffers]") {
  at_every_shape([](Comm& world) {
    MatrixXd matrix = tens_and_units();
    RowMajorMatrix by_rows = matrix;
    expect_refused(world, matrix.row(1));
    expect_refused(world, by_rows.col(1));
    expect_refused(world, matrix.diagonal());
    expect_refused(world, matrix.block(0, 0, 2, 2));
    expect_refused(world, matrix.block(1, 0, 1, 3));
    expect_refused(world, Eigen::Ref<MatrixXd>(matrix.topRows(2)));
    expect_refused(world, StridedMap(matrix.data(), 2, 2, {4, 2}));
    expect_refused(world, StridedMap(matrix.data(), 3, 3, {1, 3}));
  });
}

}  // namespace weft::test
