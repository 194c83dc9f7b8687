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
  DecodedFrame(const BatchContext& context, const VideoReader& reader, VideoFrame frame, FrameNumber number,
               std::uint64_t key)
      : context_(context),
        description_(reader.description(frame.picture.format)),
        contents_(reader.contents()),
        origin_{.video = &reader.source(), .number = number, .timing = frame.timing},
        picture_(std::move(frame.picture)),
        key_(key) {}

  std::uint64_t image_key() const override { return key_; }
  FrameDescription describe() override { return description_; }

  Picture read(std::span<const Encoding> accepted, Warnings& /*warnings*/) override {
    decode_unless_accepted(picture_, context_.uses_device_codecs ? accepted : accepted.first(0),
                           context_.pool);
    return std::move(picture_);
  }

  FrameOrigin origin() const override { return origin_; }
  Contents contents() const override { return contents_; }

 private:
  const BatchContext& context_;
  FrameDescription description_;
  Contents contents_;
  FrameOrigin origin_;
  Picture picture_;
  std::uint64_t key_;
};

// Decodes ahead of the frame that it gives by as far as the stages reach.
class VideoFileSource final : public SequenceSource {
 public:
  VideoFileSource(const BatchContext& context, const WorkItem& item, std::span<const FrameNumber> wanted,
                  int threads)
      : context_(context),
        item_(item),
        wanted_(wanted),
        threads_(threads),
        reach_(frames_needed(context.config.stages)) {}

  std::optional<FrameWindow> next() override {
    if (!reader_) open();
    if (!wanted_.empty() && given_ == wanted_.size()) return std::nullopt;
    const FrameNumber number = wanted_.empty() ? static_cast<FrameNumber>(given_ + 1) : wanted_[given_];
    // One frame a call, so that a stop does not wait for a long way to the next wanted frame.
    const bool has_decoded = decoded_ < number + reach_ && decode_one();
    while (!window_.empty() && window_.front().number < number - reach_) window_.pop_front();
    if (has_decoded && decoded_ < number + reach_) return FrameWindow();

    if (decoded_ == 0) throw IoError("the video has no frames");
    if (number > decoded_ && wanted_.empty()) return std::nullopt;
    if (number > decoded_)
      throw IoError(
          fmt::format("frame {} is missing: the video has {}", wanted_.back(), counted(decoded_, "frame")));
    ++given_;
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
    const Config& config = context_.config;
    // A rotation stays a tag where every output can hold one and no stage cares which way is up.
    const auto keeps_rotation = [](const Target& target) {
      return holds_rotation(extension_of(target.path));
    };
    // NVDEC outruns the CPU's decoder unless that has many cores, and the CPU's also finds damage.
    constexpr int kFewThreads = 8;
    const bool wants_nvdec = config.decoder == VideoDecoder::nvdec ||
                             (config.decoder == VideoDecoder::automatic && threads_ <= kFewThreads);
    reader_ = open_video(item_.input.path, {.max_pixels = config.max_pixels,
                                            .threads = threads_,
                                            .upright = config.outputs.back().options.geometry_changed ||
                                                       !std::ranges::all_of(item_.targets, keeps_rotation),
                                            .nvdec_device = context_.uses_device_codecs && wants_nvdec
                                                                ? context_.backend.first_cuda_device()
                                                                : std::nullopt});
    if (!wanted_.empty() && wanted_.front() < 1) throw IoError("a video's frames count from 1");
  }

  bool decode_one() {
    std::optional<VideoFrame> frame = reader_->next(context_.pool);
    if (!frame) return false;
    const ImageFormat format = frame->picture.format;
    ++decoded_;
    auto decoded = std::make_unique<DecodedFrame>(context_, *reader_, std::move(*frame), decoded_,
                                                  item_.frame_key(decoded_));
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
  std::span<const FrameNumber> wanted_;
  int threads_;
  int reach_;
  std::unique_ptr<VideoReader> reader_;
  std::deque<Entry> window_;
  FrameNumber decoded_ = 0;
  std::size_t given_ = 0;
};

}  // namespace

std::unique_ptr<SequenceSource> make_video_source(const BatchContext& context, const WorkItem& item,
                                                  std::span<const FrameNumber> wanted, int threads) {
  return std::make_unique<VideoFileSource>(context, item, wanted, threads);
}

}  // namespace pipeline
