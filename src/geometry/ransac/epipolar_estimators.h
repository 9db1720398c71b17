// Estimators (see ransac.h) of a matrix F of rank two with secondᵀ F first = 0.
#pragma once

#include "geometry/solvers/seven_point.h"

namespace tiepoint {

/// Sampson's error on the sphere: to first order, how far both bearings must move together.
template <class T>
class EpipolarError {
 public:
  /// `line_in_second` is F first, and `line_in_first` is Fᵀ second.
  TIEPOINT_INLINE EpipolarError(const Correspondence<T>& c, const Vec3<T>& line_in_first,
                                const Vec3<T>& line_in_second)
      : c_(c),
        lines_{line_in_first, line_in_second},
        product_(dot(c.second, line_in_second)),
        weight_(quick_quotient(T(1), squared_norm(line_in_first) + squared_norm(line_in_second))) {}
  TIEPOINT_INLINE EpipolarError(const Correspondence<T>& c, const Mat3<T>& f)
      : EpipolarError(c, f.transposed() * c.second, f * c.first) {}

  [[nodiscard]] TIEPOINT_INLINE T squared() const { return square(product_) * weight_; }
  [[nodiscard]] TIEPOINT_INLINE T residual() const { return product_ * sqrt(weight_); }

  /// Vectors whose outer product, second firstᵀ, is the residual's gradient by F.
  [[nodiscard]] TIEPOINT_INLINE Correspondence<T> gradient() const {
    const T pull = product_ * weight_;
    return {c_.first - lines_.first * pull, (c_.second - lines_.second * pull) * sqrt(weight_)};
  }

  /// The residual's gradients by the two bearings.
  [[nodiscard]] TIEPOINT_INLINE Correspondence<T> slopes() const {
    return {lines_.first * sqrt(weight_), lines_.second * sqrt(weight_)};
  }

 private:
  Correspondence<T> c_, lines_;
  T product_, weight_;
};

struct FundamentalEstimator {
  using Model = Mat3f;
  static constexpr int kSampleSize = 7;
  static constexpr int kMostSolutions = 3;
  static constexpr int kConstraints = 1;

  template <class T, class Emit>
  TIEPOINT_INLINE static void solve(const Sample<T, 7>& sample, Emit emit) {
    solve_seven_point(sample, emit);
  }

  template <class T>
  TIEPOINT_INLINE static T squared_error(const Mat3<T>& f, const Correspondence<T>& c) {
    return EpipolarError<T>(c, f).squared();
  }

  /// In frames around the epipoles, F is a 2 × 2 block of norm 1 with a border of zeros. The block
  /// moves on its sphere, the border freely, and the corner follows so that the rank stays two.
  class Chart {
   public:
    static constexpr int kSize = 7;

    TIEPOINT_INLINE explicit Chart(const Model& f)
        : f_(normalized(f)),
          first_frame_(frame_around(left_null_vector(f_.transposed()))),
          second_frame_(frame_around(left_null_vector(f_))) {
      const Mat3f m = second_frame_ * f_ * first_frame_.transposed();
      block_ = {m(0, 0), m(0, 1), m(1, 0), m(1, 1)};
      const Vector<float, 4>& q = block_;
      tangents_ = {-q[1], q[0], -q[3], q[2], -q[2], q[3], q[0], -q[1], -q[3], -q[2], q[1], q[0]};
    }

    template <class T, class Add>
    TIEPOINT_INLINE void linearise(const Correspondence<T>& c, Add add) const {
      const EpipolarError<T> error(c, f_.cast<T>());
      const Correspondence<T> factors = error.gradient();
      const Vec3<T> a = first_frame_.cast<T>() * factors.first;
      const Vec3<T> b = second_frame_.cast<T>() * factors.second;
      const Vec3<T> by_block =
          tangents_.cast<T>() * Vector<T, 4>{b[0] * a[0], b[0] * a[1], b[1] * a[0], b[1] * a[1]};
      add(error.residual(), Vector<T, kSize>{by_block[0], by_block[1], by_block[2], b[0] * a[2],
                                             b[1] * a[2], b[2] * a[0], b[2] * a[1]});
    }

    [[nodiscard]] TIEPOINT_INLINE Model moved(const Vector<float, kSize>& step) const {
      const Vector<float, 4> q = block_ + tangents_.transposed() * step.block<3, 1>(0, 0);
      Mat3f m{q[0], q[1], step[3], q[2], q[3], step[4], step[5], step[6], 0};
      m(2, 2) = -determinant(m) / (q[0] * q[3] - q[1] * q[2]);
      return second_frame_.transposed() * m * first_frame_;
    }

