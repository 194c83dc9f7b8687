#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace pipeline {

struct WorkItem;

// Set when reading a file has failed, for the frames that have it as a neighbour.
using ReadFailure = std::shared_ptr<std::atomic<bool>>;

// A frame that a temporal stage reads beside an item's own.
struct NeighbourFile {
  int offset = 0;
  std::string path;
  std::uint64_t image_key = 0;
  std::uint64_t source_hash = 0;
  ReadFailure read_failure;
  std::string name;  // These two are its Input's.
  std::int64_t frame = 0;
};

// Gives each item the frames of its series within `reach` of its own number, from among `items` and
// `unasked`. Returns how many items have none.
std::size_t link_neighbours(std::vector<WorkItem>& items, std::vector<WorkItem>& unasked, int reach);

}  // namespace pipeline
