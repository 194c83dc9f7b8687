#include "runner/batch/neighbours.h"

#include <map>
#include <string_view>

#include "runner/batch/work_list.h"

namespace pipeline {

std::size_t link_neighbours(std::vector<WorkItem>& items, std::vector<WorkItem>& unasked, int reach) {
  std::map<std::pair<std::string_view, FrameNumber>, const WorkItem*> frames;
  const auto list = [&](std::vector<WorkItem>& some) {
    for (WorkItem& item : some) {
      item.read_failure = std::make_shared<std::atomic<bool>>();
      if (item.input.frame && !item.is_video)
        frames.try_emplace({item.input.series, *item.input.frame}, &item);
    }
  };
  list(items);
  list(unasked);

  std::size_t alone = 0;
  for (WorkItem& item : items) {
    if (item.is_video) continue;
    for (int offset = -reach; offset <= reach && item.input.frame; ++offset) {
      const auto found = frames.find({item.input.series, *item.input.frame + offset});
      if (offset == 0 || found == frames.end()) continue;
      const WorkItem& other = *found->second;
      item.neighbours.push_back({offset, other.input.path, other.image_key(), other.own_hash(),
                                 other.read_failure, other.input.name, *item.input.frame + offset});
    }
    alone += item.neighbours.empty() ? 1 : 0;
  }
  return alone;
}

}  // namespace pipeline