   private:
    Mat3f f_, first_frame_, second_frame_;
    Vector<float, 4> block_;
    Matrix<float, 3, 4> tangents_;
  };
};

/// F between bearings that are first freed of radial distortion, by the division model (Fitzgibbon,
/// 2001). It has no solver, and only refines a start.
struct DistortionEstimator {
  using Model = Affine<float>;  ///< F, and the distortion of each view followed by a zero.
  static constexpr int kSampleSize = 9;
  static constexpr int kMostSolutions = 0;
  static constexpr int kConstraints = 1;

  template <class T, class Emit>
  TIEPOINT_INLINE static void solve(const Sample<T, 9>& /*sample*/, Emit /*emit*/) {}

  /// What a distortion of 1 adds to a bearing's z. It stays bounded past 60° from the axis.
  template <class T>
  TIEPOINT_INLINE static T bend(const Vec3<T>& bearing) {
    return quick_quotient(T(1) - square(bearing[2]), max(bearing[2], T(0.5)));
  }

  template <class T>
  TIEPOINT_INLINE static Correspondence<T> straightened(const Affine<T>& model,
                                                        Correspondence<T> c) {
    c.first[2] += model.offset[0] * bend(c.first);
    c.second[2] += model.offset[1] * bend(c.second);
    return c;
  }

  template <class T>
  TIEPOINT_INLINE static T squared_error(const Affine<T>& model, const Correspondence<T>& c) {
    return EpipolarError<T>(straightened(model, c), model.linear).squared();
  }

  class Chart {
   public:
    static constexpr int kSize = 9;

    TIEPOINT_INLINE explicit Chart(const Model& model) : model_(model), matrix_(model.linear) {}

    template <class T, class Add>
    TIEPOINT_INLINE void linearise(const Correspondence<T>& c, Add add) const {
      const Correspondence<T> straight = straightened(model_.cast<T>(), c);
      const auto slopes = EpipolarError<T>(straight, model_.linear.cast<T>()).slopes();
      matrix_.linearise(straight, [&](const T& residual, const Vector<T, 7>& by_matrix) {
        Vector<T, kSize> gradient;
        gradient.set_block(0, 0, by_matrix);
        gradient[7] = slopes.first[2] * bend(c.first);
        gradient[8] = slopes.second[2] * bend(c.second);
        add(residual, gradient);
      });
    }

    [[nodiscard]] TIEPOINT_INLINE Model moved(const Vector<float, kSize>& step) const {
      return {matrix_.moved(step.block<7, 1>(0, 0)), model_.offset + Vec3f{step[7], step[8], 0}};
    }

   private:
    Model model_;
    FundamentalEstimator::Chart matrix_;
  };
};

/// F = [e]ₓ H for the known homography of a plane, from matches off that plane. Samples of seven
/// seldom find them where the plane dominates (Chum, Werner and Matas, 2005).
struct EpipoleEstimator {
  using Model = Affine<float>;  ///< H, and e of length 1.
  static constexpr int kSampleSize = 2;
  static constexpr int kMostSolutions = 1;
  static constexpr int kConstraints = 1;
  Mat3f homography;

  template <class T>
  TIEPOINT_INLINE static Mat3<T> fundamental(const Affine<T>& model) {
    return cross_matrix(model.offset) * model.linear;
  }

  /// A match and its image under H lie on a line through the epipole.
  template <class T, class Emit>
  TIEPOINT_INLINE void solve(const Sample<T, 2>& sample, Emit emit) const {
    const Mat3<T> h = homography.cast<T>();
    const Vec3<T> epipole = cross(cross(h * sample[0].first, sample[0].second),
                                  cross(h * sample[1].first, sample[1].second));
    emit(Affine<T>{h, normalized(epipole)}, squared_norm(epipole) > T(0));
  }

  template <class T>
  TIEPOINT_INLINE static T squared_error(const Affine<T>& model, const Correspondence<T>& c) {
    return EpipolarError<T>(c, fundamental(model)).squared();
  }

  struct Chart {
    static constexpr int kSize = 2;
    Model model;

    [[nodiscard]] TIEPOINT_INLINE Matrix<float, 2, 3> tangents() const {
      return frame_around(model.offset).block<2, 3>(0, 0);
    }

    template <class T, class Add>
    TIEPOINT_INLINE void linearise(const Correspondence<T>& c, Add add) const {
      const EpipolarError<T> error(c, fundamental(model).cast<T>());
      const Correspondence<T> factors = error.gradient();
      add(error.residual(),
          tangents().cast<T>() * cross(model.linear.cast<T>() * factors.first, factors.second));
    }

    [[nodiscard]] TIEPOINT_INLINE Model moved(const Vec2f& step) const {
      return {model.linear, normalized(model.offset + tangents().transposed() * step)};
    }
  };
};

}  // namespace tiepoint
