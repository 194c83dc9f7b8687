#include <algorithm>
#include <cmath>

#include "stages/families.h"
#include "stages/shared/named_operand.h"
#include "stages/statistics/moments.h"

namespace pipeline {
namespace {

// One round. A second source is the mask.
class StripMoments final : public Operation {
 public:
  StripMoments(Shape input, const MomentsKernel& kernel, int mask_rows)
      : input_(input), kernel_(kernel), mask_rows_(mask_rows) {}

  Shape output_shape() const override {
    return {strips() * Moments::kValues, ceil_div(input_.rows(), MomentsKernel::kHeight), input_.channels};
  }
  RowRange rows_read(std::size_t source, RowRange rows) const override {
    if (source == 1 && mask_rows_ != input_.rows()) return {0, mask_rows_};
    return rows_behind({rows.first * MomentsKernel::kHeight, rows.count * MomentsKernel::kHeight},
                       Border::clamp, input_.rows());
  }
  bool is_volumetric() const override { return input_.is_volume(); }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    const MomentsKernel kernel = kernel_for(operands);
    const RowRange rows = operands.sink.view.rows;
    context.parallel_for(rows.count, [&](std::size_t row) {
      for (int group = 0; group < group_count(input_.channels); ++group) {
        for (int strip = 0; strip < strips(); ++strip)
          kernel.run(operands.sources[0], operands.sink, strip, rows.first + static_cast<int>(row), group);
      }
    });
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_for(operands));
  }

 private:
  int strips() const {
    return ceil_div(input_.width / (kernel_.reads_moments ? Moments::kValues : 1), MomentsKernel::kWidth);
  }
  MomentsKernel kernel_for(const Operands& operands) const {
    MomentsKernel kernel = kernel_;
    if (operands.sources.size() > 1) kernel.mask = {operands.sources[1], true};
    return kernel;
  }

  Shape input_;
  MomentsKernel kernel_;
  int mask_rows_;
};

// Its sources are the image, its moments, and perhaps the mask.
class ChannelNoise final : public Operation {
 public:
  ChannelNoise(Shape input, ClipLevels levels, int mask_rows) : rows_{input.rows(), 1, mask_rows} {
    // As in the denoisers' estimate. A mask may be small, so with one many more windows are tried.
    const double enough_windows = mask_rows > 0 ? 0x1p24 : 0x1p16;
    const int step = static_cast<int>(std::sqrt(static_cast<double>(input.pixels()) / enough_windows)) | 1;
    kernel_ = {step, ceil_div(std::max(input.width - 2, 0), step),
               ceil_div(std::max(input.rows() - 2, 0), step), input, levels};
  }

  Shape output_shape() const override { return {kStatistics, 1, kernel_.input.channels}; }
  RowRange rows_read(std::size_t source, RowRange /*rows*/) const override { return {0, rows_.at(source)}; }
  bool is_volumetric() const override { return kernel_.input.is_volume(); }
  std::size_t scratch_bytes(RowRange /*rows*/) const override {
    return kernel_.histogram_entries() * sizeof(std::uint32_t);
  }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    const ChannelNoiseKernel kernel = kernel_for(operands);
    std::vector<std::uint32_t> histograms(kernel.histogram_entries());
    const auto count = [&](int entry, std::uint32_t votes) { histograms[entry] += votes; };
    context.parallel_for(group_count(kernel.input.channels), [&](std::size_t index) {
      const auto group = static_cast<int>(index);
      for (int y = 0; y < kernel.down; ++y) {
        for (int x = 0; x < kernel.across; ++x)
          kernel.sample(operands.sources[0], x * kernel.step, y * kernel.step, group, count);
      }
      kernel.finish(histograms.data(), operands.sink, group);
    });
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_for(operands));
  }

 private:
  ChannelNoiseKernel kernel_for(const Operands& operands) const {
    ChannelNoiseKernel kernel = kernel_;
    kernel.moments = operands.sources[1];
    if (operands.sources.size() > 2) kernel.mask = {operands.sources[2], true};
    return kernel;
  }

  std::array<int, 3> rows_;  // Of each source.
  ChannelNoiseKernel kernel_;
};

class Measure final : public MeasuringStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add_side_output("path", "One CSV file for the run, with a row for each frame and channel.");
    parameters.add("mask", mask_, "A named image. Only the pixels where it is above 0 count.");
    parameters
        .add("channels", channels_, "The channels to measure: names, layers and wildcards. By default all.")
        .at_most(kMostNames);
  }

  const std::string& channels() const override { return channels_; }
  std::vector<std::string> images_read() const override {
    return mask_.empty() ? std::vector<std::string>() : std::vector{mask_};
  }

  Lowering::Held measure(Lowering& lowering, ClipLevels levels) const override {
    const Shape shape = lowering.format().shape;
    std::vector sources{lowering.hold()};
    int mask_rows = 0;
    if (!mask_.empty()) {
      const Lowering::Named mask = operand_of_same_size(lowering, mask_, Alpha::premultiplied);
      sources.push_back(mask.image);
      mask_rows = mask.format.shape.rows();
    }
    auto round = std::make_shared<StripMoments>(shape, MomentsKernel{.levels = levels}, mask_rows);
    Lowering::Held moments = lowering.compute(round, sources);
    while (round->output_shape().pixels() > Moments::kValues) {
      round = std::make_shared<StripMoments>(round->output_shape(), MomentsKernel{.reads_moments = true}, 0);
      moments = lowering.compute(round, {moments});
    }
    sources.insert(sources.begin() + 1, moments);
    return lowering.compute(std::make_shared<ChannelNoise>(shape, levels, mask_rows), sources);
  }

 private:
  std::string mask_;
  std::string channels_;
};

}  // namespace

void add_measure_stage(Registry& registry) {
  registry.add<Measure>(
      {.name = "measure",
       .summary =
           "Writes each frame's minimum, maximum, mean, deviation, clipped share and noise to a table.",
       .details = "It leaves the image as it is. See [Measuring](microscopy.md#measuring).",
       .example = {{"path", std::string("statistics.csv")}},
       .yields_to_plugins = true});
}

}  // namespace pipeline
