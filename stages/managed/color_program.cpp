#include "stages/managed/color_program.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <utility>

#include "stages/cpu/stencil.h"

namespace pipeline {
namespace {

using Kind = ColorStep::Kind;
using Tables = std::shared_ptr<const std::vector<std::byte>>;

ColorKernel reading(ColorKernel kernel, const void* tables) {
  kernel.tables = static_cast<const float*>(tables);
  return kernel;
}

class ColorOperation final : public Operation {
 public:
  ColorOperation(Shape input, int channels, const ColorKernel& kernel, Tables tables)
      : output_{input.width, input.height, channels}, kernel_(kernel), tables_(std::move(tables)) {}

  Shape output_shape() const override { return output_; }
  RowRange rows_read(std::size_t /*source*/, RowRange rows) const override { return rows; }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, reading(kernel_, tables_->data()));
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    const ColorKernel kernel = reading(kernel_, tables_->data());
    for_each_area(operands.sink, context, 512, 16,
                  [&](const Area& area) { run_simd(kernel, operands.sources[0], operands.sink, area); });
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, reading(kernel_, context.constant(tables_)));
  }

 private:
  Shape output_;
  ColorKernel kernel_;
  Tables tables_;
};

// So that the difference of two entries is finite too.
float table_entry(float value) { return limited(value, FLT_MAX / 4, false); }

bool has_instruction(const ColorStep& step) { return step.kind <= Kind::power && !step.mirrors; }

Instruction instruction_for(const ColorStep& step) {
  Instruction instruction{.opcode = step.kind == Kind::clamp ? Opcode::clamp : Opcode::curve};
  std::ranges::copy(step.k, instruction.k);
  if (step.kind != Kind::matrix) return instruction;
  instruction.opcode = Opcode::matrix;
  for (std::size_t row = 0; row < 3; ++row) {
    std::copy_n(step.k + 3 * row, 3, instruction.k + 4 * row);
    instruction.k[4 * row + 3] = step.k[9 + row];
  }
  return instruction;
}

}  // namespace

void ColorProgram::add(const ColorStep& step, std::span<const float> table) {
  if (parts_.empty() || parts_.back().kernel.step_count == ColorKernel::kMostSteps) parts_.emplace_back();
  auto& [kernel, tables] = parts_.back();
  ColorStep& added = kernel.steps[kernel.step_count++] = step;
  added.table = static_cast<int>(tables->size() / sizeof(float));
  const auto bytes = std::as_bytes(table);
  tables->insert(tables->end(), bytes.begin(), bytes.end());
}

void ColorProgram::add_aces2(const aces2::Constants& constants, std::span<const float> hue_table) {
  if (!parts_.empty() && parts_.back().kernel.rendering.peak != 0) parts_.emplace_back();
  add({.kind = Kind::render_aces2}, hue_table);
  parts_.back().kernel.rendering = constants;
}

void ColorProgram::add_curves(const ColorFunction& function) {
  constexpr int kSize = 2 * CurveGrid::kEachSign;
  static_assert(kSize % 4 == 0, "the next table starts on a quad");
  std::vector<Color> colors;
  for (int i = 0; i < kSize; ++i) {
    const int place = i % CurveGrid::kEachSign << CurveGrid::kFractionBits;
    const float size = std::bit_cast<float>(CurveGrid::kOffsetBits + place) - CurveGrid::kOffset;
    const float x = i < CurveGrid::kEachSign ? size : -size;
    colors.push_back({x, x, x, 1});
  }
  function(colors);
  const bool are_alike = std::ranges::all_of(
      colors, [](const Color& color) { return color[0] == color[1] && color[1] == color[2]; });
  std::vector<float> table;
  for (int c = 0; c < (are_alike ? 1 : 3); ++c) {
    for (const Color& color : colors) table.push_back(table_entry(color.at(c)));
  }
  add({.kind = Kind::curves, .size = are_alike ? 0 : kSize}, table);
}

void ColorProgram::add_lattice(Kind kind, int side, const ColorFunction& function, bool makes_inks) {
  std::vector<Color> colors(static_cast<std::size_t>(side) * side * side * (kind == Kind::inks ? side : 1));
  for (std::size_t i = 0; i < colors.size(); ++i) {
    std::size_t rest = i;
    for (float& value : colors[i])
      value = static_cast<float>(std::exchange(rest, rest / side) % side) / static_cast<float>(side - 1);
  }
  function(colors);
  std::vector<float> table;
  for (const Color& color : colors) std::ranges::transform(color, std::back_inserter(table), table_entry);
  add({.kind = kind, .size = side}, table);
  parts_.back().kernel.makes_inks = makes_inks;
}

void ColorProgram::run(std::span<Color> colors) const {
  for (const Part& part : parts_) {
    const ColorKernel kernel = reading(part.kernel, part.tables->data());
    for (Color& color : colors) color = std::bit_cast<Color>(kernel.run(std::bit_cast<Quad<float>>(color)));
  }
}

void ColorProgram::lower(Lowering& lowering, int channels) const {
  for (const auto& [kernel, tables] : parts_) {
    const std::span steps(kernel.steps, kernel.step_count);
    // Instructions need no pass of their own. They would reach any further channels, though.
    if (lowering.colours() == 3 && std::ranges::all_of(steps, has_instruction)) {
      for (const ColorStep& step : steps) lowering.map(instruction_for(step));
    } else {
      lowering.apply<ColorOperation>(channels, kernel, tables);
    }
  }
}

}  // namespace pipeline
