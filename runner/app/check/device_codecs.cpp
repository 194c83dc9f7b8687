#include "runner/app/check/device_codecs.h"

#include <fmt/format.h>

#include <mutex>

#include "runner/app/check/memory_file.h"
#include "runner/batch/sources.h"
#include "runner/chain/failure.h"
#include "runner/formats/device_forms.h"
#include "runner/frame/picture_copy.h"

namespace pipeline {
namespace {

// Lets a backend take the jobs of a device that has codecs: the host decodes them, and the results are
// pixels.
class WithHostCodecs final : public Backend {
 public:
  WithHostCodecs(Backend& backend, std::vector<Encoding> encodings, HostPool& pool)
      : backend_(backend), encodings_(std::move(encodings)), pool_(pool) {}

  std::string description() const override { return backend_.description(); }
  std::size_t working_bytes(const Plan& plan) const override {
    return backend_.working_bytes(plan) + plan.input_bytes();
  }
  int concurrent_jobs() const override { return backend_.concurrent_jobs(); }
  std::vector<Encoding> input_encodings() const override { return encodings_; }

  void submit(Job& job, std::function<void()> done) override {
    record_failure(job, [&] { decode(job); });
    if (job.failure) return done();
    for (EncodeRequest& request : job.encode_requests) request.encoding = Encoding::pixels;
    backend_.submit(job, std::move(done));
  }

 private:
  void decode(Job& job) const {
    decode_on_host(job.input, pool_);  // Its warnings come with the device's job.
    // The device reads these too, so they stay as they are.
    for (std::shared_ptr<FrameBuffer>& frame : job.frames) {
      const std::shared_ptr<FrameBuffer> shared = frame;
      const std::scoped_lock lock(shared->mutex);
      if (shared->picture.encoding == Encoding::pixels) continue;
      frame = std::make_shared<FrameBuffer>();
      frame->picture = copy_of(shared->picture, pool_);
      decode_on_host(frame->picture, pool_);
    }
  }

