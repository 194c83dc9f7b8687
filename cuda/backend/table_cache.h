#pragma once

#include <cstddef>
#include <list>
#include <span>
#include <vector>

#include "cuda/runtime/owners.h"

namespace pipeline {

// Frame after frame brings the same weights and look-up tables, and comparing them costs less than a copy.
// It serves one stream.
class TableCache {
 public:
  const void* find_or_upload(std::span<const std::byte> table, cudaMemPool_t pool, cudaStream_t stream);

  // Forgets the least recently used. Call it when the work that reads the tables has been queued.
  void trim();

 private:
  struct Entry {
    std::vector<std::byte> host;
    DeviceBuffer device;
  };

  std::list<Entry> entries_;
};

}  // namespace pipeline
