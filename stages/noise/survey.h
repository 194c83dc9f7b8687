#pragma once

// The steps that make a NoiseProfile from a lattice of 8x8 blocks. Each step is a function of an index whose
// calls are independent, so the CPU and CUDA differ only in how they loop.

#include <cstddef>

#include "stages/noise/curve_fit.h"
#include "stages/noise/evidence.h"

namespace pipeline {

// Where the blocks are. Those of RGB have three channels; otherwise the channels take turns.
struct SurveyLattice {
  static constexpr int kMostBlocks = 6144;

  int step = 0;
  int across = 0;
  int down = 0;
  int colours = 0;

  PIPELINE_HD int blocks() const { return across * down; }
  PIPELINE_HD int planes() const { return colours == 3 ? 3 : 1; }
  // A tile is one channel of one block.
  PIPELINE_HD int tiles() const { return blocks() * planes(); }
};

struct SurveyTile {
  bool is_finite;
  bool varies;  // And is finite.
  float mean;
  float coarse;    // The deviation at low frequencies,
  float fine;      // and at high frequencies.
  float clipped;   // The share of its pixels.
  float repeated;  // Likewise, for those that equal the one before.
};

struct SurveyBlock {
  static constexpr int kVariances = Opponent::kPlanes * kRings;

  float deviation;
  float weight;
  float variances[kVariances];  // By plane and ring. Ring 0 has 1, so that its sum is that of the weights.
};

// The working memory.
struct SurveyState {
  static constexpr int kChunks = 128;
  // The variances of the quiet blocks, and then those of the busy ones' luma.
  static constexpr int kSums = SurveyBlock::kVariances + kRings;

  // These start at zero.
  struct Counts {
    std::uint32_t brightest;  // As keys.
    std::uint32_t darkest;
    std::uint32_t usable_blocks;
    DeviationHistogram by_brightness[Knot::kCount];
    DeviationHistogram blocks;
  } counts;

  Knot knots[Knot::kCount];
  float losses[PowerLaw::kOffsets];
  CurveFit fit;
  QuietBlocks quiet;
  float chunk_sums[kChunks][kSums];
  float sums[kSums];
};

struct NoiseSurvey {
  enum class Step : std::uint8_t {
    load,
    describe_tiles,
    count_tiles,
    place_knots,
    try_offsets,
    fit_curve,
    stabilise,
    describe_blocks,
    choose_blocks,
    sum_chunks,
    sum_all,
    conclude
  };

  SurveyLattice lattice;
  SurveyState* state = nullptr;
  SurveyBlock* blocks = nullptr;
  SurveyTile* tiles = nullptr;
  float* pixels = nullptr;          // kBlockPixels for each tile.
  NoiseProfile* profile = nullptr;  // Its first float arrives with the estimate for white noise.

  std::size_t bytes() const {
    return sizeof(SurveyState) + sizeof(SurveyBlock) * lattice.blocks() +
           (sizeof(SurveyTile) + sizeof(float) * kBlockPixels) * lattice.tiles();
  }
  void place(void* memory) {
    state = static_cast<SurveyState*>(memory);
    blocks = reinterpret_cast<SurveyBlock*>(state + 1);
    tiles = reinterpret_cast<SurveyTile*>(blocks + lattice.blocks());
    pixels = reinterpret_cast<float*>(tiles + lattice.tiles());
  }

  // Calls loop.operator()<step>(count) for each step in turn. That must call run<step>() for each index.
  template <typename Loop>
  void for_each_step(const Loop& loop) const {
    loop.template operator()<Step::load>(lattice.blocks() * kBlockPixels);
    loop.template operator()<Step::describe_tiles>(lattice.tiles());
    loop.template operator()<Step::count_tiles>(lattice.tiles());
    loop.template operator()<Step::place_knots>(Knot::kCount);
    loop.template operator()<Step::try_offsets>(PowerLaw::kOffsets);
    loop.template operator()<Step::fit_curve>(1);
    loop.template operator()<Step::stabilise>(lattice.tiles() * kBlockPixels);
    loop.template operator()<Step::describe_blocks>(lattice.blocks());
    loop.template operator()<Step::choose_blocks>(1);
    loop.template operator()<Step::sum_chunks>(SurveyState::kChunks * SurveyState::kSums);
    loop.template operator()<Step::sum_all>(SurveyState::kSums);
    loop.template operator()<Step::conclude>(1);
  }

