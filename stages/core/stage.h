#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "stages/core/parameters.h"

namespace pipeline {

class Lowering;

// A text parameter with a limit on its items also takes a list, and gets it with commas between them.
inline constexpr std::size_t kMostNames = 1024;

// One step of a chain: its parameters, and what they mean for a given image.
class Stage {
 public:
  // What it works on when the config names no channels. Each layer is lowered as an image of its own.
  enum class Subject : std::uint8_t {
    main_layer,
    // Per-pixel stages: the main layer, and in a picture without alpha the other layers of colour too.
    color,
    color_layers,
    all_channels,  // As one image.
    // These two keep neither shape nor channels, so they take no `mask` or `channels`.
    geometry,
    whole_image,
  };

  virtual ~Stage() = default;

  // Binds the members to parameter names. The first one is set by a lone value in a config.
  virtual void declare(Parameters& parameters) = 0;

  // Runs once, after the values are assigned and before any image is read. Throws ParameterError.
  virtual void prepare() {}

  // Says what to do to one image. Throws StageError when the stage cannot take that image.
  virtual void lower(Lowering& lowering) const = 0;

  virtual Subject subject() const { return Subject::color_layers; }

  // The named images that it reads, and the name that it gives, if any.
  virtual std::vector<std::string> images_read() const { return {}; }
  virtual std::string image_kept() const { return {}; }

  // How many frames before and after it reads, through Lowering::neighbours().
  virtual int frames_each_way() const { return 0; }

  // It leaves the image as it is: its side outputs are its whole result.
  virtual bool only_observes() const { return false; }

  // Pixels move or the size changes, so an EXR's windows no longer describe the result.
  virtual bool changes_geometry() const { return false; }

  // The input's ICC profile no longer describes the result.
  virtual bool changes_color_space() const { return false; }
};

// A stage that changes each pixel's colour on its own.
class ColorStage : public Stage {
 public:
  Subject subject() const override { return Subject::color; }
};

// The part of the image that a stage may change. Each is empty where the config does not limit it.
struct Scope {
  std::string mask;      // A named image.
  std::string channels;  // Names, layers and wildcards, with commas between them.

  // After the stage's own parameters, which win if they have these names.
  void declare(const Stage& stage, Parameters& parameters);
  // Whether declare() added this one.
  static bool owns(const Parameter& parameter);
  bool limits() const { return !mask.empty() || !channels.empty(); }
};

// A stage with its values assigned, under the name that the config used.
struct NamedStage {
  std::string name;
  std::shared_ptr<const Stage> stage;
  std::vector<std::string> side_outputs;  // All that it declares, in order.
  Scope scope;

  std::vector<std::string> images_read() const;
};

// This image does not suit this stage: a crop outside it, a colour matrix on grey. It fails that file alone.
class StageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace pipeline
