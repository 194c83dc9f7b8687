#pragma once

#include <map>
#include <string>
#include <vector>

#include "runner/chain/pass.h"
#include "runner/chain/plan.h"
#include "stages/core/lowering.h"

namespace pipeline {

// Gathers what stages ask for into as few passes as it can. An instruction joins the epilogue of the pass
// before it, where it runs once a pixel; only without one does it wait for the next pass's prologue, where
// it also runs on every halo.
class Planner final : public Lowering {
 public:
  Planner(const ImageFormat& input, const PlanOptions& options, bool truncates);

  void add_stage(const NamedStage& stage, const std::vector<std::string>& wanted_sides = {});
  void add_side_output(const std::string& name);
  void add_output(const OutputRequest& request, bool is_last);
  // Stores the next of the options' earlier images.
  void add_earlier_output(OutputRequest request);
  void add_kept_output();
  Plan finish() &&;

  const ImageFormat& format() const override { return now_.format; }
  PixelType input_type() const override { return images_[Plan::kInput].type; }
  std::uint64_t random_key() const override;
  bool truncates() const override { return truncates_; }
  void map(Instruction instruction) override;
  void apply(std::shared_ptr<const Operation> operation, const std::vector<Held>& others) override;
  Held hold() override;
  std::vector<Held> neighbours() override;
  Held measure(std::shared_ptr<const Operation> operation) override;
  void offer(std::string_view name, std::shared_ptr<const Operation> operation) override;
  void note(std::string text) override;

 private:
  // The image so far: one of the plan's, and the instructions that still have to run on it.
  struct State {
    int image = Plan::kInput;
    PixelProgram waiting;
    std::vector<std::string> waiting_steps;
    ImageFormat format;
    bool is_open = false;  // Nothing reads it yet, so the epilogue of the pass that makes it can grow.
  };

  void start_pass(std::shared_ptr<const Operation> operation, const std::vector<Held>& others);
  void start_copy();
  void prepare_for(const Operation& operation);
  int run_aside(std::shared_ptr<const Operation> operation, std::string step);
  int input_count() const { return static_cast<int>(images_.size() - passes_.size()); }
  Pass& maker() { return passes_[now_.image - input_count()]; }

  PlanOptions options_;
  bool truncates_;
  std::vector<ImageFormat> images_;
  std::vector<Pass> passes_;
  std::vector<int> outputs_;
  std::vector<PlannedMeasurement> measurements_;
  std::vector<std::string> notes_;
  std::vector<Pass::Input> held_;
  State now_;
  std::map<std::string, int, std::less<>> sides_;  // The images of this stage's wanted side outputs.
  std::string stage_name_;
  std::size_t stage_index_;
  int next_earlier_image_;
};

}  // namespace pipeline
