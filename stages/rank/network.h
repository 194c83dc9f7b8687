#pragma once

// Medians by sorting networks. These are written whole, and the compiler drops each comparison that the
// middle value does not depend on. Other sizes take select_middle().

#include <cfloat>

#include "stages/core/window.h"
#include "stages/cpu/lane_tests.h"

namespace pipeline {

template <typename V, int N>
struct Sorted {
  V v[N > 0 ? N : 1];
};

template <int kFirst, typename V, int N>
PIPELINE_HD auto every_other(const Sorted<V, N>& list) {
  Sorted<V, (N + 1 - kFirst) / 2> result{};
  PIPELINE_UNROLL
  for (int i = kFirst; i < N; i += 2) result.v[i / 2] = list.v[i];
  return result;
}

// Batcher's odd-even merge, for lists of any lengths.
template <typename V, int A, int B>
PIPELINE_HD Sorted<V, A + B> merge(const Sorted<V, A>& a, const Sorted<V, B>& b) {
  if constexpr (A == 0) {
    return b;
  } else if constexpr (B == 0) {
    return a;
  } else if constexpr (A == 1 && B == 1) {
    return {{lesser(a.v[0], b.v[0]), greater(a.v[0], b.v[0])}};
  } else {
    constexpr int kOdds = A / 2 + B / 2;
    constexpr int kEvens = A + B - kOdds;
    constexpr int kPairs = kEvens == kOdds ? kOdds - 1 : kOdds;
    const Sorted<V, kEvens> evens = merge(every_other<0>(a), every_other<0>(b));
    const Sorted<V, kOdds> odds = merge(every_other<1>(a), every_other<1>(b));
    Sorted<V, A + B> result;
    result.v[0] = evens.v[0];
    result.v[A + B - 1] = kEvens == kOdds ? odds.v[kOdds - 1] : evens.v[kEvens - 1];
    PIPELINE_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      result.v[2 * i + 1] = lesser(odds.v[i], evens.v[i + 1]);
      result.v[2 * i + 2] = greater(odds.v[i], evens.v[i + 1]);
    }
    return result;
  }
}

// Merges lists part(kFirst) to part(kFirst + kCount - 1).
template <int kCount, int kFirst = 0, typename Part>
PIPELINE_HD auto merge_all(const Part& part) {
  if constexpr (kCount == 1) {
    return part(kFirst);
  } else {
    return merge(merge_all<kCount / 2, kFirst>(part),
                 merge_all<kCount - kCount / 2, kFirst + kCount / 2>(part));
  }
}

// The middle of the two lists together: the least of the ways to take just over half of their values.
template <typename V, int A, int B>
PIPELINE_HD V middle_of(const Sorted<V, A>& many, const Sorted<V, B>& few) {
  constexpr int kRank = (A + B) / 2;
  V least = many.v[kRank];
  PIPELINE_UNROLL
  for (int taken = 1; taken <= B; ++taken)
    least = lesser(least, greater(many.v[kRank - taken], few.v[taken - 1]));
  return least;
}

// Each row is sorted once and each pair of rows merged once. Two pixels, one above the other, share all of
// their windows but a row.
template <int kSide, typename V, typename At>
PIPELINE_HD void median_by_network(const At& at, V (&out)[kRunRows]) {
  Sorted<V, kSide> rows[kRunRows + kSide - 1];
  Sorted<V, 2 * kSide> pairs[(kRunRows + kSide) / 2];
  const auto sort_row = [&](int j) PIPELINE_INLINE {
    rows[j] = merge_all<kSide>([&](int i) PIPELINE_INLINE { return Sorted<V, 1>{{at(i, j)}}; });
  };
  sort_row(0);
  sort_row(1);
  PIPELINE_UNROLL
  for (int j = 1; j < kRunRows + kSide - 2; j += 2) {
    sort_row(j + 1);
    sort_row(j + 2);
    pairs[j / 2] = merge(rows[j], rows[j + 1]);
    const int n = j + 2 - kSide;
    if (n < 0) continue;
    const auto shared = merge_all<kSide / 2>([&](int pair) PIPELINE_INLINE { return pairs[n / 2 + pair]; });
    out[n] = middle_of(shared, rows[n]);
    out[n + 1] = middle_of(shared, rows[j + 2]);
  }
}

// Halves the range of values until one is left. It needs no memory, whatever the window's size.
template <typename V, typename Visit>
PIPELINE_HD V select_middle(const Visit& visit) {
  V low = splat<V>(FLT_MAX);
  V high = -low;
  int count = 0;
  visit([&](V value) PIPELINE_INLINE {
    low = lesser(value, low);
    high = greater(value, high);
    ++count;
  });
  while (lanes_below(low, high) != 0) {
    const V half_way = 0.5F * low + 0.5F * high;
    const V pivot = half_way < high ? greater(half_way, low) : low;
    V below = low;
    V above = high;
    IntOf<V> not_above{};
    visit([&](V value) PIPELINE_INLINE {
      not_above = value <= pivot ? not_above + 1 : not_above;
      below = value <= pivot ? greater(value, below) : below;
      above = value <= pivot ? above : lesser(value, above);
    });
    high = not_above > count / 2 ? below : high;
    low = not_above > count / 2 ? low : above;
  }
  return low;
}

}  // namespace pipeline
