#pragma once

// Principal component analysis, one in each lane. No step branches on a lane's values: the covariance is made
// tridiagonal by reflections, its eigenvalues come from bisection, and its eigenvectors from inverse
// iteration. Only the few largest are ever found.

#include "stages/pca/lane_vector.h"

namespace pipeline::pca {

struct SampleSize {
  int count = 0;   // Of samples.
  int length = 0;  // Of each.

  PIPELINE_HD int pitch() const { return round_up(length, kChunk); }
  // Taking away the mean costs one.
  PIPELINE_HD int rank() const { return lesser(length, count - 1); }
  PIPELINE_HD int floats() const { return (count + pitch() + rank() + 6) * pitch() + kChunk; }
  // The largest eigenvalue of noise alone, over its variance (Marchenko and Pastur, 1967).
  PIPELINE_HD float noise_edge() const {
    const float root = 1 + sqrtf(static_cast<float>(length) / static_cast<float>(count));
    return root * root;
  }
};

template <typename V>
class Components {
 public:
  using Vector = LaneVector<V>;

  // `memory` has size.floats() entries.
  PIPELINE_HD Components(SampleSize size, Vector memory)
      : size_(size),
        pitch_(size.pitch()),
        samples_(memory),
        matrix_(samples_.from(size.count * pitch_)),
        basis_(matrix_.from(pitch_ * pitch_)),
        diagonal_(basis_.from(size.rank() * pitch_)),
        coupling_(diagonal_.from(pitch_)),
        work_(coupling_.from(pitch_)),
        gains_(work_.from(2 * pitch_)),
        values_(gains_.from(pitch_)) {}

  PIPELINE_HD Vector sample(int index) const { return samples_.from(index * pitch_); }

  // Once the samples are filled in. From here on, they and all variances are in units of unit().
  PIPELINE_HD void analyse() {
    centre();
    fill_covariance();
    tridiagonalise();
  }

  PIPELINE_HD V unit() const { return unit_; }
  PIPELINE_HD V total_variance() const { return trace_; }

  // The largest has the rank 0.
  PIPELINE_HD V variance(int rank) {
    for (; known_ <= rank; known_ += kChunk) bisect(known_, values_.from(known_));
    return values_[rank];
  }

  PIPELINE_HD V least_variance() const {
    bisect(size_.rank() - 1, work_);
    return work_[0];
  }

  // Leaves in each sample what is taken for noise. A component whose variance is above `threshold` is signal,
  // but for the share of it that `noise` explains. Returns how many there are.
  PIPELINE_HD V keep_noise(V threshold, V noise) {
    // Anything smaller is rounding.
    const V limits[1] = {greater(threshold, 1e-7F * trace_ + kLeast)};
    V above[1];
    count_above(limits, above);
    const V signals = lesser(above[0], splat<V>(static_cast<float>(size_.rank())));
    const int most = most_of(signals);
    for (int rank = 0; rank < most; ++rank) {
      const V value = variance(rank);
      gains_.set(rank, static_cast<float>(rank) < signals ? 1.0F - noise / value : V{});
      find_vector(rank, value, signals);
    }
    for (int rank = 0; rank < most; ++rank) {
      for (int row = 2; row < size_.length; ++row)
        basis(rank).take_away(matrix_row(row), splat<V>(1.0F), row);
    }
    for (int index = 0; index < size_.count; ++index) {
      for (int rank = 0; rank < most; ++rank) sample(index).take_away(basis(rank), gains_[rank], pitch_);
    }
    return signals;
  }

 private:
  static constexpr float kLeast = 1e-12F;

  PIPELINE_HD Vector matrix_row(int row) const { return matrix_.from(row * pitch_); }
  PIPELINE_HD Vector basis(int rank) const { return basis_.from(rank * pitch_); }

