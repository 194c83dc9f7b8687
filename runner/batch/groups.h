#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runner/batch/context.h"
#include "runner/batch/work_list.h"

// From a work list to the engine.
namespace pipeline {

// The items of one sequence: a file, or the pictures that make a video.
using ItemGroup = std::vector<const WorkItem*>;

// The chain that makes the config's outputs.
Chain chain_for(const BatchContext& context);

using SinkFactory = std::function<std::unique_ptr<SequenceSink>(const ItemGroup& items)>;

// Takes each group from its files through `engine` into a sink. Long ones start last. See run_sequences() for
// `stop`.
void run_groups(const Engine& engine, const BatchContext& context, std::vector<ItemGroup> groups,
                const SinkFactory& make_sink, std::atomic<bool>& stop);

}  // namespace pipeline
