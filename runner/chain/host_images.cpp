#include "runner/chain/host_images.h"

#include <utility>

namespace pipeline {

ImageView view_of(const Picture& picture) {
  return {picture.bytes.data(), picture.format, {0, picture.format.shape.rows()}};
}

void run_on_host_images(Job& job, HostPool& pool, const HostPassRunner& run_pass) {
  const Plan& plan = job.plan;
  std::vector<Picture> images(plan.images.size());
  for (const auto& pass : plan.passes) {
    std::vector<Picture*> inputs;
    for (const Pass::Input& input : pass->inputs) {
      if (input.image >= plan.input_count()) {
        inputs.push_back(&images[input.image]);
      } else {
        const int shared = input.image - (job.uses_input() ? 1 : 0);
        inputs.push_back(shared < 0 ? &job.input : &job.frames[shared]->picture);
      }
    }
    Picture& output = images[pass->output];
    output.format = plan.images[pass->output];
    output.bytes = pool.allocate(output.format.bytes());
    run_pass(*pass, inputs, output);
    for (const int image : pass->last_reads) images[image] = {};
  }
  job.measurements.clear();
  for (const PlannedMeasurement& measurement : plan.measurements)
    job.measurements.push_back(std::move(images[measurement.image].bytes));
  job.outputs.clear();
  for (const int image : plan.outputs) {
    job.outputs.push_back(std::move(image == Plan::kInput ? job.input : images[image]));
  }
}

}  // namespace pipeline