  Backend& backend_;
  std::vector<Encoding> encodings_;
  HostPool& pool_;
};

Picture through_file(const Session& session, const Results& results, std::size_t output) {
  const MemoryFile file;
  Warnings ignored;
  write_image(file.path(), results.picture(output), results.metadata(output), results.write_options(output),
              session.context.pool, ignored);
  return read_picture(file.path(), session.context);
}

// JPEG magnifies a difference in rounding, so the device's file need only stay about as near to the picture.
Case compare_jpeg(const Session& session, const std::string& name, const Picture& picture,
                  const Picture& by_host, const Picture& by_device) {
  constexpr double kMostLostDecibels = 1.5;
  constexpr double kFlawlessDecibels = 45;
  constexpr double kSpareError = 8.0 / 255;
  const auto figures_of = [&](const Picture& decoded) {
    Picture alike = copy_of(decoded, session.context.pool);
    if (alike.format.shape == picture.format.shape) alike.format.alpha = picture.format.alpha;
    return compare_pictures(picture, alike, {}).figures.value_or(Figures{.max_error = 1});
  };
  const Figures host = figures_of(by_host);
  const Figures device = figures_of(by_device);
  if (device.psnr >= std::min(host.psnr - kMostLostDecibels, kFlawlessDecibels) &&
      device.max_error <= 2 * host.max_error + kSpareError)
    return {name, Verdict::passed};
  Case result = session.compare(name, by_host, by_device, true);
  result.verdict = Verdict::failed;
  result.reason = fmt::format("its JPEG file is further from the picture ({}) than the host's ({})",
                              describe(device), describe(host));
  return result;
}

// Level by level, since one level of chroma is several of red or blue.
Case compare_planes(const Session& session, const std::string& name, Picture expected, Picture actual) {
  const int bits = actual.yuv.bits;
  const PixelType type = bits > 8 ? PixelType::uint16 : PixelType::uint8;
  for (Picture* planes : {&expected, &actual})
    planes->format = {{static_cast<int>(planes->bytes.size() / size_of(type)), 1, 1}, type};
  Tolerances tolerances = session.context.config.tolerances;
  tolerances.range = (1 << bits) - 1;
  const Comparison comparison = compare_pictures(expected, actual, tolerances);
  if (comparison.failure.empty()) return {name, Verdict::passed};
  return {name, Verdict::failed, "in the YUV planes, " + comparison.failure, comparison.figures};
}

Case compare_output(const Session& session, const std::string& name, const Results& expected,
                    const Results& actual, std::size_t output) {
  if (const Array* array = actual.array(output))
    return session.compare(name, *expected.array(output), *array);
  HostPool& pool = session.context.pool;
  const Picture& pixels = expected.picture(output);
  const Picture& result = actual.picture(output);
  if (result.encoding == Encoding::pixels) {
    if (!actual.item().targets[output].is_video ||
        actual.video_storages().at(output).request.encoding != Encoding::yuv)
      return session.compare(name, pixels, result);
    const YuvLayout& layout = actual.video_storages().at(output).request.yuv;
    if (result.format != actual.video_storages().at(output).format)
      return session.compare(name, pixels, result);
    return compare_planes(session, name, encode_yuv(pixels, layout, pool), encode_yuv(result, layout, pool));
  }
  if (result.encoding == Encoding::yuv)
    return compare_planes(session, name, encode_yuv(pixels, result.yuv, pool), copy_of(result, pool));
  const Picture by_host = through_file(session, expected, output);
  try {
    const Picture by_device = through_file(session, actual, output);
    return result.encoding == Encoding::jpeg ? compare_jpeg(session, name, pixels, by_host, by_device)
                                             : session.compare(name, by_host, by_device);
  } catch (const IoError& error) {
    return {name, Verdict::failed, std::string("its file is unreadable: ") + error.what()};
  }
}

// Both backends get their frames from one decoder, so the device's is held to the host's here.
std::string compare_video_decoders(const Session& session, const WorkItem& video) {
  VideoReadOptions options = video_read_options(session.context, video, session.options.threads);
  if (options.nvdec == nullptr) return "";
  const auto by_device = open_video(video.input.path, options);
  options.nvdec = nullptr;
  const auto by_host = open_video(video.input.path, options);
  const Config& config = session.context.config;
  HostPool& pool = session.context.pool;
  const FrameNumber last = config.frames.last().value_or(INT64_MAX);
  for (FrameNumber number = 1; number <= last && !session.stop; ++number) {
    std::optional<VideoFrame> expected = by_host->next(pool);
    std::optional<VideoFrame> actual = by_device->next(pool);
    if (!expected && !actual) break;
    if (!expected || !actual) return fmt::format("only one of the video decoders gives frame {}", number);
    decode_on_host(expected->picture, pool);
    decode_on_host(actual->picture, pool);
    const std::string failure =
        compare_pictures(expected->picture, actual->picture, config.tolerances).failure;
    if (!failure.empty()) return fmt::format("the video decoders differ in frame {}: {}", number, failure);
  }
  return "";
}

}  // namespace

std::vector<Case> check_device_codecs(const Session& session, const WorkList& work, Backend& reference) {
  std::mutex mutex;
  std::vector<Case> failures;
  Session as_run = session;
  as_run.context.uses_device_codecs = true;
  as_run.on_cases = [&](std::vector<Case> cases) {
    const std::scoped_lock lock(mutex);
    for (Case& result : cases) {
      if (result.verdict != Verdict::failed) continue;
      result.reason = "with the device's codecs, " + result.reason;
      failures.push_back(std::move(result));
    }
  };
  const OutputNames names(work);
  const Examiner examine = [&](std::span<const Results> results) {
    std::vector<Case> cases;
    const WorkItem& item = results[0].item();
    for (std::size_t i = 0; i < item.targets.size(); ++i)
      cases.push_back(compare_output(as_run, names.name(item, i), results[1], results[0], i));
    return cases;
  };
  WithHostCodecs on_host(reference, session.context.backend.input_encodings(), session.context.pool);
  examine_results(as_run, work, examine, &on_host);

  for (const WorkItem& item : work.items()) {
    if (!item.is_video || !item.problem.empty()) continue;
    std::string reason;
    if (const auto failure = failure_of([&] { reason = compare_video_decoders(as_run, item); }))
      reason = failure->message;
    if (!reason.empty()) as_run.report(item.input.name, {{item.input.name, Verdict::failed, reason}}, {});
  }
  return failures;
}

}  // namespace pipeline
