// Conversions between the colour spaces of an OpenColorIO config.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "runner/base/text.h"
#include "stages/color/channels.h"
#include "stages/core/managed_stage.h"
#include "stages/families.h"
#include "stages/managed/ocio_program.h"
#include "stages/profiles/icc_profile.h"
#include "stages/profiles/standards.h"

namespace pipeline {
namespace {

constexpr std::string_view kBuiltIn = "ocio://";

template <typename Name>
std::vector<std::string> listed(int count, const Name& name) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.emplace_back(name(i));
  return names;
}

// The library's messages can quote a whole file.
std::string first_words(const ocio::Exception& error) {
  constexpr std::size_t kLongest = 400;
  return printable(trim(std::string_view(error.what()).substr(0, kLongest)));
}

ocio::ConstConfigRcPtr load_config(std::string path) {
  const char* from_environment = std::getenv("OCIO");
  const bool is_from_environment = path.empty() && from_environment != nullptr && *from_environment != '\0';
  if (is_from_environment) path = from_environment;
  // The studio config is the default one with the cameras added.
  if (path.empty()) path = OCIO_VERSION_HEX >= 0x02030000 ? "ocio://studio-config-latest" : "ocio://default";
  const std::string name = in_quotes(path) + (is_from_environment ? ", which $OCIO names," : "");
  if (path.starts_with(kBuiltIn) && OCIO_VERSION_HEX < 0x02020000) {
    throw ParameterError("config",
                         fmt::format("OpenColorIO {} is too old to have configs of its own, which came "
                                     "with 2.2; give a config file as `config` or $OCIO",
                                     ocio::GetVersion()));
  }
  std::error_code ignored;
  if (!path.starts_with(kBuiltIn) && !std::filesystem::is_regular_file(path, ignored))
    throw ParameterError("config", name + " is not a file");
  try {
    // It would otherwise remember tables that have changed since an earlier chain read them.
    ocio::ClearAllCaches();
    ocio::SetLoggingLevel(ocio::LOGGING_LEVEL_NONE);
    return ocio::Config::CreateFromFile(path.c_str());
  } catch (const ocio::Exception& error) {
    const bool is_newer =
        std::string_view(error.what()).find("is not able to load") != std::string_view::npos;
    throw ParameterError("config",
                         fmt::format("OpenColorIO {} {} {}: {}", ocio::GetVersion(),
                                     is_newer ? "is too old for" : "cannot read", name, first_words(error)));
  }
}

void stamp_tables(const ocio::ConstTransformRcPtr& transform, const ocio::Context& context,
                  std::string& stamps) {
  std::vector<ocio::ConstTransformRcPtr> pending{transform};
  while (!pending.empty()) {
    const ocio::ConstTransformRcPtr next = pending.back();
    pending.pop_back();
    const auto* group = dynamic_cast<const ocio::GroupTransform*>(next.get());
    for (int i = 0; group != nullptr && i < group->getNumTransforms(); ++i)
      pending.push_back(group->getTransform(i));
    const auto* table = dynamic_cast<const ocio::FileTransform*>(next.get());
    if (table == nullptr) continue;
    try {
      const std::filesystem::path path = context.resolveFileLocation(table->getSrc());
      stamps += fmt::format(" {} {}", file_size(path), last_write_time(path).time_since_epoch().count());
    } catch (const std::runtime_error&) {
      stamps += " missing";  // That matters only to a conversion that needs it.
    }
  }
}

// Sizes and times, since a config may have hundreds of megabytes of tables.
std::string stamps_of_tables(const ocio::Config& config) {
  std::string stamps;
  for (int i = 0; i < config.getNumColorSpaces(ocio::SEARCH_REFERENCE_SPACE_ALL, ocio::COLORSPACE_ALL); ++i) {
    const ocio::ConstColorSpaceRcPtr space = config.getColorSpace(
        config.getColorSpaceNameByIndex(ocio::SEARCH_REFERENCE_SPACE_ALL, ocio::COLORSPACE_ALL, i));
    for (const auto direction : {ocio::COLORSPACE_DIR_TO_REFERENCE, ocio::COLORSPACE_DIR_FROM_REFERENCE})
      stamp_tables(space->getTransform(direction), *config.getCurrentContext(), stamps);
  }
  return stamps;
}

class Colorspace final : public ManagedColorStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("to", to_, "The colour space of the result: a name, an alias or a role of the config.");
    parameters.add("display", display_, "In place of `to`: the display. By default the config's first.");
    parameters.add("view", view_,
                   "In place of `to`: how the display shows the scene. By default its first view.");
    parameters.add("from", from_,
                   "The colour space of the input. `auto` is what the file or an earlier stage says.");
    parameters.add("look", look_, "One of the config's looks, or several with commas between them.");
    parameters
        .add("config", path_,
             "A config's file, or a built-in one such as `ocio://default`. By default `$OCIO`, else "
             "OpenColorIO's own studio config.")
        .as(ParameterKind::input_file)
        .words = {std::string(kBuiltIn)};
  }

  void prepare() override {
    if (to_.empty() == (display_.empty() && view_.empty()))
      throw ParameterError("to", "give `to`, or else `display` and `view`");
    config_ = load_config(path_);
    if (from_ == "auto") from_.clear();
    if (!from_.empty()) from_ = space_named("from", from_);
    if (to_.empty()) {
      choose_view();
    } else {
      to_ = space_named("to", to_);
    }
    result_ = result_tag();
    std::ostringstream text;
    try {
      config_->serialize(text);
      // The files decide which spaces they are converted from.
      if (from_.empty()) text << stamps_of_tables(*config_);
      std::string source = from_.empty() ? find_space(ocio::ROLE_SCENE_LINEAR) : from_;
      if (source.empty()) source = config_->getColorSpaceNameByIndex(0);
      if (!source.empty()) {
        const ocio::ConstProcessorRcPtr processor = processor_from(source);
        text << processor->getCacheID();
        const ocio::ConstProcessorMetadataRcPtr used = processor->getProcessorMetadata();
        files_ = listed(used->getNumFiles(), [&](int i) { return used->getFile(i); });
      }
    } catch (const ocio::Exception& error) {
      throw ParameterError(look_.empty() ? "config" : "look", first_words(error));
    }
    fingerprint_ = text.str();
  }

  std::string fingerprint() const override { return fingerprint_; }
  std::vector<std::string> files_read() const override { return files_; }

  void lower(Lowering& lowering) const override {
    if (lowering.color().space == kCmyk) throw StageError("it takes RGB; convert CMYK with `icc` first");
    const std::string source = from_.empty() ? source_of(lowering) : from_;
    const auto conversion = conversions_.find(source, [&] {
      try {
        const std::string_view encoding = config_->getColorSpace(source.c_str())->getEncoding();
        return translate(*processor_from(source), encoding == "log" || encoding.ends_with("dr-video"));
      } catch (const ocio::Exception& error) {
        throw StageError(first_words(error));
      }
    });
    if (conversion->table_error > 1) {
      lowering.note(
          fmt::format("a part of this conversion runs as a 3-D table, which is off by up to {:.0f} levels "
                      "of 255 on saturated test colours",
                      conversion->table_error));
    }
    need_rgb(lowering);
    conversion->program.lower(lowering, lowering.format().shape.channels);
    lowering.set_color(result_);
  }

 private:
  // Its proper name; empty when the config has none such.
  std::string find_space(std::string_view name) const {
    const ocio::ConstColorSpaceRcPtr space = config_->getColorSpace(std::string(name).c_str());
    return space ? space->getName() : "";
  }

  std::string find_space(const StandardSpace* standard) const {
    for (const std::string_view name :
         standard != nullptr ? standard->names : std::vector<std::string_view>()) {
      if (std::string found = find_space(name); !found.empty()) return found;
    }
    return {};
  }

  std::string space_named(const std::string& parameter, const std::string& name) const {
    if (std::string found = find_space(name); !found.empty()) return found;
    if (to_lower(name) == "srgb") {
      const std::string found = find_space(find_standard_space({"bt709", std::string(kSrgbTransfer)}));
      if (!found.empty()) return found;
    }
    const auto names =
        listed(config_->getNumColorSpaces(), [&](int i) { return config_->getColorSpaceNameByIndex(i); });
    throw ParameterError(parameter,
                         "the config has no colour space " + in_quotes(name) + suggestion(name, names));
  }

  // The built-in configs end the names of their displays with " - Display".
  static std::string one_of(const std::string& parameter, const std::string& name,
                            const std::vector<std::string>& names) {
    for (const std::string& wanted : {to_lower(name), to_lower(name) + " - display"}) {
      const auto found =
          std::ranges::find(names, wanted, [](const std::string& each) { return to_lower(each); });
      if (found != names.end()) return *found;
    }
    throw ParameterError(parameter,
                         fmt::format("the config has no {} {}; it has {}", parameter, in_quotes(name),
                                     names.empty() ? "none" : printable(join(names, ", "))));
  }

  void choose_view() {
    display_ = one_of("display", display_.empty() ? config_->getDefaultDisplay() : display_,
                      listed(config_->getNumDisplaysAll(), [&](int i) { return config_->getDisplayAll(i); }));
    const char* display = display_.c_str();
    if (view_.empty()) view_ = config_->getDefaultView(display);
    // A view that is not active can still be named.
    if (*config_->getDisplayViewColorSpaceName(display, view_.c_str()) == '\0')
      view_ =
          one_of("view", view_,
                 listed(config_->getNumViews(display), [&](int i) { return config_->getView(display, i); }));
  }

  ColorTag result_tag() const {
    const std::string of_view =
        to_.empty() ? find_space(config_->getDisplayViewColorSpaceName(display_.c_str(), view_.c_str()))
                    : to_;
    const std::string space = of_view.empty() ? find_space(display_) : of_view;
    ColorTag color;
    if (const auto found = config_->getColorSpace(space.c_str()); found && !found->isData()) {
      // What a view makes is in its display's encoding, whatever the config calls that.
      for (const StandardSpace& standard : standard_spaces()) {
        const auto is_ours = [&](std::string_view name) {
          return find_space(name) == space || name == display_;
        };
        if (std::ranges::any_of(standard.names, is_ours)) color = standard.tag();
      }
      if (std::string_view(found->getEncoding()).ends_with("linear")) color.transfer = kLinearTransfer;
    }
    color.space = space;
    return color;
  }

  std::string source_of(Lowering& lowering) const {
    ColorTag color = lowering.color();
    if (std::string named = find_space(color.space); !named.empty()) return named;
    const bool is_untagged = !color.icc_profile && color.primaries.empty() && color.space.empty();
    if (color.icc_profile && color.transfer.empty()) color = identify_profile(*color.icc_profile);
    if (is_untagged && color.transfer == kLinearTransfer) {
      std::string working = find_space(ocio::ROLE_SCENE_LINEAR);
      if (!working.empty()) {
        lowering.note(
            fmt::format("the file does not name its primaries, so it is taken as {}, the config's "
                        "scene_linear; `from` says what it is",
                        printable(working)));
        return working;
      }
    } else if (is_untagged && (!color.transfer.empty() || lowering.input_type() == PixelType::uint8)) {
      color = {"bt709", color.transfer.empty() ? std::string(kSrgbTransfer) : color.transfer};
    }
    if (std::string found = find_space(find_standard_space(color)); !found.empty()) return found;
    throw StageError(lowering.color().icc_profile
                         ? "the config has no colour space for the file's ICC profile; put `icc: srgb` "
                           "first, or give `from`"
                         : "the file names no colour space that the config has; give `from`");
  }

  ocio::ConstProcessorRcPtr processor_from(const std::string& source) const {
    if (!to_.empty()) {
      if (look_.empty()) return config_->getProcessor(source.c_str(), to_.c_str());
      const ocio::LookTransformRcPtr look = ocio::LookTransform::Create();
      look->setSrc(source.c_str());
      look->setDst(to_.c_str());
      look->setLooks(look_.c_str());
      return config_->getProcessor(look);
    }
    const ocio::DisplayViewTransformRcPtr view = ocio::DisplayViewTransform::Create();
    view->setSrc(source.c_str());
    view->setDisplay(display_.c_str());
    view->setView(view_.c_str());
    if (look_.empty()) return config_->getProcessor(view);
    // As in the library's viewers, a look takes the place of the view's own.
    const ocio::LegacyViewingPipelineRcPtr viewer = ocio::LegacyViewingPipeline::Create();
    viewer->setDisplayViewTransform(view);
    viewer->setLooksOverrideEnabled(true);
    viewer->setLooksOverride(look_.c_str());
    return viewer->getProcessor(config_);
  }

  std::string to_;
  std::string display_;
  std::string view_;
  std::string from_ = "auto";
  std::string look_;
  std::string path_;

  ocio::ConstConfigRcPtr config_;
  ColorTag result_;
  std::string fingerprint_;
  std::vector<std::string> files_;
  mutable ConversionCache<OcioProgram> conversions_;
};

}  // namespace

void add_colorspace_stage(Registry& registry) {
  registry.add<Colorspace>(
      {.name = "colorspace",
       .summary =
           "Converts between the colour spaces of an OpenColorIO config, or shows a scene on a display.",
       .details = "Alpha and data channels stay. A grey image becomes RGB. See [Colour](color.md).",
       .example = {{"display", std::string("sRGB")},
                   {"from", std::string("ACEScg")},
                   {"config", std::string("examples/looks/aces.ocio")}},
       .yields_to_plugins = true});
}

}  // namespace pipeline
