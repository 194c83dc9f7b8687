// Stages that name the image, go on from another, or choose among its channels.

#include "stages/core/lowering.h"
#include "stages/families.h"

namespace pipeline {
namespace {

class WholeImageStage : public Stage {
 public:
  Subject subject() const override { return Subject::whole_image; }
};

class Keep final : public WholeImageStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("name", name_, "What later stages call it.").required();
  }
  std::string image_kept() const override { return name_; }
  void lower(Lowering& lowering) const override { lowering.keep(name_); }

 private:
  std::string name_;
};

class Use final : public WholeImageStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("image", image_, "One of `images`, or a name from `keep`.").required();
  }
  std::vector<std::string> images_read() const override { return {image_}; }
  void lower(Lowering& lowering) const override { lowering.use(image_); }

 private:
  std::string image_;
};

class ChooseChannels final : public WholeImageStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("channels", patterns_, "Names, layers and wildcards, in the order wanted.")
        .at_most(kMostNames)
        .required();
  }
  void lower(Lowering& lowering) const override { lowering.choose_channels(patterns_); }

 private:
  std::string patterns_;
};

}  // namespace

void add_named_image_stages(Registry& registry) {
  registry.add<Keep>({.name = "keep",
                      .summary = "Names the image as it is here, for later stages.",
                      .details = "See [Named images](images.md).",
                      .example = {{"name", std::string("before")}},
                      .yields_to_plugins = true});
  registry.add<Use>({.name = "use",
                     .summary = "Goes on from a named image.",
                     .details = "The output still gets its name and its tags from the input.",
                     .example = {{"image", std::string("other")}},
                     .yields_to_plugins = true});
  registry.add<ChooseChannels>(
      {.name = "channels",
       .summary = "Goes on with some channels or a layer, and drops the rest.",
       .details =
           "The first three colours become `R`, `G` and `B`, and a lone one becomes `Y`. So `[B, G, R]` "
           "swaps red "
           "and blue, and `diffuse` makes a picture of that layer. See [Channels](images.md#channels).",
       .example = {{"channels", std::string("0")}},
       .yields_to_plugins = true});
}

}  // namespace pipeline
