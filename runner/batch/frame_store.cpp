#include "runner/batch/frame_store.h"

#include <new>

namespace pipeline {

DecodedFile decode_file(const std::string& path, const ReadOptions& options, HostPool& pool) {
  DecodedFile file;
  try {
    const std::unique_ptr<ImageReader> reader = open_image(path, options);
    auto frame = std::make_shared<FrameBuffer>();
    frame->picture = reader->read(pool, file.warnings);
    file.metadata = reader->metadata();
    file.frame = std::move(frame);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    file.error = error.what();
  }
  return file;
}

void FrameStore::expect(const WorkItem& item) {
  const auto add_read = [&](const std::string& path) {
    std::shared_ptr<Entry>& entry = entries_[path];
    if (!entry) entry = std::make_shared<Entry>();
    ++entry->reads_left;
  };
  if (item.neighbours.empty()) return;
  add_read(item.input.path);
  for (const NeighbourFile& neighbour : item.neighbours) add_read(neighbour.path);
}

std::shared_ptr<FrameStore::Entry> FrameStore::count_read(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(path);
  if (found == entries_.end()) return std::make_shared<Entry>();
  std::shared_ptr<Entry> entry = found->second;
  if (--entry->reads_left == 0) entries_.erase(found);
  return entry;
}

DecodedFile FrameStore::take(const std::string& path, const ReadOptions& options, HostPool& pool) {
  const std::shared_ptr<Entry> entry = count_read(path);
  const std::scoped_lock lock(entry->decoding);
  if (!entry->file) entry->file = decode_file(path, options, pool);
  return *entry->file;
}

void FrameStore::forgo(const std::string& path) { count_read(path); }

}  // namespace pipeline
