#pragma once

#include <span>
#include <string>
#include <vector>

#include "runner/chain/plan.h"

namespace pipeline {

// An image of the chain: as some stages leave it, or a side output of the last of those.
struct ImageName {
  std::size_t after_stages = 0;
  std::string side;

  bool operator==(const ImageName&) const = default;
};

// The stages of a run as a graph: segments, joined by the named images that one keeps for the others. A new
// segment starts at each stage that reads neighbouring frames, so each frame goes through each stage once.
class Chain {
 public:
  struct NamedImage {
    std::string name;
    ImageName image;
  };

  struct Segment {
    std::size_t first_stage = 0;
    int reach = 0;        // How many frames each way it reads.
    int later_reach = 0;  // Likewise, of all later segments together.
    // What it makes for later segments; the next one goes on from the last. Empty for the final segment.
    std::vector<ImageName> kept;
    // What `keep` named in earlier segments and this one reads.
    std::vector<NamedImage> named;
  };

  // `wanted` has every image that a sink may ask for, ordered by after_stages. Stages after the last are not
  // run.
  Chain(std::span<const NamedStage> stages, const std::vector<ImageName>& wanted, bool fuse = true);

  const std::vector<Segment>& segments() const { return segments_; }
  int reach() const { return segments_.front().reach + segments_.front().later_reach; }

  // Where an image is kept.
  struct Place {
    std::size_t segment = 0;
    std::size_t index = 0;
  };
  Place place_of(const ImageName& name) const;
  // The images from earlier segments that this one reads or stores, in the order of its plan's inputs.
  std::vector<NamedImage> earlier_images(std::size_t segment, std::span<const OutputRequest> requests) const;

  // These throw StageError. A frame without neighbours shares nothing, and takes all the segments in one
  // plan.
  Plan plan_uncut(const FrameDescription& input, std::span<const OutputRequest> requests,
                  std::uint64_t image_key) const;
  // The outputs are the segment's kept images, or `requests` for the final one. `options` gives the frame's
  // key, its neighbours and the earlier images.
  Plan plan_segment(std::size_t segment, const FrameDescription& input,
                    std::span<const OutputRequest> requests, PlanOptions options) const;

 private:
  void find_named_images();

  std::span<const NamedStage> stages_;
  bool fuse_;
  std::vector<Segment> segments_;
};

}  // namespace pipeline
