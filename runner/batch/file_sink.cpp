#include "runner/batch/file_sink.h"

#include <fmt/format.h>

#include <filesystem>
#include <list>
#include <system_error>

#include "runner/base/hash.h"
#include "runner/base/input_pattern.h"
#include "runner/base/text.h"
#include "runner/batch/table.h"
#include "runner/batch/video_frames.h"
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
    return IoError(fmt::format("cannot write {}: {}",
                               target.is_standard_output() ? "standard output" : quoted_path(target.path),
                               cause));
  };
  try {
    write();
  } catch (const IoError& error) {
    throw failure(error.what());
  } catch (const std::system_error& error) {
    throw failure(error.code().message());
  }
}

// Empty unless the pictures of one video come from several numbered sequences, or from one and strays.
std::string describe_joined_sequences(const ItemGroup& items) {
  const auto series_of = [](const WorkItem* item) {
    return frame_in_name(item->input.path) ? without_frame(item->input.path) : item->input.path;
  };
  const std::string series = series_of(items.front());
  std::map<std::string, std::size_t> lengths;
  const WorkItem* other = nullptr;
  std::size_t longest = 0;
  for (const WorkItem* item : items) {
    const std::string own = series_of(item);
    longest = std::max(longest, ++lengths[own]);
    if (other == nullptr && own != series) other = item;
  }
  if (other == nullptr || longest == 1) return "";
  return fmt::format(
      "{} sequences are joined into one video, the second from {}; a pattern such as shot.####.png takes one",
      lengths.size(), quoted_path(other->input.path));
}

}  // namespace

FileSink::FileSink(const BatchContext& context, const WorkList& work, const ItemGroup& items,
                   Temporaries& temporaries, BatchObserver& observer)
    : ResultSink(context, work, items),
      temporaries_(temporaries),
      observer_(observer),
      file_results_(items.size()) {
  if (first().is_video) file_results_.front().frames = 0;
  if (items.size() == 1) return;
  progress_.emplace(observer.clips, std::nullopt);
  // Several paths are joined on purpose.
  const std::string joined = context.config.inputs.size() == 1 ? describe_joined_sequences(items) : "";
  if (!joined.empty()) file_results_.front().findings.warn(joined);
}

bool FileSink::wants(WorkItem& item, const InputFrame& frame) {
  // Only a sidecar may be missing.
  if (!item.is_video) return item.sidecars.empty() || !item.has_all_results();
  if (!progress_) {
    const FrameSelection& range = context_.config.frames;
    const std::size_t all = frame.contents().frames;
    const std::size_t before = frame.origin().number - 1;
    progress_.emplace(observer_.clips, range.last() ? range.listed().size() : all - std::min(all, before));
  }
  resume_frame(work_, first(), item);
  return !item.is_up_to_date();
}

void FileSink::take(std::span<Results> results, Warnings& warnings) {
  write_files(results.front(), warnings);
  prepare_for_encoders(results.front());
}

std::function<void()> FileSink::encode(const Results& results, std::size_t output, const FramePlace& place,
                                       const ArrayView& frame) {
  const Target& target = first().targets[output];
  if (target.up_to_date) return [] {};
  std::function<void()> write;
  writing(target, [&] {
    std::unique_lock lock(mutex_);
    OpenStack& open = stacks_[output];
    if (!open.writer) {
      open.file = std::make_unique<StagedFile>(first(), target, temporaries_);
      const Array& array = *results.array(output);
      open.writer = create_hyperstack({open.file->path(), array.format, array.header.get(),
                                       results.write_options(output),
                                       to_lower(without_extension(target.path)).ends_with(".ome")});
    }
    lock.unlock();
    write = open.writer->encode(place, frame, context_.pool);
  });
  return [&target, write] { writing(target, write); };
}

void FileSink::write_files(const Results& results, Warnings& warnings) {
  const WorkItem& item = results.item();
  if (results.origin().array) array_ = results.origin().array;
  // The input is replaced last: until then, a rerun can still make the other outputs from it.
  std::list<std::pair<std::size_t, std::unique_ptr<StagedFile>>> staged;
  for (std::size_t i = 0; i < item.targets.size(); ++i) {
    const Target& target = item.targets[i];
    if (target.up_to_date || target.is_video || target.is_table) continue;
    writing(target, [&] {
      auto& file = staged.emplace(target.in_place ? staged.end() : staged.begin(), i, nullptr)->second;
      if (const auto stack = stacks_.find(i); stack != stacks_.end()) {
        file = std::move(stack->second.file);
        return stack->second.writer->finish(warnings);
      }
      file = std::make_unique<StagedFile>(item, target, temporaries_);
      const WriteOptions options = results.write_options(i);
      if (const Array* array = results.array(i))
        return write_array(file->path(), *array, options, context_.pool, warnings);
      const Metadata* metadata = options.side.empty() ? results.metadata(i) : nullptr;
      write_image(file->path(), results.picture(i), metadata, options, context_.pool, warnings);
    });
  }
  for (std::size_t i = 0; i < item.targets.size(); ++i) {
    if (!item.targets[i].is_table || item.targets[i].up_to_date) continue;
    if (item.is_video) {
      const std::scoped_lock lock(mutex_);
      video_rows_[i][item.input.frame.value_or(0)] = results.table_rows(i);
    } else {
      log_rows(item, i, results.table_rows(i));
    }
  }
  for (const auto& [output, file] : staged) commit_file(*file, item, output, !item.lacks_neighbour());
}

