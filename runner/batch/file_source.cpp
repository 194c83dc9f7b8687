#include <algorithm>
#include <mutex>

#include "runner/base/text.h"
#include "runner/batch/array_input.h"
#include "runner/batch/input_frame.h"
#include "runner/batch/sources.h"
#include "runner/formats/device_forms.h"

namespace pipeline {
namespace {

class PictureFrame final : public InputFrame {
 public:
  PictureFrame(std::string path, std::uint64_t key, ReadOptions options, HostPool& pool)
      : path_(std::move(path)), key_(key), options_(std::move(options)), pool_(pool) {}

  std::string name() const override { return in_quotes(display_path(path_)); }
  std::uint64_t image_key() const override { return key_; }

  FrameDescription describe() override {
    reader_ = open_image(path_, options_);
    contents_ = reader_->contents();
    keep_metadata(*reader_);
    return reader_->description();
  }

  Picture read(std::span<const Encoding> accepted, Warnings& warnings) override {
    // The file is closed on return. After a failure it is opened again.
    const std::unique_ptr<ImageReader> reader = reader_ ? std::move(reader_) : open_image(path_, options_);
    Picture picture = reader->read(pool_, warnings);
    keep_metadata(*reader);
    decode_unless_accepted(picture, accepted, pool_);
    return picture;
  }

  FrameOrigin origin() const override {
    const std::scoped_lock lock(mutex_);
    return {.metadata = metadata_};
  }

  Contents contents() const override { return contents_; }

 private:
  void keep_metadata(const ImageReader& reader) {
    const std::scoped_lock lock(mutex_);
    metadata_ = reader.metadata();
  }

  std::string path_;
  std::uint64_t key_;
  ReadOptions options_;
  HostPool& pool_;
  std::unique_ptr<ImageReader> reader_;
  Contents contents_;
  mutable std::mutex mutex_;  // A neighbour's run may read the file while this frame's sink looks at it.
  std::shared_ptr<const Metadata> metadata_;
};

class VolumeFrame final : public InputFrame {
 public:
  VolumeFrame(std::shared_ptr<ArrayInput> array, FrameNumber index, std::uint64_t key, bool is_filtered)
      : array_(std::move(array)), index_(index), key_(key), is_filtered_(is_filtered) {}

  std::uint64_t image_key() const override { return key_; }
  FrameDescription describe() override { return array_->description(); }

  Picture read(std::span<const Encoding> /*accepted*/, Warnings& /*warnings*/) override {
    if (is_filtered_) return array_->load_volume(index_);
    array_->numbers();  // The sink converts them directly, since floats would round some.
    return {};
  }

  FrameOrigin origin() const override { return {.array = array_, .number = index_}; }
  Contents contents() const override { return array_->contents(); }

 private:
  std::shared_ptr<ArrayInput> array_;
  FrameNumber index_;
  std::uint64_t key_;
  bool is_filtered_;
};

class FileSource final : public SequenceSource {
 public:
  FileSource(const BatchContext& context, std::span<const WorkItem* const> items, FrameCache& cache)
      : context_(context), config_(context.config), items_(items), cache_(cache) {}

  std::optional<FrameWindow> next() override {
    if (items_.empty()) return std::nullopt;
    const WorkItem& item = *items_.front();
    FrameWindow window;
    if (array_) {
      array_
          ->numbers();  // Waiting here for the first volume's read holds up one thread, and not one a volume.
    } else {
      window = picture_window(item);  // Even if this file fails, so that the cache lets go of its neighbours.
      if (!item.problem.empty()) throw IoError(item.problem);
      open_as_array(item);
    }
    if (array_) window = next_volume(item);
    if (!array_) items_ = items_.subspan(1);
    window.is_last = items_.empty();
    return window;
  }

 private:
  FrameWindow picture_window(const WorkItem& item) {
    ReadOptions options{.max_pixels = config_.max_pixels,
                        .finite_only = !config_.stages.empty(),
                        .display_window_only = config_.outputs.back().options.geometry_changed};
    // Shared frames come as pixels: a device decodes in batches, and only what one job has to itself.
    if (context_.uses_device_codecs && !config_.stages.empty() && item.neighbours.empty())
      options.accepted = context_.backend.input_encodings();
    const auto frame = [&](const std::string& path, std::uint64_t key) {
      const auto make = [&] { return std::make_unique<PictureFrame>(path, key, options, context_.pool); };
      return item.neighbours.empty() ? std::make_shared<CachedFrame>(make()) : cache_.take(path, make);
    };
    FrameWindow window{frame(item.input.path, item.image_key())};
    for (const NeighbourFile& file : item.neighbours)
      window.neighbours.push_back({file.offset, frame(file.path, file.image_key)});
    return window;
  }

  bool is_filtered() const { return config_.outputs.back().after_stages > 0; }

  void open_as_array(const WorkItem& item) {
    ArrayReadOptions options = config_.array_options();
    options.prefers_picture = std::ranges::any_of(
        item.targets, [](const Target& target) { return !can_write_array(extension_of(target.path)); });
    std::unique_ptr<ArrayReader> reader = open_array(item.input.path, options);
    if (!reader) return;
    if (frames_needed(config_.stages) > 0)
      throw IoError(
          "a stage that reads neighbouring frames takes pictures and videos, not volumes or matrices");
    volume_ = 0;
    volumes_ = is_filtered() ? reader->format.volumes() : 1;
    // An output before the first stage takes the numbers as they are, and then releases them.
    const std::size_t uses =
        (is_filtered() ? volumes_ : 0) + (config_.outputs.front().after_stages == 0 ? 1 : 0);
    array_ = std::make_shared<ArrayInput>(std::move(reader), context_.pool, uses);
  }

  FrameWindow next_volume(const WorkItem& item) {
    const auto index = static_cast<FrameNumber>(volume_);
    const std::uint64_t key = index == 0 ? item.image_key() : item.frame_key(index);
    auto frame = std::make_unique<VolumeFrame>(array_, index, key, is_filtered());
    if (++volume_ == volumes_) array_.reset();
    return {std::make_shared<CachedFrame>(std::move(frame))};
  }

  const BatchContext& context_;
  const Config& config_;
  std::span<const WorkItem* const> items_;  // Those that are left.
  FrameCache& cache_;
  std::shared_ptr<ArrayInput> array_;  // While it has volumes left.
  std::size_t volume_ = 0;
  std::size_t volumes_ = 0;
};

}  // namespace

std::unique_ptr<SequenceSource> make_file_source(const BatchContext& context,
                                                 std::span<const WorkItem* const> items, FrameCache& cache) {
  return std::make_unique<FileSource>(context, items, cache);
}

void expect_frames(const WorkItem& item, FrameCache& cache) {
  if (item.neighbours.empty()) return;
  cache.expect(item.input.path);
  for (const NeighbourFile& neighbour : item.neighbours) cache.expect(neighbour.path);
}

}  // namespace pipeline
