#include "runner/batch/run_batch.h"

#include <fmt/format.h>

#include <list>
#include <system_error>

#include "runner/support/text.h"

namespace pipeline {
namespace {

class WritingTask final : public ImageTask {
 public:
  WritingTask(const BatchContext& context, const WorkItem& item, Temporaries& temporaries,
              std::function<void(FileResult)> on_result)
      : ImageTask(context, item), temporaries_(temporaries), on_result_(std::move(on_result)) {}

  void write(Job& job) override {
    const ScopedSpan span(job.spans, Phase::write);
    // The input is replaced last: until then, a rerun can still make the other outputs from it.
    std::list<StagedFile> staged;
    for (std::size_t i = 0; i < item().targets.size(); ++i) {
      const Target& target = item().targets[i];
      if (target.up_to_date) continue;
      const auto failure = [&](std::string_view cause) {
        constexpr std::string_view kRepeated = "cannot write: ";
        if (cause.starts_with(kRepeated)) cause.remove_prefix(kRepeated.size());
        return IoError(fmt::format("cannot write {}: {}", in_quotes(display_path(target.path)), cause));
      };
      try {
        const auto place = target.in_place ? staged.end() : staged.begin();
        encode(job, i, staged.emplace(place, item(), target, temporaries_)->path());
      } catch (const IoError& error) {
        throw failure(error.what());
      } catch (const std::system_error& error) {
        throw failure(error.code().message());
      }
    }
    for (const StagedFile& file : staged) file.commit();
  }

  void finish(Job& job) override {
    on_result_({std::move(job.failure), std::move(warnings()), std::move(job.device), std::move(job.spans)});
  }

 private:
  bool uses_device_codecs() const override { return true; }

  Temporaries& temporaries_;
  std::function<void(FileResult)> on_result_;
};

}  // namespace

void run_batch(const BatchContext& context, const std::vector<WorkItem>& items,
               const ScheduleOptions& options, Temporaries& temporaries, std::atomic<bool>& stop,
               const ResultHandler& on_result) {
  std::vector<std::size_t> due;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!items[i].is_up_to_date()) due.push_back(i);
  }
  const auto make_task = [&](std::size_t file) {
    const std::size_t item = due[file];
    return std::make_unique<WritingTask>(
        context, items[item], temporaries,
        [&on_result, item](FileResult result) { on_result(item, std::move(result)); });
  };
  run_tasks(due.size(), make_task, context.backend, options, stop);
}

}  // namespace pipeline
