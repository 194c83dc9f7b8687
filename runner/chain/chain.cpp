#include "runner/chain/chain.h"

#include <algorithm>

namespace pipeline {

Chain::Chain(std::span<const NamedStage> stages, const std::vector<ImageName>& wanted, bool fuse)
    : stages_(stages.first(wanted.empty() ? 0 : wanted.back().after_stages)), fuse_(fuse), segments_(1) {
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const int reach = stages_[index].stage->frames_each_way();
    if (reach == 0) continue;
    if (index > 0) {
      Segment& ended = segments_.back();
      const ImageName cut{index};
      for (const ImageName& name : wanted) {
        const bool is_inside = name.after_stages > ended.first_stage && name.after_stages <= index;
        if (is_inside && name != cut && std::ranges::count(ended.kept, name) == 0) ended.kept.push_back(name);
      }
      ended.kept.push_back(cut);
      for (Segment& earlier : segments_) earlier.later_reach += reach;
      segments_.push_back({.first_stage = index});
    }
    segments_.back().reach = reach;
  }
}

Chain::Place Chain::place_of(const ImageName& name) const {
  for (std::size_t segment = 0; segment < segments_.size(); ++segment) {
    const std::vector<ImageName>& kept = segments_[segment].kept;
    if (const auto found = std::ranges::find(kept, name); found != kept.end())
      return {segment, static_cast<std::size_t>(found - kept.begin())};
  }
  throw std::logic_error("a sink asked for an image that the chain does not keep");
}

std::vector<ImageName> Chain::earlier_images(std::span<const OutputRequest> requests) const {
  std::vector<ImageName> names;
  for (const OutputRequest& request : requests) {
    if (is_earlier(request, segments_.back().first_stage))
      names.push_back({request.after_stages, request.side});
  }
  return names;
}

Plan Chain::plan_uncut(const ImageFormat& input, std::span<const OutputRequest> requests,
                       std::uint64_t image_key) const {
  return requests.empty() ? Plan{{input}} : make_plan(input, stages_, requests, {fuse_, image_key});
}

Plan Chain::plan_segment(std::size_t segment, const ImageFormat& input,
                         std::span<const OutputRequest> requests, PlanOptions options) const {
  options.fuse = fuse_;
  options.first_stage = segments_[segment].first_stage;
  if (segment + 1 == segments_.size()) return make_plan(input, stages_, requests, options);

  // Some stages compute differently for an output that truncates, however much later it comes.
  const bool truncates = std::ranges::count(requests, Rounding::truncate, &OutputRequest::rounding) > 0;
  std::vector<OutputRequest> kept;
  for (const ImageName& name : segments_[segment].kept) {
    kept.push_back({.after_stages = name.after_stages,
                    .rounding = truncates ? Rounding::truncate : Rounding::nearest,
                    .side = name.side,
                    .is_kept = true});
  }
  return make_plan(input, stages_, kept, options);
}

}  // namespace pipeline
