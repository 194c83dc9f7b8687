#include <algorithm>
#include <deque>
#include <mutex>

#include "runner/base/text.h"
#include "runner/batch/array_source.h"
#include "runner/batch/input_frame.h"
#include "runner/batch/sources.h"
#include "runner/batch/stored_units.h"
#include "runner/formats/device_forms.h"
#include "runner/formats/metadata.h"
#include "stages/core/managed_stage.h"
#include "stages/core/overscan_stage.h"

namespace pipeline {
namespace {

class PictureFrame final : public InputFrame {
 public:
  PictureFrame(const BatchContext& context, const NeighbourFile& file, ReadOptions options)
      : context_(context),
        path_(file.path),
        input_name_(file.name),
        number_(file.frame),
        key_(file.image_key),
        read_failure_(file.read_failure),
        options_(std::move(options)) {}

  std::string name() const override { return quoted_path(path_); }
  std::uint64_t image_key() const override { return key_; }

  FrameDescription describe() override {
    return noting_failure([&] {
      reader_ = open_image(path_, options_);
      contents_ = reader_->contents();
      keep_metadata(*reader_);
      FrameDescription frame = reader_->description();
      if (is_counted(frame.format)) frame.format.type = PixelType::float32;
      return context_.for_stages(std::move(frame), input_name_, number_, context_.config.counts_as_stored);
    });
  }

  Picture read(std::span<const Encoding> accepted, Warnings& warnings) override {
    return noting_failure([&] {
      // The file is closed on return. After a failure it is opened again.
      const std::unique_ptr<ImageReader> reader = reader_ ? std::move(reader_) : open_image(path_, options_);
      Picture picture = reader->read(context_.pool, warnings);
      keep_metadata(*reader);
      if (is_counted(picture.format)) accepted = {};
      std::ranges::move(decode_unless_accepted(picture, accepted, context_.pool),
                        std::back_inserter(warnings));
      if (!is_counted(picture.format)) return picture;
      return as_counts(picture, levels_of(picture.format.type, reader->metadata()->bits_per_sample).white,
                       context_.pool);
    });
  }

  FrameOrigin origin() const override {
    const std::scoped_lock lock(mutex_);
    return {.metadata = metadata_, .outputs = outputs_};
  }

  void serve(OutputRange outputs) {
    const std::scoped_lock lock(mutex_);
    outputs_ = outputs;
  }

  Contents contents() const override { return contents_; }

 private:
  bool is_counted(const ImageFormat& format) const {
    return context_.config.counts_as_stored && is_integer(format.type);
  }

  template <typename Read>
  std::invoke_result_t<Read> noting_failure(const Read& read) {
    try {
      return read();
    } catch (const std::runtime_error&) {
      if (read_failure_) *read_failure_ = true;
      throw;
    }
  }

  void keep_metadata(const ImageReader& reader) {
    const std::scoped_lock lock(mutex_);
    metadata_ = reader.metadata();
  }

  const BatchContext& context_;
  std::string path_;
  std::string input_name_;
  FrameNumber number_;
  std::uint64_t key_;
  ReadFailure read_failure_;
  ReadOptions options_;
  std::unique_ptr<ImageReader> reader_;
  Contents contents_;
  mutable std::mutex mutex_;  // A neighbour's run may read the file while this frame's sink looks at it.
  std::shared_ptr<const Metadata> metadata_;
  OutputRange outputs_;
};

bool keeps_overscan(const NamedStage& named) {
  const auto* scaler = dynamic_cast<const OverscanStage*>(named.stage.get());
  return !named.stage->changes_geometry() || (scaler != nullptr && scaler->keeps_overscan());
}

// Other stages would take inks or Lab for RGB.
bool start_with_color_model(std::span<const NamedStage> stages) {
  const auto first = std::ranges::find_if(
      stages, [](const NamedStage& named) { return named.name != "resize" && named.name != "crop"; });
  const auto* managed =
      first == stages.end() ? nullptr : dynamic_cast<const ManagedColorStage*>(first->stage.get());
  return managed != nullptr && managed->reads_color_models() && !first->scope.limits();
}

class FileSource final : public SequenceSource {
 public:
  FileSource(const BatchContext& context, std::span<const WorkItem* const> items, FrameCache& cache)
      : context_(context), config_(context.config), items_(items), cache_(cache) {}

  std::optional<FrameWindow> next() override {
    if (items_.empty()) return std::nullopt;
    const WorkItem& item = *items_.front();
    if (!array_ && windows_.empty()) open(item);
    FrameWindow window = array_ ? array_->next().value() : next_picture();
    if (window.is_last) array_.reset();
    if (!array_ && windows_.empty()) items_ = items_.subspan(1);
    window.is_last = items_.empty();
    return window;
  }

