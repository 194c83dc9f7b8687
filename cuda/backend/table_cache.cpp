#include "cuda/backend/table_cache.h"

#include <algorithm>
#include <cstring>

#include "cuda/runtime/error.h"

namespace pipeline {

const void* TableCache::find_or_upload(std::span<const std::byte> table, cudaMemPool_t pool,
                                       cudaStream_t stream) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.host.size() == table.size() &&
           std::memcmp(entry.host.data(), table.data(), table.size()) == 0;
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    Entry entry{{table.begin(), table.end()}, allocate_on_device(table.size(), pool, stream)};
    check(cudaMemcpyAsync(entry.device.get(), table.data(), table.size(), cudaMemcpyHostToDevice, stream));
    entries_.push_front(std::move(entry));
  }
  return entries_.front().device.get();
}

void TableCache::trim() {
  constexpr std::size_t kMostBytes = std::size_t{8} << 20;
  constexpr std::size_t kMostEntries = 32;
  std::size_t bytes = 0;
  std::size_t count = 0;
  entries_.remove_if([&](const Entry& entry) {
    return (bytes += entry.host.size()) > kMostBytes || ++count > kMostEntries;
  });
}

}  // namespace pipeline
