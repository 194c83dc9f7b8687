#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace pipeline {

class WorkList;

struct Shard {
  static constexpr int kMostShards = 1'000'000;

  int index = 0;
  int count = 1;
};

// "2/8". Throws SyntaxError.
Shard parse_shard(std::string_view text);

// The shard of each item. Shards are runs of about equally many inputs in the natural order of their paths,
// and a clip stays whole. Only names count, so the split is the same however much of the work is done.
std::vector<int> assign_shards(const WorkList& work, int count);

// Equal for two processes that would make the same outputs from inputs of the same names, and so split alike.
std::string digest_of(const WorkList& work);

}  // namespace pipeline
