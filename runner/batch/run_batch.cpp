#include "runner/batch/run_batch.h"

#include <algorithm>

#include "runner/batch/file_sink.h"

namespace pipeline {

void run_batch(BatchContext context, const WorkList& work, const ScheduleOptions& options,
               Temporaries& temporaries, std::atomic<bool>& stop, BatchObserver& observer) {
  std::vector<ItemGroup> groups;
  for (const WorkItem& item : work.items()) {
    if (!item.is_in_clip() && !item.is_up_to_date()) groups.push_back({&item});
  }
  for (const std::vector<std::size_t>& clip : work.clips()) {
    ItemGroup items;
    for (const std::size_t index : clip) items.push_back(&work.items()[index]);
    if (!std::ranges::all_of(items, &WorkItem::is_up_to_date)) groups.push_back(std::move(items));
  }
  context.uses_device_codecs = true;
  const Chain chain = chain_for(context);
  const auto make_sink = [&](const ItemGroup& items) {
    return std::make_unique<FileSink>(context, work, items, temporaries, observer);
  };
  run_groups({chain, {&context.backend}, context.pool, options}, context, std::move(groups), make_sink, stop);
}

}  // namespace pipeline
