// Stages after which the values mean other colours than before.

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "stages/color/channels.h"
#include "stages/color/cube.h"
#include "stages/families.h"

namespace pipeline {
namespace {

class ColorSpaceStage : public ColorStage {
 public:
  bool changes_color_space() const override { return true; }
};

void map_matrix(Lowering& lowering, const Matrix& rows) {
  Instruction instruction{.opcode = Opcode::matrix};
  for (std::size_t row = 0; row < 3; ++row) std::ranges::copy(rows[row], instruction.k + 4 * row);
  lowering.map(instruction);
}

class Grayscale final : public ColorSpaceStage {
 public:
  void declare(Parameters& parameters) override {
    declare_channel_values(parameters, "weights", weights_, "Of red, green and blue; by default Rec. 709's.");
  }

  void lower(Lowering& lowering) const override {
    lowering.set_color({.transfer = lowering.color().transfer});
    if (lowering.colours() == 1) return;
    need_rgb(lowering);
    const Numbers row{entry_for(weights_, 0), entry_for(weights_, 1), entry_for(weights_, 2)};
    map_matrix(lowering, {row, row, row});
    const ImageFormat& format = lowering.format();
    if (format.shape.channels == (format.alpha == Alpha::none ? 3 : 4))
      lowering.map({.opcode = Opcode::drop_to_grey});
  }

 private:
  Numbers weights_{0.2126, 0.7152, 0.0722};
};

class ColorMatrix final : public ColorStage {
 public:
  void declare(Parameters& parameters) override {
    parameters
        .add("matrix", matrix_,
             "Three rows, for the new red, green and blue: three factors each, and optionally an offset.")
        .required()
        .range(-kLargestIntensity, kLargestIntensity);
  }

  void prepare() override {
    if (matrix_.size() != 3 || matrix_[1].size() < 3 || matrix_[0].size() > 4)
      throw ParameterError("matrix", "give three rows of three or four numbers");
  }

  void lower(Lowering& lowering) const override {
    need_rgb(lowering);
    map_matrix(lowering, matrix_);
  }

 private:
  Matrix matrix_;
};

class Transfer final : public ColorSpaceStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.choice("to", to_, {"linear", "srgb", "rec709"}, "The curve of the result.").required();
    parameters.choice(
        "from", from_, {"linear", "srgb", "rec709", "auto"},
        "The curve of the input; `auto` is `srgb` on the way to `linear`, and otherwise `linear`.");
  }

  void prepare() override {
    if (from_ == Curve::automatic) from_ = to_ == Curve::linear ? Curve::srgb : Curve::linear;
  }

  bool changes_color_space() const override { return from_ != to_; }

  void lower(Lowering& lowering) const override {
    if (from_ == to_) return;
    constexpr std::array kNames{"linear", "iec61966-2-1", "bt709"};
    lowering.set_color({lowering.color().primaries, kNames.at(static_cast<std::size_t>(to_))});
    if (from_ != Curve::linear) {
      const auto [knee, slope, offset, exponent] = constants_of(from_);
      lowering.map(
          {.opcode = Opcode::curve,
           .k = {knee * slope, 1 / slope, 1, 1 / (1 + offset), offset / (1 + offset), 1 / exponent, 0}});
    }
    if (to_ != Curve::linear) {
      const auto [knee, slope, offset, exponent] = constants_of(to_);
      lowering.map({.opcode = Opcode::curve, .k = {knee, slope, 1 + offset, 1, 0, exponent, -offset}});
    }
  }

 private:
  enum class Curve : std::uint8_t { linear, srgb, rec709, automatic };

  // Linear light below `knee` is multiplied by `slope`; above it, it is (1 + offset) v^exponent - offset.
  struct Constants {
    float knee;
    float slope;
    float offset;
    float exponent;
  };

  static Constants constants_of(Curve curve) {
    return curve == Curve::srgb ? Constants{0.0031308F, 12.92F, 0.055F, 1 / 2.4F}
                                : Constants{0.018F, 4.5F, 0.099F, 0.45F};
  }

  Curve to_ = Curve::linear;
  Curve from_ = Curve::automatic;
};

class Lut final : public ColorStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("file", file_, "A `.cube` file.").as(ParameterKind::input_file).required();
  }

  void prepare() override {
    const std::ifstream stream(file_, std::ios::binary);
    if (!stream) throw ParameterError("file", file_ + " cannot be opened");
    std::ostringstream text;
    text << stream.rdbuf();
    try {
      cube_ = parse_cube(text.view());
    } catch (const CubeError& error) {
      throw ParameterError("file", file_ + ": " + error.what());
    }
  }

  void lower(Lowering& lowering) const override {
    need_rgb(lowering);
    forget_linearity(lowering);
    map_table(lowering, Opcode::table_1d, cube_.curves);
    map_table(lowering, Opcode::table_3d, cube_.lattice);
  }

 private:
  static void map_table(Lowering& lowering, Opcode opcode, const CubeTable& table) {
    if (table.side == 0) return;
    Instruction instruction{.opcode = opcode, .table = table.values.data(), .table_side = table.side};
    for (int c = 0; c < 3; ++c) {
      instruction.k[c] = static_cast<float>(table.side - 1) / (table.high[c] - table.low[c]);
      instruction.k[kGroup + c] = -table.low[c] * instruction.k[c];
    }
    lowering.map(instruction);
  }

  std::string file_;
  Cube cube_;
};

}  // namespace

void add_color_space_stages(Registry& registry) {
  registry.add<Grayscale>(
      {"grayscale",
       "Makes RGB one grey channel.",
       "Alpha is kept. An image with further channels keeps them all, and gets the grey in its first three.",
       {}});
  registry.add<ColorMatrix>({"color_matrix",
                             "Mixes red, green and blue.",
                             "A grey image becomes RGB.",
                             {{"matrix", Matrix{{0.4, 0.7, 0.15}, {0.33, 0.62, 0.13}, {0.25, 0.48, 0.1}}}}});
  registry.add<Transfer>({"transfer",
                          "Converts between sRGB, Rec. 709 and linear values.",
                          "Only the curve changes; the three share their primaries. `rec709` is the camera "
                          "curve of ITU-R BT.709.",
                          {{"to", std::string("linear")}}});
  registry.add<Lut>({"lut",
                     "Applies a colour look-up table.",
                     "Reads 1-D and 3-D tables, and both in one file as Resolve writes them. 3-D tables are "
                     "interpolated tetrahedrally; values outside "
                     "the table's domain take its edge. A grey image becomes RGB.",
                     {{"file", std::string("examples/looks/warm.cube")}}});
}

}  // namespace pipeline
