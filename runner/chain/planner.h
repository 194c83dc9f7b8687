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

  // Lowers it for each frame within `reach`, which later stages will read.
  void add_stage(const NamedStage& stage, int reach, const std::vector<std::string>& wanted_sides = {});
  void add_side_output(const std::string& name);
  void add_output(const OutputRequest& request, bool is_last);
  Plan finish() &&;

  const ImageFormat& format() const override { return now_.format; }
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
    Neighbour frame;
  };

  void start_pass(std::shared_ptr<const Operation> operation, const std::vector<Held>& others);
  void start_copy();
  void prepare_for(const Operation& operation);
  int run_aside(std::shared_ptr<const Operation> operation, std::string step);
  void lower(const NamedStage& stage);
  Pass& maker() { return passes_[now_.image - 1 - options_.neighbours.size()]; }

  PlanOptions options_;
  bool truncates_;
  std::vector<ImageFormat> images_;
  std::vector<Pass> passes_;
  std::vector<int> outputs_;
  std::vector<PlannedMeasurement> measurements_;
  std::vector<std::string> notes_;
  std::vector<Pass::Input> held_;
  State now_;
  std::vector<State> other_frames_;
  std::vector<State> frames_before_stage_;         // In order, for a temporal stage.
  std::map<std::string, int, std::less<>> sides_;  // The images of this stage's wanted side outputs.
  int frames_each_way_ = 0;
  std::string stage_name_;
  std::size_t stages_added_ = 0;
};

}  // namespace pipeline
