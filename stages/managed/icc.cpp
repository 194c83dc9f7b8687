// Conversions between ICC profiles.

#include <fstream>
#include <iterator>

#include "runner/base/text.h"
#include "stages/color/channels.h"
#include "stages/core/managed_stage.h"
#include "stages/families.h"
#include "stages/managed/icc_program.h"
#include "stages/profiles/standards.h"

namespace pipeline {
namespace {

using Profile = std::shared_ptr<const std::vector<std::uint8_t>>;

Profile profile_for(const ColorTag& color) {
  return std::make_shared<const std::vector<std::uint8_t>>(standard_profile(color));
}

const std::map<std::string, ColorTag>& named_profiles() {
  static const std::map<std::string, ColorTag> named{{"srgb", {"bt709", std::string(kSrgbTransfer)}},
                                                     {"display-p3", {"smpte432", std::string(kSrgbTransfer)}},
                                                     {"adobe-rgb", {"adobergb", "bt470m"}},
                                                     {"linear", {"bt709", std::string(kLinearTransfer)}}};
  return named;
}

Profile load_profile(const std::string& parameter, const std::string& name) {
  if (named_profiles().contains(name)) return profile_for(named_profiles().at(name));
  std::ifstream file(name, std::ios::binary);
  auto bytes = std::make_shared<const std::vector<std::uint8_t>>(std::istreambuf_iterator<char>(file),
                                                                 std::istreambuf_iterator<char>());
  const IccProfile profile = open_profile(*bytes);
  if (!profile) throw ParameterError(parameter, in_quotes(name) + " is not an ICC profile, or is damaged");
  if (channels_of_profile(profile) == 0 || cmsGetColorSpace(profile.get()) == cmsSigLabData ||
      cmsGetDeviceClass(profile.get()) == cmsSigLinkClass)
    throw ParameterError(parameter, in_quotes(name) + " is not the profile of a grey, RGB or CMYK device");
  return bytes;
}

ColorProgram ideal_inks() {
  ColorProgram program;
  program.add_lattice(ColorStep::Kind::inks, 2, [](std::span<Color> colors) {
    for (Color& color : colors) {
      for (std::size_t c = 0; c < 3; ++c) color[c] = (1 - color[c]) * (1 - color[3]);
    }
  });
  return program;
}

class Icc final : public ManagedColorStage {
 public:
  void declare(Parameters& parameters) override {
    const auto add_profile = [&](const char* name, std::string& member, const char* help) {
      Parameter& parameter = parameters.add(name, member, help).as(ParameterKind::input_file);
      for (const auto& [word, color] : named_profiles()) parameter.words.push_back(word);
    };
    add_profile("to", to_name_, "The profile of the result: grey, RGB or CMYK.");
    parameters.choice("intent", intent_, {"perceptual", "relative", "saturation", "absolute"},
                      "What becomes of colours that the result cannot show.");
    parameters.add("black_point", compensates_black_,
                   "Takes the input's black to the result's, with any intent.");
    add_profile("from", from_name_, "In place of the input's own profile.");
  }

  void prepare() override {
    const Profile to = load_profile("to", to_name_);
    result_ = identify_profile(*to);
    result_.icc_profile = to;
    channels_ = channels_of_profile(open_profile(*to));
    if (makes_cmyk()) result_.space = kCmyk;
    if (!from_name_.empty()) from_ = load_profile("from", from_name_);
  }

  bool reads_color_models() const override { return true; }
  bool makes_cmyk() const override { return channels_ == 4; }

  void lower(Lowering& lowering) const override {
    ColorTag color = lowering.color();
    if (color.space == kCmyk && !from_ && !color.icc_profile) {
      lowering.note("its CMYK has no profile, so the colours are a guess; `from` names one");
      ideal_inks().lower(lowering, 3);
      color = {};
    }
    const bool is_cmyk = color.space == kCmyk;
    const Profile from = color.space == kLab ? nullptr : source_of(color);
    const std::string key = from ? std::string(from->begin(), from->end()) : "";
    const auto conversion = conversions_.find(key, [&] { return convert_from(from); });
    check_channels(lowering, conversion->channels, is_cmyk);

    const bool was_weighted =
        lowering.format().alpha == Alpha::premultiplied && color.transfer != kLinearTransfer;
    if (was_weighted) lowering.map({.opcode = Opcode::unpremultiply});
    need_rgb(lowering);
    const int others = lowering.format().shape.channels - (is_cmyk ? 4 : 3);
    conversion->program.lower(lowering, std::max(channels_, 3) + others);
    if (channels_ == 1 && others == (lowering.format().alpha == Alpha::none ? 0 : 1))
      lowering.map({.opcode = Opcode::drop_to_grey});
    if (was_weighted) lowering.map({.opcode = Opcode::premultiply});
    lowering.set_color(result_);
  }

 private:
  enum class Intent : std::uint8_t { perceptual, relative, saturation, absolute };  // In ICC's order.

  struct Conversion {
    ColorProgram program;
    int channels = 0;  // Of the source.
  };

  Profile source_of(const ColorTag& color) const {
    if (from_) return from_;
    if (color.icc_profile) return color.icc_profile;
    const bool is_unknown = !color.space.empty() && color.primaries.empty();
    Profile standard = profile_for({color.primaries.empty() ? "bt709" : color.primaries,
                                    color.transfer.empty() ? std::string(kSrgbTransfer) : color.transfer});
    if (is_unknown || standard->empty())
      throw StageError(
          "no ICC profile describes the image's colours; convert them with `colorspace`, or give `from`");
    return standard;
  }

  // Null stands for Lab.
  Conversion convert_from(const Profile& bytes) const {
    const IccProfile from = bytes ? open_profile(*bytes) : IccProfile(cmsCreateLab4Profile(nullptr));
    if (!from || channels_of_profile(from) == 0)
      throw StageError("the file's ICC profile is damaged, or not of grey, RGB or CMYK; give `from`");
    return {translate(from, open_profile(*result_.icc_profile), static_cast<cmsUInt32Number>(intent_),
                      compensates_black_),
            channels_of_profile(from)};
  }

  void check_channels(const Lowering& lowering, int of_profile, bool is_cmyk) const {
    if (of_profile == 4 && !is_cmyk) {
      throw StageError(
          "the profile is for CMYK, and the pixels are RGB. A file keeps its inks only where no stage "
          "but `resize` or `crop` comes before `icc`, and it has no alpha");
    }
    if ((is_cmyk && of_profile != 4) || (of_profile == 1 && lowering.colours() != 1))
      throw StageError("the input's profile is for other channels than it has; give `from`");
    const ImageFormat& format = lowering.format();
    if (makes_cmyk() && !is_cmyk && (format.alpha != Alpha::none || format.shape.channels > 3))
      throw StageError("CMYK has no room for alpha or further channels; put `channels: rgb` first");
  }

  std::string to_name_ = "srgb";
  std::string from_name_;
  Intent intent_ = Intent::perceptual;
  bool compensates_black_ = false;

  Profile from_;
  ColorTag result_;
  int channels_ = 3;
  mutable ConversionCache<Conversion> conversions_;
};

}  // namespace

void add_icc_stage(Registry& registry) {
  registry.add<Icc>(
      {.name = "icc",
       .summary = "Converts from the picture's ICC profile to another, which the output then carries.",
       .details = "It takes grey, RGB, CMYK and Lab. A picture that says nothing of its colours is taken "
                  "as sRGB. See [Colour](color.md).",
       .example = {{"to", std::string("display-p3")}},
       .yields_to_plugins = true});
}

}  // namespace pipeline
