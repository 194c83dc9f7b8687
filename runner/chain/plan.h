#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runner/frame/description.h"
#include "stages/core/measuring_stage.h"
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
  // Later plans go on from it, so it is neither rounded nor converted, whatever `type` and `alpha` say.
  bool is_kept = false;
  // The output has no room for a render's other layers and its data.
  bool is_main_layer = false;
  float scale = 1;  // Takes colours that count as stored back to intensities.
  // For a table of `measure`. The default suits any picture of unsigned integers.
  ClipLevels levels{0, 1 - 0.5F / 65535};
};

// A frame near the image's own, of the same format.
struct Neighbour {
  int offset = 0;
  std::uint64_t image_key = 0;
};

// What the stages before a plan made for it.
struct EarlierImage {
  FrameDescription description;
  std::string name;  // The one that `keep` gave it, if that is why it is here.
};

struct PlanOptions {
  bool fuse = true;
  // Tells the images of a run apart, so that each gets its own random numbers. The same on every run.
  std::uint64_t image_key = 0;
  // Those that exist within the reach of the first stage, in order. No later stage may read neighbours.
  std::vector<Neighbour> neighbours;
  // The input is what the stages before this one left.
  std::size_t first_stage = 0;
  // The named images that later stages read, and then the image of each request that those stages made.
  std::vector<EarlierImage> earlier_images;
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

  // images[kInput] is the frame. Its neighbours follow, then the earlier images, the frame's partners, and
  // what the passes write.
  std::vector<ImageFormat> images;
  std::vector<std::shared_ptr<const Pass>> passes;
  // The image of each request, in order. They are distinct, and none is the input unless `passes` is empty.
  std::vector<int> outputs;
  int other_inputs = 0;
  std::vector<PlannedMeasurement> measurements;
  std::vector<std::string> notes;              // From the stages, for the user.
  std::vector<FrameDescription> descriptions;  // Of the outputs.

  int input_count() const { return 1 + other_inputs; }
  std::size_t input_bytes() const;
  std::size_t output_bytes() const;

  // With no passes there is one output, the input itself, bit for bit: it need not go to a backend.
  bool is_identity() const { return passes.empty(); }
};

// How many frames each way the result of `stages` depends on.
int frames_needed(std::span<const NamedStage> stages);

// What `stages` leave, with the input's pixel type and its kind of alpha. Throws StageError.
FrameDescription description_after(const FrameDescription& input, std::span<const NamedStage> stages);

// Of the side output `name` of the last of `stages`. Throws StageError.
ImageFormat side_output_format(const FrameDescription& input, std::span<const NamedStage> stages,
                               const std::string& name);

// Whether a stage before `first_stage` made the request's image.
bool is_earlier(const OutputRequest& request, std::size_t first_stage);

// `requests` are ordered by after_stages. Throws StageError.
Plan make_plan(const FrameDescription& input, std::span<const NamedStage> stages,
               std::span<const OutputRequest> requests, const PlanOptions& options = {});

// One line a pass: "load uint8 > gaussian > exposure > store uint8".
std::vector<std::string> describe_passes(const Plan& plan);

// The most memory that the images between passes take at one time.
std::size_t intermediate_bytes(const Plan& plan);

}  // namespace pipeline
