#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runner/batch/work_list.h"
#include "runner/formats/image_io.h"
#include "runner/frame/frame_buffer.h"

namespace pipeline {

struct DecodedFile {
  std::shared_ptr<FrameBuffer> frame;  // Null when `error` says why.
  std::shared_ptr<const Metadata> metadata;
  Warnings warnings;
  std::string error;
};

// Throws only std::bad_alloc.
DecodedFile decode_file(const std::string& path, const ReadOptions& options, HostPool& pool);

// Decodes each frame of a sequence once, and keeps it until the last item that reads it has. Thread-safe.
class FrameStore {
 public:
  // Counts the reads that an item will make. Call it for all items before the first take().
  void expect(const WorkItem& item);

  // A read that was not expected decodes the file again.
  DecodedFile take(const std::string& path, const ReadOptions& options, HostPool& pool);
  // In place of take().
  void forgo(const std::string& path);

 private:
  struct Entry {
    int reads_left = 0;
    std::mutex decoding;
    std::optional<DecodedFile> file;
  };

  std::shared_ptr<Entry> count_read(const std::string& path);

  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace pipeline
