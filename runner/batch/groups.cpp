#include "runner/batch/groups.h"

#include <algorithm>

#include "runner/batch/sources.h"

namespace pipeline {

Chain chain_for(const BatchContext& context) {
  std::vector<ImageName> wanted;
  for (const Output& output : context.config.outputs) wanted.push_back({output.after_stages, output.side});
  return {context.config.stages, wanted, context.fuse};
}

void run_groups(const Engine& engine, const BatchContext& context, std::vector<ItemGroup> groups,
                const SinkFactory& make_sink, std::atomic<bool>& stop) {
  const auto is_long = [](const ItemGroup& items) { return items.size() > 1 || items.front()->is_video; };
  // Sequences open in order, so one that waits for its turn would hold up the short ones behind it.
  std::ranges::stable_partition(groups, std::not_fn(is_long));
  FrameCache cache;
  for (const ItemGroup& items : groups) {
    for (const WorkItem* item : items) expect_frames(*item, cache);
  }
  const auto make = [&](std::size_t index) {
    const ItemGroup& items = groups[index];
    return Sequence{items.front()->is_video ? make_video_source(context, *items.front(),
                                                                context.config.frames, engine.options.threads)
                                            : make_file_source(context, items, cache),
                    make_sink(items), !items.front()->uses_pipe()};
  };
  run_sequences(engine, {groups.size(), make, [&](std::size_t index) { return is_long(groups[index]); }},
                stop);
}

}  // namespace pipeline