  template <Step kStep>
  PIPELINE_HD void run([[maybe_unused]] const Source& source, [[maybe_unused]] int index) const {
    if constexpr (kStep == Step::load) load(source, index / kBlockPixels, index % kBlockPixels);
    if constexpr (kStep == Step::describe_tiles) describe_tile(index);
    if constexpr (kStep == Step::count_tiles) count_tile(tiles[index]);
    if constexpr (kStep == Step::place_knots) {
      state->counts.by_brightness[index].accumulate();
      state->knots[index] = Knot::of(index, state->counts.by_brightness[index]);
    }
    if constexpr (kStep == Step::try_offsets)
      state->losses[index] = PowerLaw::through(state->knots, exp2f(PowerLaw::log2_offset(index))).loss;
    if constexpr (kStep == Step::fit_curve)
      state->fit = CurveFit::of(state->knots, state->losses, darkest(), range());
    if constexpr (kStep == Step::stabilise) {
      if (state->fit.curve.bends()) pixels[index] = state->fit.curve.stabilised(pixels[index]);
    }
    if constexpr (kStep == Step::describe_blocks) describe_block(index);
    if constexpr (kStep == Step::choose_blocks) {
      state->counts.blocks.accumulate();
      state->quiet = QuietBlocks::of(state->counts.blocks, greater(brightest() / stabilised_range(), 1.0F));
    }
    if constexpr (kStep == Step::sum_chunks)
      sum_chunk(index / SurveyState::kSums, index % SurveyState::kSums);
    if constexpr (kStep == Step::sum_all) {
      float sum = 0;
      PIPELINE_UNROLL
      for (const auto& chunk : state->chunk_sums) sum += chunk[index];
      state->sums[index] = sum;
    }
    if constexpr (kStep == Step::conclude) *profile = conclusion(profile->noise);
  }

 private:
  // Keys sort as their floats do.
  PIPELINE_HD static std::uint32_t key_of(float value) {
    const auto bits = same_bits<std::uint32_t>(value);
    return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
  }
  PIPELINE_HD static float value_of(std::uint32_t key) {
    return key == 0 ? 0 : same_bits<float>(key >> 31 != 0 ? key & ~(1U << 31) : ~key);
  }

  PIPELINE_HD float darkest() const { return -value_of(state->counts.darkest); }
  PIPELINE_HD float brightest() const { return value_of(state->counts.brightest); }
  PIPELINE_HD float range() const { return greater(brightest() - darkest(), 1e-15F); }
  PIPELINE_HD float brightness_of(const SurveyTile& tile) const { return (tile.mean - darkest()) / range(); }
  PIPELINE_HD float stabilised_range() const {
    const NoiseCurve& curve = state->fit.curve;
    return curve.bends() ? greater(curve.stabilised(brightest()) - curve.stabilised(darkest()), 1e-15F)
                         : range();
  }

  // Clipping hides noise, so such blocks decide only where there are few others.
  PIPELINE_HD static float unclipped(float clipped) { return 1 / (1 + squared(clipped / 0.06F)); }

  // Text and line art have strong edges between runs of one value, which noise would break up.
  PIPELINE_HD float undrawn(const SurveyTile& tile) const {
    return 1 - ramp(tile.repeated, 0.25F, 0.4F) * ramp(tile.fine / range(), 0.02F, 0.04F);
  }

  PIPELINE_HD float* pixels_of(int tile) const {
    return pixels + static_cast<std::ptrdiff_t>(tile) * kBlockPixels;
  }

  PIPELINE_HD void load(const Source& source, int block, int place) const {
    const int first = lattice.planes() == 1 ? block % lattice.colours : 0;
    const Pixel pixel =
        load_pixel(source, {}, block % lattice.across * lattice.step + place % kBlockSide,
                   block / lattice.across * lattice.step + place / kBlockSide, first / kGroup);
    for (int p = 0; p < lattice.planes(); ++p)
      pixels_of(block * lattice.planes() + p)[place] = pixel[first % kGroup + p];
  }

  PIPELINE_HD void describe_tile(int index) const {
    float block[kBlockPixels];
    PIPELINE_UNROLL
    for (int i = 0; i < kBlockPixels; ++i) block[i] = pixels_of(index)[i];
    float sum = 0;
    int clipped = 0;
    int repeated = 0;
    int finite = 0;
    PIPELINE_UNROLL
    for (int i = 0; i < kBlockPixels; ++i) {
      sum += block[i];
      clipped += static_cast<int>(block[i] == 0) + static_cast<int>(block[i] == 1);
      repeated += static_cast<int>(block[i] == block[(i + 1) % kBlockPixels]);
      finite += static_cast<int>(magnitude(block[i]) < NoiseCurve::kLargest);
    }
    const RingSpectrum spectrum = RingSpectrum::of(block);
    const SurveyTile tile{finite == kBlockPixels,
                          finite == kBlockPixels && repeated < kBlockPixels,
                          sum / kBlockPixels,
                          spectrum.deviation(1, 3),
                          spectrum.deviation(4, 8),
                          static_cast<float>(clipped) / kBlockPixels,
                          static_cast<float>(repeated) / kBlockPixels};
    tiles[index] = tile;
    if (!tile.varies) return;
    raise_to(state->counts.brightest, key_of(tile.mean));
    raise_to(state->counts.darkest, key_of(-tile.mean));
  }