  // Takes away the mean and scales to -1..1, so that no square overflows or vanishes.
  PIPELINE_HD void centre() {
    const float share = 1.0F / static_cast<float>(size_.count);
    V largest{};
    for (int i = 0; i < size_.length; ++i) {
      // From the first sample, so that a constant is its own mean exactly.
      const V first = samples_[i];
      V sum{};
      for (int index = 0; index < size_.count; ++index) {
        const V difference = sample(index)[i] - first;
        sum += share * difference;
        largest = greater(magnitude(difference), largest);
      }
      work_.set(i, first + sum);
    }
    unit_ = clamped(2.0F * largest, 1e-30F, 1e37F);
    const V scale = 1.0F / unit_;
    for (int index = 0; index < size_.count; ++index) {
      const Vector each = sample(index);
      each.assign(pitch_, [&](int i) PIPELINE_INLINE {
        return i < size_.length ? clamped((each[i] - work_[i]) * scale, -1.0F, 1.0F) : V{};
      });
    }
  }

  PIPELINE_HD void fill_covariance() {
    constexpr int kRows = kLanesOf<V> == 4 || kLanesOf<V> == 8 ? 2 : kChunk;  // As the registers allow.
    const float share = 1.0F / static_cast<float>(size_.count);
    for (int row = 0; row < pitch_; row += kRows) {
      for (int column = 0; column <= row; column += kChunk) {
        V sums[kRows * kChunk] = {};
        for (int index = 0; index < size_.count; ++index) {
          const Vector each = sample(index);
          PIPELINE_UNROLL
          for (int n = 0; n < kRows * kChunk; ++n)
            sums[n] += each[row + n / kChunk] * each[column + n % kChunk];
        }
        PIPELINE_UNROLL
        for (int n = 0; n < kRows * kChunk; ++n) {
          matrix_row(row + n / kChunk).set(column + n % kChunk, share * sums[n]);
          matrix_row(column + n % kChunk).set(row + n / kChunk, share * sums[n]);
        }
      }
    }
    trace_ = V{};
    for (int i = 0; i < size_.length; ++i) trace_ += matrix_row(i)[i];
  }

  // Each row from the third on is left with the vector u of its reflection, I - u u'.
  PIPELINE_HD void tridiagonalise() const {
    for (int row = size_.length - 1; row >= 0; --row) {
      const Vector u = matrix_row(row);
      diagonal_.set(row, u[row]);
      const V last = row > 0 ? u[row - 1] : V{};
      coupling_.set(row, last);
      if (row < 2) continue;
      for (int i = row; i < round_up(row, kChunk); ++i) u.set(i, V{});
      const V squares = u.dot(u, row);
      const V image = last > 0 ? -square_root(squares) : square_root(squares);
      const V half = squares - last * image;
      const V scale = half > 1e-30F ? 1.0F / square_root(half) : V{};
      coupling_.set(row, image);
      u.set(row - 1, last - image);
      u.assign(row, [&](int i) PIPELINE_INLINE { return scale * u[i]; });

      work_.assign(row, [&](int i) PIPELINE_INLINE { return i < row ? matrix_row(i).dot(u, row) : V{}; });
      work_.take_away(u, splat<V>(0.5F), row);
      for (int i = 0; i < row; ++i) {
        const Vector line = matrix_row(i);
        const V ui = u[i];
        const V wi = work_[i];
        line.assign(row, [&](int j) PIPELINE_INLINE { return line[j] - ui * work_[j] - wi * u[j]; });
      }
    }
  }

  // How many eigenvalues lie above each limit, from the signs of the pivots (Sturm).
  template <int kCount>
  PIPELINE_HD void count_above(const V (&limits)[kCount], V (&counts)[kCount]) const {
    V pivots[kCount];
    PIPELINE_UNROLL
    for (int n = 0; n < kCount; ++n) {
      pivots[n] = splat<V>(1.0F);
      counts[n] = V{};
    }
    for (int i = 0; i < size_.length; ++i) {
      const V diagonal = diagonal_[i];
      const V square = coupling_[i] * coupling_[i];
      PIPELINE_UNROLL
      for (int n = 0; n < kCount; ++n) {
        const V pivot = diagonal - limits[n] - square / pivots[n];
        pivots[n] = magnitude(pivot) < 1e-30F ? splat<V>(-1e-30F) : pivot;
        counts[n] += pivots[n] > 0 ? splat<V>(1.0F) : V{};
      }
    }
  }

