#pragma once

// Column and row filters whose weights are the same on both sides, as a Gaussian's are. The two samples under
// a weight are added first, and the loops are unrolled for each radius so that a load serves several sums.

#include "stages/cpu/simd.h"

namespace pipeline {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp): each copy has its own vector width.

// The column filter scales by this and the row filter scales back, so that no sum of two samples overflows.
constexpr float kHeadroom = 0.25F;
constexpr int kSymmetricRows = 4;

// Makes kSymmetricRows rows of `out`, from the rows that start at in[j] + offset.
template <int kRadius>
void symmetric_columns(const float* weights, const float* const* in, std::ptrdiff_t offset, float* out,
                       std::ptrdiff_t pitch, int width) {
  constexpr int kLast = 2 * kRadius;
  for (int x = 0; x < width; x += kLanes) {
    Vec rows[kLast + kSymmetricRows];
    const auto fetch = [&](int j) PIPELINE_INLINE { rows[j] = kHeadroom * load(in[j] + offset + x); };
    PIPELINE_UNROLL
    for (int n = 1; n < kSymmetricRows; ++n) {
      fetch(n - 1);
      fetch(kLast + n);
    }
    Vec sums[kSymmetricRows];
    PIPELINE_UNROLL
    for (int tap = 0; tap <= kRadius; ++tap) {
      // Each row is fetched only when it is first needed, or the registers would run out.
      if (tap + kSymmetricRows - 1 <= kLast - tap) {
        fetch(tap + kSymmetricRows - 1);
        fetch(kLast - tap);
      }
      PIPELINE_UNROLL
      for (int n = 0; n < kSymmetricRows; ++n) {
        const Vec pair = tap == kRadius ? rows[n + tap] : rows[n + tap] + rows[n + kLast - tap];
        sums[n] = tap == 0 ? weights[tap] * pair : sums[n] + weights[tap] * pair;
      }
    }
    PIPELINE_UNROLL
    for (int n = 0; n < kSymmetricRows; ++n) store_lanes(out + n * pitch + x, sums[n]);
  }
}

template <int kOffset, std::size_t... kLane>
PIPELINE_HD Vec load_across(const float* in, std::index_sequence<kLane...> /*lanes*/) {
  constexpr int kFirst = kOffset / kLanes * kLanes;
  // With AVX-512 nearly every such load would cross a cache line, which costs more than a shuffle does.
  if constexpr (kIsa != Isa::avx512 || kOffset == kFirst) {
    return load(in + kOffset);
  } else {
    return __builtin_shufflevector(load(in + kFirst), load(in + kFirst + kLanes),
                                   (kOffset - kFirst + kLane)...);
  }
}

template <int kRadius, int kPhase, int kTap = 0>
PIPELINE_HD void add_taps_of_phase(const float* weights, const float* in, Vec& sum) {
  constexpr int kRemainder = (kRadius - kTap) % 8;
  if constexpr (kRemainder == kPhase || 8 - kRemainder == kPhase) {
    constexpr auto kEachLane = std::make_index_sequence<kLanes>();
    Vec pair = load_across<kTap>(in, kEachLane);
    if constexpr (kTap < kRadius) pair += load_across<2 * kRadius - kTap>(in, kEachLane);
    sum += weights[kTap] * pair;
  }
  if constexpr (kTap < kRadius) add_taps_of_phase<kRadius, kPhase, kTap + 1>(weights, in, sum);
}

// Adds the taps whose distance from the centre is kPhase more or less than a multiple of 8. Their samples lie
// whole vectors of eight apart, so neighbouring sums share the loads. Other widths keep this order, and so
// the rounding.
template <int kRadius, int kPhase, int kVectors>
PIPELINE_HD void add_taps(const float* weights, const float* in, Vec (&sums)[kVectors]) {
  PIPELINE_UNROLL
  for (int n = 0; n < kVectors; ++n) add_taps_of_phase<kRadius, kPhase>(weights, in + n * kLanes, sums[n]);
  if constexpr (kPhase < 4) add_taps<kRadius, kPhase + 1>(weights, in, sums);
}

template <int kRadius>
void symmetric_row(const float* weights, const float* in, float* out, int width) {
  constexpr int kVectors = kIsa == Isa::avx512 ? 4 : 8;
  for (int x = 0; x < width; x += kVectors * kLanes) {
    Vec sums[kVectors] = {};
    add_taps<kRadius, 0>(weights, in + x, sums);
    PIPELINE_UNROLL
    for (int n = 0; n < kVectors; ++n) store_lanes(out + x + n * kLanes, sums[n] / kHeadroom);
  }
}

}  // namespace
}  // namespace pipeline
