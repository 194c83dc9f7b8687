#include "runner/batch/file_sink.h"

#include <fmt/format.h>

#include <list>
#include <system_error>

#include "runner/base/text.h"
#include "runner/formats/device_forms.h"
#include "runner/formats/pixel_edits.h"

namespace pipeline {
namespace {

// Puts the output's name into whatever goes wrong.
template <typename Write>
void writing(const Target& target, const Write& write) {
  const auto failure = [&](std::string_view cause) {
    constexpr std::string_view kRepeated = "cannot write: ";
    if (cause.starts_with(kRepeated)) cause.remove_prefix(kRepeated.size());
    return IoError(fmt::format("cannot write {}: {}", in_quotes(display_path(target.path)), cause));
  };
  try {
    write();
  } catch (const IoError& error) {
    throw failure(error.what());
  } catch (const std::system_error& error) {
    throw failure(error.code().message());
  }
}

}  // namespace

FileSink::FileSink(const BatchContext& context, const WorkList& work, const ItemGroup& items,
                   Temporaries& temporaries, BatchObserver& observer)
    : ResultSink(context, work, items),
      work_(work),
      temporaries_(temporaries),
      observer_(observer),
      file_results_(items.size()) {
  if (first().is_video) file_results_.front().frames = 0;
  if (items.size() > 1) progress_.emplace(observer.clips, std::nullopt);
}

bool FileSink::wants(const WorkItem& item, const InputFrame& frame) {
  if (!item.is_video) return true;
  const std::vector<FrameNumber>& range = context_.config.frames;
  if (!progress_) progress_.emplace(observer_.clips, range.empty() ? frame.contents().frames : range.size());
  work_.claims().claim_frame(first(), item);
  return !item.is_up_to_date();
}

void FileSink::take(std::span<Results> results, Warnings& warnings) {
  write_files(results.front(), warnings);
  prepare_for_encoders(results.front());
}

void FileSink::write_files(const Results& results, Warnings& warnings) const {
  const WorkItem& item = results.item();
  // The input is replaced last: until then, a rerun can still make the other outputs from it.
  std::list<StagedFile> staged;
  for (std::size_t i = 0; i < item.targets.size(); ++i) {
    const Target& target = item.targets[i];
    if (target.up_to_date || target.is_video) continue;
    writing(target, [&] {
      const auto place = target.in_place ? staged.end() : staged.begin();
      const std::string& path = staged.emplace(place, item, target, temporaries_)->path();
      const WriteOptions options = results.write_options(i);
      if (const Array* array = results.array(i))
        return write_array(path, *array, options, context_.pool, warnings);
      const Metadata* metadata = options.side.empty() ? results.origin().metadata.get() : nullptr;
      write_image(path, results.picture(i), metadata, options, context_.pool, warnings);
    });
  }
  for (const StagedFile& file : staged) file.commit();
}

// The part of a video's work that needs no order.
void FileSink::prepare_for_encoders(Results& results) const {
  HostPool& pool = context_.pool;
  for (const auto& [output, storage] : results.video_storages()) {
    Picture& picture = results.picture(output);
    if (picture.encoding == Encoding::yuv && picture.yuv == storage.request.yuv) continue;
    decode_on_host(picture, pool);
    if (picture.format != storage.format) picture = rearrange_channels(picture, storage.format, pool);
    if (storage.request.encoding == Encoding::yuv) picture = encode_yuv(picture, storage.request.yuv, pool);
  }
}

void FileSink::append(const Results& results, Warnings& warnings) {
  const Config& config = context_.config;
  const FrameOrigin& origin = results.origin();
  for (const auto& each : results.video_storages()) {
    const std::size_t output = each.first;
    const Target& target = first().targets[output];
    if (target.up_to_date) continue;
    writing(target, [&] {
      OpenVideo& open = videos_[output];
      if (!open.writer) {
        open.file = std::make_unique<StagedFile>(first(), target, temporaries_);
        VideoOutput video{open.file->path(), results.write_options(output), config.outputs[output].video,
                          each.second, origin.video};
        if (video.source != nullptr && !config.frames.empty())
          video.excerpt_frames = config.frames.back() - config.frames.front() + 1;
        video.replaces_source = target.in_place;
        open.writer = create_video(video, origin.timing, warnings);
      }
      open.writer->write(results.picture(output), origin.timing);
    });
  }
}

void FileSink::record(std::size_t frame, const FrameRecord& record) {
  FileResult& result = file_results_[items_.size() > 1 ? frame : 0];
  result.findings.add(record.findings);
  result.spans.insert(result.spans.end(), record.spans.begin(), record.spans.end());
  result.device = record.device;
  if (first().is_video) ++result.frames;
  if (progress_) progress_->add_frame();
}

void FileSink::commit() {
  for (const auto& each : videos_)
    writing(first().targets[each.first], [&] { each.second.writer->finish(); });
  for (const bool in_place : {false, true}) {
    for (const auto& [output, open] : videos_) {
      if (first().targets[output].in_place == in_place) open.file->commit();
    }
  }
}

void FileSink::finish(const std::optional<SequenceFailure>& failure) {
  progress_.reset();
  const auto report = [this](std::size_t index) {
    observer_.add(items_[index] - work_.items().data(), std::move(file_results_[index]));
  };
  if (!failure) {
    for (std::size_t index = 0; index < items_.size(); ++index) report(index);
  } else if (failure->failure.kind != JobFailure::Kind::cancelled) {
    const std::size_t at_fault = std::min(failure->frame, items_.size() - 1);
    file_results_[at_fault].failure = failure->failure;
    report(at_fault);
  }
}

}  // namespace pipeline
