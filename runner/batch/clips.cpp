// The part of WorkList that knows of videos.

#include <fmt/format.h>

#include <iterator>
#include <map>

#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/batch/work_list.h"

namespace pipeline {

void WorkList::pass_over_unfit_videos() {
  // A video needs outputs that are videos, or that are named by frame.
  const auto is_unfit = [&](const WorkItem& item) {
    return item.is_video && std::ranges::any_of(destinations_, [&](const Destination& destination) {
             return !destination.uses_frame() && !destination.is_table() &&
                    !is_video_extension(extension_of(destination.name_for(item.input)));
           });
  };
  for (const WorkItem& item : items_) {
    if (!is_unfit(item) || (!item.input.is_named && !std::ranges::all_of(items_, is_unfit))) continue;
    throw UsageError(fmt::format(
        "{} is a video, and an output is one image; name a video, or frames as in out/{{frame:04}}.png",
        quoted_path(item.input.path)));
  }
  std::ranges::copy_if(items_, std::back_inserter(unasked_), is_unfit);
  if (const std::size_t count = std::erase_if(items_, is_unfit); count > 0) {
    discovery_.passed_over += count;
    discovery_.notes.push_back(
        fmt::format("{} passed over, since an output is one image", counted(count, "video")));
  }
}

void WorkList::form_clips(const Config& config) {
  std::map<std::vector<std::string>, std::size_t> by_videos;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const WorkItem& item = items_[i];
    if (!item.is_in_clip()) continue;
    std::vector<std::string> videos;
    for (std::size_t output = 0; output < item.targets.size(); ++output) {
      if (item.targets[output].is_video) {
        videos.push_back(item.targets[output].real_path);
      } else if (item.is_video && items_.size() > 1 && !destinations_[output].uses_name() &&
                 !item.targets[output].is_table) {
        throw UsageError(config.outputs[output].path.origin,
                         "the frames of a video would share names with other outputs; add {stem}, as in "
                         "{stem}/{frame:04}.png");
      }
    }
    const std::size_t clip =
        item.is_video ? clips_.size() : by_videos.try_emplace(videos, clips_.size()).first->second;
    if (clip == clips_.size()) clips_.emplace_back();
    clips_[clip].push_back(i);
  }

  const std::uint64_t range = clips_.empty() ? 0 : config.frames.hash();
  for (const std::vector<std::size_t>& clip : clips_) {
    std::uint64_t hash = range;
    // `fps: 25` has the recipe of no `fps`, and the two differ for pictures that may tell their own rate.
    const std::string format = to_lower(extension_of(items_[clip.front()].input.path));
    for (const Output& output : config.outputs) {
      if (!output.video.is_fps_given && (format == "exr" || format == "dpx" || format == "cin"))
        hash = hash_numbers({hash, output.after_stages});
    }
    for (const std::size_t i : clip) hash = hash_numbers({hash, items_[i].source_hash()});
    for (const std::size_t i : clip) items_[i].clip_hash = hash;
  }
}

}  // namespace pipeline