 private:
  void open(const WorkItem& item) {
    // Even if this file fails, so that the cache lets go of its neighbours.
    FrameWindow window = picture_window(item, config_.outputs.size() - 1);
    if (!item.problem.empty()) throw IoError(item.problem);
    open_as_array(item);
    if (array_) return;
    serve(window, {.first = add_earlier_windows(item)});
    windows_.push_back(std::move(window));
  }

  FrameWindow next_picture() {
    FrameWindow window = std::move(windows_.front());
    windows_.pop_front();
    return window;
  }

  static void serve(const FrameWindow& window, OutputRange outputs) {
    dynamic_cast<PictureFrame&>(window.frame->source()).serve(outputs);
  }

  ReadOptions options_for(const WorkItem& item, std::size_t output) const {
    const auto stages = std::span(config_.stages).first(config_.outputs[output].after_stages);
    const bool moves = config_.outputs[output].options.geometry_changed;
    const FileFormat* format = output < item.targets.size()
                                   ? picture_output_format(extension_of(item.targets[output].path))
                                   : nullptr;
    return {.max_pixels = config_.max_pixels,
            .finite_only = !stages.empty(),
            .display_window_only = moves,
            .keeps_overscan = moves && format != nullptr && format->pictures.holds_windows &&
                              std::ranges::all_of(stages, keeps_overscan),
            .keeps_color_model = start_with_color_model(stages),
            .raw = config_.raw};
  }

  // An output depends only on the stages before it. Where a later stage changes how the picture is read, the
  // earlier outputs get a reading of their own. Returns the first output that is left.
  std::size_t add_earlier_windows(const WorkItem& item) {
    std::unique_ptr<ImageReader> header;
    const auto reader = [&]() -> const ImageReader& {
      if (!header) header = open_image(item.input.path, {.max_pixels = config_.max_pixels});
      return *header;
    };
    std::size_t first = 0;
    for (std::size_t end = 1; end < config_.outputs.size(); ++end) {
      const ReadOptions before = options_for(item, end - 1);
      const ReadOptions after = options_for(item, end);
      const bool differs = (before.finite_only != after.finite_only && !is_integer(reader().format().type)) ||
                           ((before.display_window_only != after.display_window_only ||
                             before.keeps_overscan != after.keeps_overscan) &&
                            display_window_in_picture(*reader().metadata())) ||
                           (before.keeps_color_model != after.keeps_color_model &&
                            reader().contents().extras.contains(Extra::color_model));
      if (differs)
        serve(windows_.emplace_back(picture_window(item, end - 1)), {std::exchange(first, end), end});
    }
    return first;
  }

  // As `output` needs it. Only the frames of the last output are shared with other windows.
  FrameWindow picture_window(const WorkItem& item, std::size_t output) {
    ReadOptions options = options_for(item, output);
    const bool is_last = output + 1 == config_.outputs.size();
    // Shared frames come as pixels: a device decodes in batches, and only what one job has to itself.
    if (context_.uses_device_codecs && options.finite_only && item.neighbours.empty() &&
        !config_.counts_as_stored)
      options.accepted = context_.backend.input_encodings();
    const auto frame = [&](const NeighbourFile& file) {
      const auto make = [&] { return std::make_unique<PictureFrame>(context_, file, options); };
      return item.neighbours.empty() || !is_last ? std::make_shared<CachedFrame>(make())
                                                 : cache_.take(file.path, make);
    };
    FrameWindow window{frame({.path = item.input.path,
                              .image_key = item.image_key(),
                              .read_failure = item.read_failure,
                              .name = item.input.name,
                              .frame = item.input.frame.value_or(0)})};
    if (frames_needed(std::span(config_.stages).first(config_.outputs[output].after_stages)) == 0)
      return window;
    for (const NeighbourFile& file : item.neighbours) window.neighbours.push_back({file.offset, frame(file)});
    return window;
  }

  void open_as_array(const WorkItem& item) {
    ArrayReadOptions options = config_.array_options();
    options.prefers_picture = std::ranges::any_of(
        item.targets, [](const Target& target) { return !can_write_array(extension_of(target.path)); });
    if (auto reader = open_array(item.input.path, options))
      array_ = make_array_source(context_, item, std::move(reader));
  }

  const BatchContext& context_;
  const Config& config_;
  std::span<const WorkItem* const> items_;  // Those that are left.
  FrameCache& cache_;
  std::deque<FrameWindow> windows_;        // Those left of the first item.
  std::unique_ptr<SequenceSource> array_;  // While it has frames left.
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
