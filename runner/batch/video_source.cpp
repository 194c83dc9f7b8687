#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "runner/base/text.h"
#include "runner/batch/input_frame.h"
#include "runner/batch/sources.h"
#include "runner/formats/device_forms.h"

namespace pipeline {
namespace {

// A decoder gives its frames one after the other, so this one has its samples from the start.
class DecodedFrame final : public InputFrame {
 public:
  DecodedFrame(const BatchContext& context, const WorkItem& item, const VideoReader& reader, VideoFrame frame,
               FrameNumber number)
      : context_(context),
        item_(item),
        description_(reader.description(frame)),
        contents_(reader.contents()),
        origin_{.video = &reader.source(),
                .number = number,
                .timing = frame.timing,
                .side_data = frame.side_data},
        picture_(std::move(frame.picture)),
        lost_(std::move(frame.lost)),
        key_(item.frame_key(number)) {}

  std::uint64_t image_key() const override { return key_; }
  FrameDescription describe() override {
    return context_.for_stages(description_, item_.input.name, origin_.number);
  }

  Picture read(std::span<const Encoding> accepted, Warnings& warnings) override {
    report_losses(lost_, {.replaced_file = item_.replaces_input() ? item_.input.path : ""}, warnings);
    decode_unless_accepted(picture_, context_.uses_device_codecs ? accepted : accepted.first(0),
                           context_.pool);
    return std::move(picture_);
  }

  FrameOrigin origin() const override { return origin_; }
  Contents contents() const override { return contents_; }

 private:
  const BatchContext& context_;
  const WorkItem& item_;
  FrameDescription description_;
  Contents contents_;
  FrameOrigin origin_;
  Picture picture_;
  Lost lost_;
  std::uint64_t key_;
};

// Decodes ahead of the frame that it gives by as far as the stages reach.
class VideoFileSource final : public SequenceSource {
 public:
  VideoFileSource(const BatchContext& context, const WorkItem& item, const FrameSelection& wanted,
                  int threads)
      : context_(context),
        item_(item),
        wanted_(wanted),
        threads_(threads),
        reach_(frames_needed(context.config.stages)) {}

  std::optional<FrameWindow> next() override {
    if (!reader_) open();
    const std::optional<FrameNumber> next = wanted_.after(given_);
    if (!next) return std::nullopt;
    const FrameNumber number = *next;
    // One frame a call, so that a stop does not wait for a long way to the next wanted frame.
    const bool has_decoded = decoded_ < number + reach_ && decode_one();
    while (!window_.empty() && window_.front().number < number - reach_) window_.pop_front();
    if (has_decoded && decoded_ < number + reach_) return FrameWindow();

    if (number > decoded_) {
      const FrameNumber needed = wanted_.listed().empty() ? wanted_.first() : wanted_.listed().back();
      if (wanted_.is_all() || needed <= decoded_) return std::nullopt;
      throw IoError(fmt::format("frame {} is missing: the video has {}", needed, counted(decoded_, "frame")));
    }
    given_ = number;
    return window_around(*std::ranges::find(window_, number, &Entry::number));
  }

 private:
  struct Entry {
    FrameNumber number;
    ImageFormat format;
    std::shared_ptr<CachedFrame> frame;
  };

  void open() {
    if (!item_.problem.empty()) throw IoError(item_.problem);
    if (context_.config.counts_as_stored)
      throw IoError("`input.units: stored` is for pictures, and this is a video");
    const FrameNumber first = wanted_.is_all() ? 1 : wanted_.first();
    if (first < 1) throw IoError("a video's frames count from 1");
    VideoReadOptions options = video_read_options(context_, item_, threads_);
    options.frames_to_pass = first - 1 - reach_;
    reader_ = open_video(item_.input.path, options);
    decoded_ = reader_->frames_passed();
  }

  bool decode_one() {
    std::optional<VideoFrame> frame = reader_->next(context_.pool);
    if (!frame) return false;
    const ImageFormat format = frame->picture.format;
    ++decoded_;
    auto decoded = std::make_unique<DecodedFrame>(context_, item_, *reader_, std::move(*frame), decoded_);
    window_.push_back({decoded_, format, std::make_shared<CachedFrame>(std::move(decoded))});
    return true;
  }

  // A video may change its size. Frames across such a change are not neighbours, and that needs no warning.
  FrameWindow window_around(const Entry& own) const {
    FrameWindow window{own.frame};
    for (const Entry& other : window_) {
      if (other.number != own.number && other.format == own.format)
        window.neighbours.push_back({static_cast<int>(other.number - own.number), other.frame});
    }
    return window;
  }

  const BatchContext& context_;
  const WorkItem& item_;
  const FrameSelection& wanted_;
  int threads_;
  int reach_;
  std::unique_ptr<VideoReader> reader_;
  std::deque<Entry> window_;
  FrameNumber decoded_ = 0;
  FrameNumber given_ = 0;  // The last one.
};

}  // namespace

VideoReadOptions video_read_options(const BatchContext& context, const WorkItem& item, int threads) {
  const Config& config = context.config;
  // A rotation stays a tag where every output can hold one and no stage cares which way is up.
  const auto keeps_rotation = [](const Target& target) { return holds_rotation(target.extension()); };
  // NVDEC outruns the CPU's decoder unless that has many cores, and the CPU's also finds damage.
  constexpr int kFewThreads = 8;
  const bool wants_nvdec = config.decoder == VideoDecoder::nvdec ||
                           (config.decoder == VideoDecoder::automatic && threads <= kFewThreads);
  return {.max_pixels = config.max_pixels,
          .threads = threads,
          .upright = config.outputs.back().options.geometry_changed ||
                     !std::ranges::all_of(item.targets, keeps_rotation),
          .nvdec = context.uses_device_codecs && wants_nvdec ? context.backend.decoder_card() : nullptr,
          .keeps_first_size = std::ranges::any_of(item.targets, &Target::is_video)};
}

std::unique_ptr<SequenceSource> make_video_source(const BatchContext& context, const WorkItem& item,
                                                  const FrameSelection& wanted, int threads) {
  return std::make_unique<VideoFileSource>(context, item, wanted, threads);
}

}  // namespace pipeline