  PIPELINE_HD void count_tile(const SurveyTile& tile) const {
    if (!tile.varies) return;
    const float position = Knot::position_of(brightness_of(tile));
    const auto knot = static_cast<int>(position);
    const float upper = position - static_cast<float>(knot);
    // Edges and texture are strongest at low frequencies.
    const float is_plain = 1 / (1 + squared(squared(lesser(tile.coarse / (1.6F * tile.fine), 100.0F))));
    const float weight = unclipped(tile.clipped) * is_plain;
    state->counts.by_brightness[knot].add(tile.fine / range(), weight * (1 - upper));
    state->counts.by_brightness[knot + 1].add(tile.fine / range(), weight * upper);
  }

  PIPELINE_HD void describe_block(int index) const {
    const int planes = lattice.planes();
    bool varies = false;
    bool is_finite = true;
    float clipped = 0;
    float brightness = 0;
    float usable = 1;
    for (int p = 0; p < planes; ++p) {
      const SurveyTile& tile = tiles[index * planes + p];
      is_finite = is_finite && tile.is_finite;
      clipped += tile.clipped / static_cast<float>(planes);
      if (!tile.varies) continue;
      varies = true;
      brightness = greater(brightness, brightness_of(tile));
      usable = lesser(usable, undrawn(tile));
    }
    SurveyBlock& block = blocks[index];
    block = {};
    if (!varies || !is_finite) return;

    float low_variance = 0;
    PIPELINE_NO_UNROLL
    for (int p = 0; p < planes; ++p) {
      const RingSpectrum spectrum = spectrum_in_plane(index * planes, p);
      low_variance += squared(spectrum.deviation(1, 4)) / static_cast<float>(planes);
      PIPELINE_UNROLL
      for (int ring = 0; ring < kRings; ++ring)
        block.variances[p * kRings + ring] = ring == 0 ? 1 : lesser(spectrum.variance[ring], 1e6F);
    }
    block.deviation = square_root(low_variance);
    block.weight = usable * unclipped(clipped) * state->fit.weight_at(brightness);
    state->counts.blocks.add(block.deviation, block.weight);
    add_to(state->counts.usable_blocks, static_cast<std::uint32_t>(usable * DeviationHistogram::kVotes));
  }

  PIPELINE_HD RingSpectrum spectrum_in_plane(int first_tile, int plane) const {
    const float scale = 1 / stabilised_range();
    float block[kBlockPixels] = {};
    PIPELINE_NO_UNROLL
    for (int c = 0; c < lattice.planes(); ++c) {
      Pixel channel;
      channel[c] = 1;
      const float factor = scale * (lattice.planes() == 1 ? 1 : Opponent::from_rgb(channel)[plane]);
      PIPELINE_UNROLL
      for (int i = 0; i < kBlockPixels; ++i) block[i] += factor * pixels_of(first_tile + c)[i];
    }
    return RingSpectrum::of(block);
  }

  // Floats, but in one order on every device.
  PIPELINE_HD void sum_chunk(int chunk, int which) const {
    const QuietBlocks quiet = state->quiet;
    float sum = 0;
    for (int index = chunk; index < lattice.blocks(); index += SurveyState::kChunks) {
      const SurveyBlock& block = blocks[index];
      const float share = which < SurveyBlock::kVariances
                              ? quiet.weight(block.deviation)
                              : ramp(block.deviation, 0.8F * quiet.busy, 1.2F * quiet.busy);
      sum += block.weight * share * block.variances[which % SurveyBlock::kVariances];
    }
    state->chunk_sums[chunk][which] = sum;
  }

  PIPELINE_HD NoiseProfile conclusion(float white) const {
    const float weight = state->sums[0];
    // A drawing has no noise, and a few blocks show no spectrum.
    const float usable = static_cast<float>(state->counts.usable_blocks) / DeviationHistogram::kVotes;
    const float reliable = white > 0 ? ramp(usable, 30, 120) * ramp(weight, 0, 0.01F) : 0;
    if (reliable == 0) return {.noise = white, .luma = white, .chroma = white, .as_white = white};

    const float* busy = state->sums + SurveyBlock::kVariances;
    NoiseEvidence evidence{{}, state->quiet, lattice.planes() > 1, square_root(busy[6] / busy[2])};
    PIPELINE_UNROLL
    for (int n = 0; n < SurveyBlock::kVariances; ++n) {
      const float sum = state->sums[evidence.has_colour ? n : n % kRings];
      evidence.planes[n / kRings].variance[n % kRings] = sum / weight + 1e-16F;
    }
    evidence.discount_texture();
    const CurveFit& fit = state->fit;
    NoiseProfile result = evidence.profile(stabilised_range(), white, 1 - fit.adoption, reliable);
    if (!fit.curve.bends()) return result;
    result.curve = fit.curve;
    result.curve.exponent *= reliable;
    result.curve.variance = squared(result.noise / fit.curve.unit);
    result.brightness = fit.curve.black + fit.curve.unit;
    result.exponent = result.curve.exponent;
    result.black = fit.black;
    return result;
  }
};

}  // namespace pipeline
