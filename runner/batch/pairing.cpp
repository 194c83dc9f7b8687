// The part of WorkList that pairs inputs with the files of the config's `images`.

#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/batch/work_list.h"
#include "runner/chain/plan.h"

namespace pipeline {

void WorkList::find_partners(const Config& config) {
  if (config.images.empty()) return;
  const auto pair_with = [&](WorkItem& item, const ImageFile& image, FrameNumber frame) {
    const std::string path = image.path_for(item.input.name, frame);
    const auto stamp = stamp_of(path);
    if (stamp) partners_.try_emplace(stamp->identity, path);
    item.partners_hash = hash_numbers({item.partners_hash, stamp ? stamp->strict_version : 0});
    return stamp.has_value();
  };
  const FrameNumber reach = frames_needed(config.stages);
  for (const ImageFile& image : config.images) {
    if (!image.names) {
      if (const auto stamp = stamp_of(image.path)) partners_.try_emplace(stamp->identity, image.path);
      continue;
    }
    for (std::vector<WorkItem>* some : {&items_, &unasked_}) {
      for (WorkItem& item : *some) {
        if (!item.is_video || !image.names->uses_frame()) {
          pair_with(item, image, item.input.frame.value_or(0));
          continue;
        }
        // A video's length is not known yet. Past its first missing partner it would fail.
        for (FrameNumber frame = 1; config.frames.is_all() && pair_with(item, image, frame);) ++frame;
        for (auto frame = config.frames.after(0); frame && !config.frames.is_all();
             frame = config.frames.after(*frame)) {
          bool exists = false;
          for (FrameNumber near = *frame - reach; near <= *frame + reach; ++near)
            exists |= pair_with(item, image, near) && near == *frame;
          if (!exists && !config.frames.last()) break;
        }
      }
    }
  }

  // A dark frame or a mask may lie in the folder of its pictures.
  const auto is_partner = [&](const WorkItem& item) {
    return !item.input.is_named && partners_.contains(item.stamp.identity);
  };
  if (const std::size_t count = std::erase_if(items_, is_partner); count > 0) {
    discovery_.passed_over += count;
    discovery_.notes.push_back(counted(count, "file") + " passed over, since `images` names them");
  }
}

}  // namespace pipeline
