// Matrices, rotations, poses, dual numbers and small factorisations, against Eigen, finite
// differences and the laws of groups.
#include <gtest/gtest.h>

#include <Eigen/Geometry>
#include <numbers>

#include "core/random.h"
#include "tiepoint/detail/cholesky.h"
#include "tiepoint/detail/dual.h"
#include "tiepoint/pose.h"

namespace tiepoint {
namespace {

constexpr int kTrials = 50;

template <int Rows, int Cols = 1>
Matrix<double, Rows, Cols> random_matrix(Random& random) {
  Matrix<double, Rows, Cols> matrix;
  for (double& entry : matrix.entries) entry = random.normal();
  return matrix;
}

template <int Rows, int Cols>
Eigen::Matrix<double, Rows, Cols> to_eigen(const Matrix<double, Rows, Cols>& matrix) {
  return Eigen::Matrix<double, Cols, Rows>(matrix.entries).transpose();
}

template <int Rows, int Cols>
double distance(const Matrix<double, Rows, Cols>& ours,
                const std::type_identity_t<Eigen::Matrix<double, Rows, Cols>>& theirs) {
  return (to_eigen(ours) - theirs).norm();
}

Pose random_pose(Random& random) {
  return {Rotation::exp(random_matrix<3>(random) * 2), random_matrix<3>(random)};
}

TEST(Matrix, AgreesWithEigen) {
  Random random(1);
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto a = random_matrix<3, 3>(random);
    const auto b = random_matrix<3, 4>(random);
    const Vec3d u = random_matrix<3>(random);
    const Vec3d v = random_matrix<3>(random);
    EXPECT_LT(distance(a * b - b / 2, to_eigen(a) * to_eigen(b) - to_eigen(b) / 2), 1e-13);
    EXPECT_EQ(distance(b.transposed(), to_eigen(b).transpose()), 0);
    EXPECT_EQ(distance(b.block<2, 2>(1, 2), to_eigen(b).block<2, 2>(1, 2)), 0);
    EXPECT_LT(distance(cross(u, v), to_eigen(u).cross(to_eigen(v))), 1e-14);
    EXPECT_LT(norm(cross_matrix(u) * v - cross(u, v)), 1e-14);
    EXPECT_NEAR(determinant(a), to_eigen(a).determinant(), 1e-13);
    EXPECT_LT(norm(adjugate(a) * a - Mat3d::identity() * determinant(a)), 1e-13);
    EXPECT_NEAR(cos(angle_between(u, v)), dot(normalized(u), normalized(v)), 1e-14);
  }
  EXPECT_NEAR(angle_between(Vec3d{2, 0, 0}, Vec3d{1, 1e-12, 0}), 1e-12, 1e-24);
}

TEST(Rotation, AgreesWithEigenFromNoTurnToAHalfTurn) {
  Random random(2);
  for (const double angle : {0.0, 1e-12, 9e-5, 1.1e-4, 2.1e-4, 0.3, 2.0, std::numbers::pi - 1e-9}) {
    for (int trial = 0; trial < kTrials; ++trial) {
      const Vec3d axis = normalized(random_matrix<3>(random));
      const Rotation rotation = Rotation::exp(axis * angle);
      EXPECT_LT(distance(rotation.matrix(), Eigen::AngleAxisd(angle, to_eigen(axis)).matrix()),
                1e-14);
      EXPECT_LE(norm(rotation.log() - axis * angle), 1e-14 * angle);
      EXPECT_LE(norm(Rotation{-rotation.w, -rotation.v}.log() - axis * angle), 1e-14 * angle);
      EXPECT_LT(norm(Rotation::from_matrix(rotation.matrix()).matrix() - rotation.matrix()), 1e-14);
    }
  }
}

TEST(Pose, ObeysTheLawsOfAGroupThatActsOnPoints) {
  Random random(3);
  for (int trial = 0; trial < kTrials; ++trial) {
    const Pose a = random_pose(random);
    const Pose b = random_pose(random);
    const Pose c = random_pose(random);
    const Vec3d point = random_matrix<3>(random);
    EXPECT_LT(norm(a * point - (a.rotation.matrix() * point + a.translation)), 1e-13);
    EXPECT_LT(norm((a * b) * point - a * (b * point)), 1e-13);
    EXPECT_LT(norm(((a * b) * c) * point - (a * (b * c)) * point), 1e-13);
    EXPECT_LT(norm((a.inverse() * a) * point - point), 1e-13);
    EXPECT_LT(norm(a * a.origin()), 1e-13);
    EXPECT_EQ(norm(Pose{} * point - point), 0);
  }
}

/// `function` takes a Vec3 of any scalar, and gives one.
template <class Function>
void expect_derivatives(Function function, const Vec3d& at) {
  using D = Dual<double, 3>;
  const Vec3<D> found =
      function(Vec3<D>{D::input(at[0], 0), D::input(at[1], 1), D::input(at[2], 2)});
  for (int col = 0; col < 3; ++col) {
    const Vec3d step = Mat3d::identity().col(col) * 1e-6;
    const Vec3d slopes = (function(at + step) - function(at - step)) / 2e-6;
    for (int row = 0; row < 3; ++row) {
      EXPECT_NEAR(found[row].value, function(at)[row], 1e-13);
      EXPECT_NEAR(found[row].derivatives[col], slopes[row], 1e-7);
    }
  }
}

TEST(Dual, MatchesFiniteDifferences) {
  Random random(4);
  for (int trial = 0; trial < kTrials; ++trial) {
    expect_derivatives(
        []<class T>(const Vec3<T>& x) {
          return Vec3<T>{sin(x[0]) * cos(x[1]) / sqrt(x[2]) - 2.0 / x[2],
                         exp(-x[0]) + log(x[2]) * (3.0 - x[1]) + abs(x[1]) / 4.0,
                         atan2(x[0], x[2]) + select(x[0] < x[1], x[0] * 2.0, x[1] - 1.0)};
        },
        {random.uniform(-2, 2), random.uniform(-2, 2), random.uniform(0.5, 2)});
  }
}

TEST(Dual, DifferentiatesRotationsAtZeroToo) {
  for (const Vec3d& at : {Vec3d{}, Vec3d{1e-5, 0, -2e-5}, Vec3d{0.3, -1, 0.5}}) {
    expect_derivatives(
        []<class T>(const Vec3<T>& x) { return Rotation3<T>::exp(x) * Vec3d{1, 2, 3}.cast<T>(); },
        at);
    expect_derivatives([]<class T>(const Vec3<T>& x) { return Rotation3<T>::exp(x).log(); }, at);
  }
}

TEST(Cholesky, SolvesAsEigenDoesAndRefusesWhatIsNotPositive) {
  Random random(5);
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto root = random_matrix<4, 9>(random);
    auto matrix = root * root.transposed();
    const auto b = random_matrix<4>(random);
    const Cholesky<double, 4> factor(matrix);
    EXPECT_TRUE(factor.succeeded());
    EXPECT_LT(distance(factor.solve(b), to_eigen(matrix).inverse() * to_eigen(b)), 1e-11);
    matrix(trial % 4, trial % 4) = 0;
    EXPECT_FALSE((Cholesky<double, 4>(matrix).succeeded()));
  }
}

}  // namespace
}  // namespace tiepoint
