#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/chain/pass_packer.h"

namespace pipeline {

// Takes stages through an image. It decides which channels each stage sees, mixes its result through a mask,
// and knows the named images. A render's layers stay apart, and are joined only for an output, so channels
// that no stage touches come straight from the input.
class Planner final : public Lowering {
 public:
  Planner(const FrameDescription& input, const PlanOptions& options, bool truncates);

  void add_stage(const NamedStage& stage, const std::vector<OutputRequest>& wanted_sides = {});
  void add_side_output(const std::string& name);
  void add_output(const OutputRequest& request, bool is_last);
  // Stores the next of the options' earlier images that has no name.
  void add_earlier_output(OutputRequest request);
  void add_kept_output();
  const FrameDescription& description() const { return image_.description; }
  Plan finish() &&;

  const ImageFormat& format() const override { return packer_.format(); }
  const ColorTag& color() const override { return image_.description.color; }
  void set_color(ColorTag color) override { new_color_ = std::move(color); }
  FieldOrder field_order() const override { return image_.description.field_order; }
  void set_field_order(FieldOrder order) override { new_field_order_ = order; }
  const FrameName& frame_name() const override { return frame_name_; }
  PixelType input_type() const override { return input_type_; }
  std::uint64_t random_key() const override;
  bool truncates() const override { return truncates_; }
  void map(Instruction instruction) override { packer_.map(instruction); }
  void apply(std::shared_ptr<const Operation> operation, const std::vector<Held>& others) override {
    packer_.apply(std::move(operation), others);
  }
  void combine(const CombineStep& step, const std::vector<Held>& others,
               std::function<float()> factor) override {
    packer_.combine(step, others, std::move(factor));
  }
  Held hold() override { return packer_.hold(); }
  Held compute(std::shared_ptr<const Operation> operation, const std::vector<Held>& sources) override;
  std::vector<Held> neighbours() override;
  std::vector<int> neighbour_offsets() const override;
  Held measure(std::shared_ptr<const Operation> operation) override;
  void offer(std::string_view name, std::shared_ptr<const Operation> operation) override;
  Named named(const std::string& name, Alpha alpha) override;
  void keep(const std::string& name) override;
  void use(const std::string& name) override;
  void choose_channels(const std::string& patterns) override;
  void note(std::string text) override;

 private:
  using Places = std::vector<PassPacker::Place>;

  struct Image {
    FrameDescription description;
    Places places;  // One for each channel. None while the image is the packer's own.
  };

  // planner_channels.cpp has these.
  void lower(const NamedStage& named);
  void lower_measuring(const MeasuringStage& stage);
  void lower_whole(const NamedStage& named);
  void lower_by_sets(const NamedStage& named);
  void lower_set(const NamedStage& named, const ChannelSet& set, const std::vector<int>& changed,
                 Places& results);
  void lower_masked(const NamedStage& named);
  void move_others(const NamedStage& named, Shape size, const PixelMap& map, Places& results,
                   const std::vector<int>& done);
  void narrow_to(const std::vector<int>& chosen);
  void take(const Image& image, const ChannelSet& set);
  void split();
  void join();

  Image input_image(int index, FrameDescription description);
  Image image_named(const std::string& name);
  Held run_aside(std::shared_ptr<const Operation> operation, std::string step);

  PlanOptions options_;
  bool truncates_;
  PixelType input_type_;
  FrameName frame_name_;
  std::map<std::string, std::shared_ptr<Partner>> partners_;
  PassPacker packer_;
  Plan plan_;
  Image image_;
  std::map<std::string, Image> kept_;
  std::size_t next_earlier_image_ = 0;

  // Of the stage in hand.
  std::string stage_name_;
  std::size_t stage_index_;
  std::optional<ChannelSet> set_;  // The channels that it sees, unless that is all.
  ClipLevels levels_;
  std::optional<ColorTag> new_color_;
  std::optional<FieldOrder> new_field_order_;
  std::map<std::string, int, std::less<>> sides_;  // The images of its wanted side outputs.
};

}  // namespace pipeline
