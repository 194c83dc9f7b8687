#include "runner/chain/plan.h"

#include <algorithm>

#include "runner/chain/pass.h"
#include "runner/chain/planner.h"

namespace pipeline {

namespace {

// Per-pixel code sees a volume as one tall picture; a volumetric operation knows its shape.
ImageView stacked(ImageView view) {
  view.format.shape.height = view.format.shape.rows();
  view.format.shape.depth = 1;
  return view;
}

}  // namespace

Operands Pass::bind(const std::vector<ImageView>& views, const ImageView& output_view) const {
  Operands operands{{}, {stacked(output_view), epilogue, operation->output_shape().channels, quantizer}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    operands.sources.push_back({stacked(views[i]), inputs[i].prologue, inputs[i].channels});
  }
  return operands;
}

std::size_t Plan::input_bytes() const {
  std::size_t bytes = 0;
  for (const ImageFormat& image : std::span(images).first(input_count())) bytes += image.bytes();
  return bytes;
}

std::size_t Plan::output_bytes() const {
  std::size_t bytes = 0;
  for (const int image : outputs) bytes += images[image].bytes();
  return bytes;
}

int frames_needed(std::span<const NamedStage> stages) {
  int frames = 0;
  for (const NamedStage& each : stages) frames += each.stage->frames_each_way();
  return frames;
}

FrameDescription description_after(const FrameDescription& input, std::span<const NamedStage> stages) {
  Planner planner(input, {}, false);
  for (const NamedStage& stage : stages) planner.add_stage(stage);
  FrameDescription result = planner.description();
  result.format.type = input.format.type;
  result.format.alpha = result.stored_alpha.value_or(Alpha::none);
  return result;
}

ImageFormat side_output_format(const FrameDescription& input, std::span<const NamedStage> stages,
                               const std::string& name) {
  const OutputRequest request{.after_stages = stages.size(), .side = name};
  const Plan plan = make_plan(input, stages, {&request, 1});
  return plan.images[plan.outputs.front()];
}

bool is_earlier(const OutputRequest& request, std::size_t first_stage) {
  return request.after_stages < first_stage || (request.after_stages == first_stage && !request.side.empty());
}

Plan make_plan(const FrameDescription& input, std::span<const NamedStage> stages,
               std::span<const OutputRequest> requests, const PlanOptions& options) {
  const ImageFormat& format = input.format;
  if (requests.size() == 1 && requests[0].after_stages == 0 && requests[0].type == format.type &&
      (format.alpha == Alpha::none || requests[0].alpha == format.alpha) && !requests[0].is_main_layer) {
    return {.images = {format}, .outputs = {Plan::kInput}, .descriptions = {input}};
  }
  Planner planner(input, options,
                  std::ranges::count(requests, Rounding::truncate, &OutputRequest::rounding) > 0);
  std::size_t done = options.first_stage;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const OutputRequest& request = requests[i];
    for (; done < request.after_stages; ++done) {
      std::vector<OutputRequest> sides;
      for (const OutputRequest& each : requests) {
        if (each.after_stages == done + 1 && !each.side.empty()) sides.push_back(each);
      }
      planner.add_stage(stages[done], sides);
    }
    if (is_earlier(request, options.first_stage)) {
      planner.add_earlier_output(request);
    } else if (!request.side.empty()) {
      planner.add_side_output(request.side);
    } else if (request.is_kept) {
      planner.add_kept_output();
    } else {
      planner.add_output(request,
                         std::ranges::all_of(requests.subspan(i + 1), [&](const OutputRequest& later) {
                           return !later.side.empty() && later.after_stages == done;
                         }));
    }
  }
  return std::move(planner).finish();
}

std::vector<std::string> describe_passes(const Plan& plan) {
  std::vector<std::string> lines;
  for (const auto& pass : plan.passes) {
    std::string line = "load ";
    line += name_of(plan.images[pass->inputs.front().image].type);
    for (const std::string& step : pass->steps) line.append(" > ").append(step);
    lines.push_back(line.append(" > store ").append(name_of(plan.images[pass->output].type)));
  }
  return lines;
}

std::size_t intermediate_bytes(const Plan& plan) {
  std::size_t live = 0;
  std::size_t peak = 0;
  for (const auto& pass : plan.passes) {
    if (std::ranges::count(plan.outputs, pass->output) == 0) live += plan.images[pass->output].bytes();
    peak = std::max(peak, live + pass->operation->scratch_bytes({0, plan.images[pass->output].shape.rows()}));
    for (const int image : pass->last_reads) live -= plan.images[image].bytes();
  }
  return peak;
}

}  // namespace pipeline