  // Finds kChunk eigenvalues side by side. It halves the range of their bits, so small ones are as exact as
  // large ones.
  PIPELINE_HD void bisect(int first_rank, Vector result) const {
    constexpr float kLowest = 0x1p-50F;  // The 29 bits then reach 2^14.
    V low[kChunk];
    PIPELINE_UNROLL
    for (V& each : low) each = splat<V>(kLowest);
    PIPELINE_NO_UNROLL
    for (int step = 1 << 28; step > 0; step /= 2) {
      V middle[kChunk];
      V counts[kChunk];
      PIPELINE_UNROLL
      for (int n = 0; n < kChunk; ++n) middle[n] = same_bits<V>(same_bits<IntOf<V>>(low[n]) + step);
      count_above(middle, counts);
      PIPELINE_UNROLL
      for (int n = 0; n < kChunk; ++n)
        low[n] = counts[n] > static_cast<float>(first_rank + n) ? middle[n] : low[n];
    }
    PIPELINE_UNROLL
    for (int n = 0; n < kChunk; ++n) result.set(n, low[n]);
  }

  // Of the tridiagonal matrix; zero in the lanes that have no such signal. Each starts from other numbers, so
  // equal eigenvalues get different vectors.
  PIPELINE_HD void find_vector(int rank, V value, V signals) const {
    const Vector vector = basis(rank);
    const Vector inverse_pivots = work_;
    const Vector ratios = work_.from(pitch_);
    const V least = 1e-7F * value;
    V inverse = V{};
    for (int i = 0; i < size_.length; ++i) {
      const V ratio = coupling_[i] * inverse;
      const V pivot = diagonal_[i] - value - ratio * coupling_[i];
      inverse = 1.0F / (magnitude(pivot) < least ? least : pivot);
      ratios.set(i, ratio);
      inverse_pivots.set(i, inverse);
    }
    vector.assign(pitch_, [&](int i) PIPELINE_INLINE {
      const std::uint32_t seed = (i + 1) * 2654435761U ^ (rank + 1) * 2246822519U;
      return splat<V>(i < size_.length ? static_cast<float>(seed * (seed >> 15 | 1) >> 8) * 0x1p-23F - 1 : 0);
    });
    PIPELINE_NO_UNROLL
    for (int round = 0; round < 2; ++round) {
      V carried{};
      for (int i = 0; i < size_.length; ++i) {
        carried = least * vector[i] - ratios[i] * carried;
        vector.set(i, carried * inverse_pivots[i]);
      }
      for (int i = size_.length - 1; i > 0; --i) vector.set(i - 1, vector[i - 1] - ratios[i] * vector[i]);
      for (int earlier = 0; earlier < rank; ++earlier)
        vector.take_away(basis(earlier), splat<V>(1.0F), pitch_);
      const V squares = vector.dot(vector, pitch_);
      const V scale = static_cast<float>(rank) < signals ? 1.0F / square_root(squares + 1e-36F) : V{};
      vector.assign(pitch_, [&](int i) PIPELINE_INLINE { return scale > 0 ? scale * vector[i] : V{}; });
    }
  }

  SampleSize size_;
  int pitch_;
  Vector samples_;
  Vector matrix_;
  Vector basis_;
  Vector diagonal_;
  Vector coupling_;  // Entry i lies between rows i - 1 and i.
  Vector work_;      // Two rows.
  Vector gains_;
  Vector values_;
  int known_ = 0;  // Of values_.
  V unit_{};
  V trace_{};
};

}  // namespace pipeline::pca
