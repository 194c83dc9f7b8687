#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runner/config/config.h"
#include "runner/files/work_list.h"
#include "runner/io/image_io.h"
#include "runner/schedule/scheduler.h"

namespace pipeline {

// What the files of a batch have in common.
struct BatchContext {
  const Config& config;
  HostPool& pool;
  Backend& backend;
  bool fuse = true;
};

// Takes an image file as far as its filtered pictures. Every call from a batch into the codecs is here.
class ImageTask : public Task {
 public:
  ImageTask(const BatchContext& context, const WorkItem& item) : context_(context), item_(item) {}

  std::size_t open(Job& job) override;
  void read(Job& job) override;
  void write(Job& /*job*/) override {}
  void finish(Job& /*job*/) override {}

  // Writes the job's picture for one of the config's outputs.
  void encode(const Job& job, std::size_t output, const std::string& path);

  const BatchContext& context() const { return context_; }
  const WorkItem& item() const { return item_; }
  const Metadata* metadata() const { return metadata_.get(); }
  Warnings& warnings() { return warnings_; }

 protected:
  // Whether the backend may use its own codecs. One that looks at the pixels, as `check` does, may not.
  virtual bool uses_device_codecs() const { return false; }

 private:
  WriteOptions write_options(std::size_t output) const;
  std::vector<Encoding> accepted_encodings() const;

  BatchContext context_;
  const WorkItem& item_;
  std::unique_ptr<ImageReader> reader_;
  std::shared_ptr<const Metadata> metadata_;
  Warnings warnings_;
};

}  // namespace pipeline
