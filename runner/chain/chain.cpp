#include "runner/chain/chain.h"

#include <algorithm>
#include <map>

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
  find_named_images();
}

void Chain::find_named_images() {
  std::map<std::string, std::pair<std::size_t, ImageName>> latest;  // With the segment that keeps it.
  std::size_t segment = 0;
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    if (segment + 1 < segments_.size() && index == segments_[segment + 1].first_stage) ++segment;
    for (const std::string& name : stages_[index].images_read()) {
      const auto found = latest.find(name);
      if (found == latest.end() || found->second.first == segment) continue;
      const auto& [maker, image] = found->second;
      std::vector<NamedImage>& named = segments_[segment].named;
      if (std::ranges::count(named, name, &NamedImage::name) == 0) named.push_back({name, image});
      std::vector<ImageName>& kept = segments_[maker].kept;
      if (std::ranges::count(kept, image) == 0)
        kept.insert(std::ranges::upper_bound(kept, image.after_stages, {}, &ImageName::after_stages), image);
    }
    if (const std::string name = stages_[index].stage->image_kept(); !name.empty())
      latest[name] = {segment, {index + 1}};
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

std::vector<Chain::NamedImage> Chain::earlier_images(std::size_t segment,
                                                     std::span<const OutputRequest> requests) const {
  std::vector<NamedImage> images = segments_[segment].named;
  if (segment + 1 < segments_.size()) return images;
  for (const OutputRequest& request : requests) {
    if (is_earlier(request, segments_.back().first_stage))
      images.push_back({"", {request.after_stages, request.side}});
  }
  return images;
}

Plan Chain::plan_uncut(const FrameDescription& input, std::span<const OutputRequest> requests,
                       std::uint64_t image_key) const {
  return requests.empty() ? Plan{{input.format}} : make_plan(input, stages_, requests, {fuse_, image_key});
}

Plan Chain::plan_segment(std::size_t segment, const FrameDescription& input,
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
    for (const OutputRequest& request : requests) {
      if (ImageName{request.after_stages, request.side} == name) kept.back().levels = request.levels;
    }
  }
  return make_plan(input, stages_, kept, options);
}

}  // namespace pipeline
