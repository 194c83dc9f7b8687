#include "stages/noise/report.h"

#include "stages/noise/estimate.h"

namespace pipeline {
namespace {

class WithNoiseEstimate final : public Stage {
 public:
  explicit WithNoiseEstimate(std::shared_ptr<const Stage> stage) : stage_(std::move(stage)) {}

  void declare(Parameters& /*parameters*/) override {}
  Subject subject() const override { return stage_->subject(); }
  int frames_each_way() const override { return stage_->frames_each_way(); }

  void lower(Lowering& lowering) const override {
    // On a volume it has an estimate of its own.
    if (!lowering.format().shape.is_volume()) measure_noise(lowering);
    stage_->lower(lowering);
  }

 private:
  std::shared_ptr<const Stage> stage_;
};

}  // namespace

void report_noise_of_denoise(std::vector<NamedStage>& stages) {
  for (NamedStage& named : stages) {
    if (named.name == "denoise") named.stage = std::make_shared<WithNoiseEstimate>(named.stage);
  }
}

}  // namespace pipeline