void FileSink::log_rows(const WorkItem& item, std::size_t output, std::vector<std::string> rows) const {
  const Target& target = item.targets[output];
  const TableEntry entry{hash_text(work_.name_in_table(item)),
                         target.recipe,
                         item.source_of(target),
                         item.replaces_input(),
                         std::move(rows),
                         !item.lacks_neighbour()};
  writing(target, [&] { append_to_table_log(work_.table_path(output), entry, item.replaces_input()); });
}

void FileSink::update_sidecars() const {
  for (const Target& stale : first().stale_sidecars)
    writing(stale, [&] { std::filesystem::remove(stale.real_path); });
  for (const WorkItem& sidecar : first().sidecars) {
    for (const Target& target : sidecar.targets) {
      if (target.up_to_date) continue;
      const std::string text = read_file(sidecar.input.path);
      writing(target, [&] {
        const StagedFile file(sidecar, target, temporaries_);
        write_file(file.path(), text);
        file.commit([] {}, true);
      });
    }
  }
}

void FileSink::commit_file(const StagedFile& file, const WorkItem& item, std::size_t output, bool is_final) {
  const Target& target = file.target();
  // What was read may already be another run's result, which must not take the place of a backup.
  const bool may_be_backup = item.targets.size() > 1 && context_.config.outputs[output].after_stages == 0;
  const bool is_of_pictures = target.is_video && !item.is_video;  // Those may have been replaced by now.
  const auto last_check = [&] {
    if ((item.replaces_input() || may_be_backup) && !is_of_pictures && !item.input.is_standard_input()) {
      const auto now = stamp_of(target.in_place ? target.real_path : item.input.path);
      if (!now || now->version != item.stamp.version) {
        input_has_changed_ = item.replaces_input();
        throw IoError(fmt::format("another program changed it during the run, so it was not {}",
                                  item.replaces_input() ? "replaced" : "saved"));
      }
    }
    // A video in another shard may have taken the name since it was claimed.
    const auto existing = item.is_video && !target.is_video ? stamp_of(target.real_path) : std::nullopt;
    if (!existing) return;
    if (const auto refusal = work_.refusal_to_replace(item, output, *existing, first()))
      throw IoError(*refusal);
  };
  file.commit(last_check, is_final);
}

bool FileSink::is_done_elsewhere() const {
  if (!input_has_changed_ || items_.size() > 1) return false;
  const Target& target = *std::ranges::find_if(first().targets, &Target::in_place);
  try {
    const auto now = stamp_of(target.real_path);
    Journal& journal = work_.journals().of(folder_of(target.real_path));
    journal.refresh();
    const JournalRecord* record = now ? journal.find(*now) : nullptr;
    return record != nullptr && record->in_place && record->recipe == target.recipe;
  } catch (const std::runtime_error&) {
    return false;
  }
}

// The part of a video's work that needs no order.
void FileSink::prepare_for_encoders(Results& results) const {
  HostPool& pool = context_.pool;
  for (const auto& [output, storage] : results.video_storages()) {
    Picture& picture = results.picture(output);
    if (change_yuv_levels(picture, storage.request.yuv, pool)) continue;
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
        if (!target.is_standard_output())
          open.file = std::make_unique<StagedFile>(first(), target, temporaries_);
        VideoOutput video{open.file ? open.file->path() : target.path, results.write_options(output),
                          config.outputs[output].video, each.second, origin.video};
        if (video.source != nullptr && !config.frames.is_all()) {
          video.excerpt = {origin.number - 1};
          if (const auto last = config.frames.last()) video.excerpt->frames = *last - origin.number + 1;
        }
        open.writer = create_video(video, origin.timing, warnings);
      }
      open.writer->write(results.picture(output), origin.timing, origin.side_data.get());
    });
  }
}

void FileSink::record(std::size_t frame, const FrameRecord& record) {
  FileResult& result = file_results_[item_at(frame)];
  result.findings.add(record.findings);
  result.spans.insert(result.spans.end(), record.spans.begin(), record.spans.end());
  result.device = record.device;
  if (first().is_video) ++result.frames;
  if (progress_) progress_->add_frame();
}

void FileSink::commit() {
  Warnings warnings;
  for (const auto& each : videos_)
    writing(first().targets[each.first], [&] { each.second.writer->finish(warnings); });
  for (std::string& warning : warnings) file_results_.front().findings.warn(std::move(warning));
  if (array_) file_results_.front().findings.add(array_->findings());
  update_sidecars();
  for (const auto& [output, frames] : video_rows_) {
    std::vector<std::string> all;
    for (const auto& [frame, rows] : frames) all.insert(all.end(), rows.begin(), rows.end());
    log_rows(first(), output, std::move(all));
  }

  const bool is_final = std::ranges::none_of(items_, &WorkItem::lacks_neighbour);
  for (const bool in_place : {false, true}) {
    for (const auto& [output, open] : videos_) {
      if (open.file && first().targets[output].in_place == in_place)
        commit_file(*open.file, first(), output, is_final);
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
  } else if (is_done_elsewhere()) {
    file_results_.front() = {.frames = 0, .is_done_elsewhere = true};
    report(0);
  } else if (failure->failure.kind != JobFailure::Kind::cancelled) {
    const std::size_t at_fault = item_at(failure->frame);
    file_results_[at_fault].failure = failure->failure;
    report(at_fault);
  }
}

}  // namespace pipeline
