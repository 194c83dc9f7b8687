#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "stages/core/image.h"
#include "stages/core/stage.h"

namespace pipeline {

struct Pass;

// An image to hand back: the final result, a `save`, or a stage that `check` wants to look at.
struct OutputRequest {
  std::size_t after_stages = 0;  // How many stages of the chain run before it.
  PixelType type = PixelType::float32;
  Alpha alpha = Alpha::none;  // How the file stores alpha; ignored for an image without.
  Rounding rounding = Rounding::nearest;
  // In place of the image, this side output of the last of those stages. It is float, whatever `type` says.
  std::string side;
};

// A frame near the image's own, of the same format.
struct Neighbour {
  int offset = 0;
  std::uint64_t image_key = 0;
};

struct PlanOptions {
  bool fuse = true;
  // Tells the images of a run apart, so that each gets its own random numbers. The same on every run.
  std::uint64_t image_key = 0;
  // Those that exist within frames_needed(). A temporal stage does without the others.
  std::vector<Neighbour> neighbours;
};

// A measurement of the frame itself whose first floats are reported.
struct PlannedMeasurement {
  std::size_t stage_index = 0;
  std::string stage;
  std::vector<std::string> names;
  int image = 0;
};

// What a backend does to one image.
struct Plan {
  static constexpr int kInput = 0;

  // images[kInput] is the decoded file, and its neighbours follow; passes read and write the others by index.
  std::vector<ImageFormat> images;
  std::vector<std::shared_ptr<const Pass>> passes;
  // The image of each request, in order. They are distinct, and none is the input unless `passes` is empty.
  std::vector<int> outputs;
  std::vector<Neighbour> neighbours;
  std::vector<PlannedMeasurement> measurements;
  std::vector<std::string> notes;  // From the stages, for the user.

  int input_count() const { return 1 + static_cast<int>(neighbours.size()); }

  // With no passes there is one output, the input itself, bit for bit: it need not go to a backend.
  bool is_identity() const { return passes.empty(); }
};

// How many frames each way the result of `stages` depends on.
int frames_needed(std::span<const NamedStage> stages);

// The size, channels and alpha that `stages` leave, with the input's pixel type. Throws StageError.
ImageFormat format_after(const ImageFormat& input, std::span<const NamedStage> stages);

// Of the side output `name` of the last of `stages`. Throws StageError.
ImageFormat side_output_format(const ImageFormat& input, std::span<const NamedStage> stages,
                               const std::string& name);

// `requests` are ordered by after_stages. Throws StageError.
Plan make_plan(const ImageFormat& input, std::span<const NamedStage> stages,
               std::span<const OutputRequest> requests, const PlanOptions& options = {});

// One line a pass: "load uint8 > gaussian > exposure > store uint8".
std::vector<std::string> describe_passes(const Plan& plan);

// The most memory that the images between passes take at one time.
std::size_t intermediate_bytes(const Plan& plan);

}  // namespace pipeline
