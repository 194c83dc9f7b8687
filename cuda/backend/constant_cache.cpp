#include "cuda/backend/constant_cache.h"

#include "cuda/runtime/error.h"

namespace pipeline {

const void* ConstantCache::find_or_upload(const Bytes& bytes, cudaMemPool_t pool) {
  if (bytes->empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (const auto found = copies_.find(bytes); found != copies_.end()) return found->second.get();
  // What only this cache holds belongs to a chain that is gone.
  std::erase_if(copies_, [](const auto& entry) { return entry.first.use_count() == 1; });
  if (!stream_) stream_ = make_stream();
  DeviceBuffer copy = allocate_on_device(bytes->size(), pool, stream_.get());
  check(cudaMemcpyAsync(copy.get(), bytes->data(), bytes->size(), cudaMemcpyHostToDevice, stream_.get()));
  check(cudaStreamSynchronize(stream_.get()));
  return copies_.emplace(bytes, std::move(copy)).first->second.get();
}

}  // namespace pipeline
