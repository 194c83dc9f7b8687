#include "runner/batch/outputs.h"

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

void write_images(ImageTask& task, const Job& job, Temporaries& temporaries) {
  const WorkItem& item = task.item();
  // The input is replaced last: until then, a rerun can still make the other outputs from it.
  std::list<StagedFile> staged;
  for (std::size_t i = 0; i < item.targets.size(); ++i) {
    const Target& target = item.targets[i];
    if (target.up_to_date || target.is_video) continue;
    writing(target, [&] {
      const auto place = target.in_place ? staged.end() : staged.begin();
      task.encode(job, i, staged.emplace(place, item, target, temporaries)->path());
    });
  }
  for (const StagedFile& file : staged) file.commit();
}

void VideoOutputs::prepare(ImageTask& task, Job& job) {
  for (const auto& [output, storage] : task.video_storages()) {
    Picture& picture = job.outputs[output];
    if (picture.encoding == Encoding::yuv) continue;
    HostPool& pool = task.context().pool;
    if (picture.format != storage.format) picture = rearrange_channels(picture, storage.format, pool);
    if (storage.request.encoding == Encoding::yuv) picture = encode_yuv(picture, storage.request.yuv, pool);
  }
}

void VideoOutputs::write(ImageTask& task, const Job& job, Timing timing) {
  const Config& config = task.context().config;
  for (const auto& each : task.video_storages()) {
    const std::size_t output = each.first;
    const Target& target = item_.targets[output];
    if (target.up_to_date) continue;
    writing(target, [&] {
      Open& open = open_[output];
      if (!open.writer) {
        open.file = std::make_unique<StagedFile>(item_, target, temporaries_);
        VideoOutput video{open.file->path(), task.write_options(output), config.outputs[output].video,
                          each.second, task.video_source()};
        if (video.source != nullptr && !config.frames.empty())
          video.excerpt_frames = config.frames.back() - config.frames.front() + 1;
        video.replaces_source = target.in_place;
        open.writer = create_video(video, timing, task.warnings());
      }
      open.writer->write(job.outputs[output], timing);
    });
  }
}

void VideoOutputs::finish() {
  for (const auto& each : open_) writing(item_.targets[each.first], [&] { each.second.writer->finish(); });
  for (const bool in_place : {false, true}) {
    for (const auto& [output, open] : open_) {
      if (item_.targets[output].in_place == in_place) open.file->commit();
    }
  }
}

}  // namespace pipeline
