// The part of WorkList for the files that describe an input: a scan's BIDS files, and a map's world file.

#include <fmt/format.h>

#include "runner/base/text.h"
#include "runner/batch/work_list.h"
#include "stages/core/projection_stage.h"

namespace pipeline {
namespace {

// Empty while the sidecar still tells the truth of this output.
std::string why_untrue(std::string_view extension, const Config& config, const Output& output) {
  if (extension == "json") return "";
  for (const NamedStage& named : std::span(config.stages).first(output.after_stages)) {
    const ProjectionStage* projection = as_projection(named);
    const bool changes_volumes = (projection != nullptr && projection->axis() == ProjectionStage::Along::t) ||
                                 named.name == "channels";
    // The directions are in the axes of the voxels.
    if (changes_volumes || (extension == "bvec" && (named.name == "flip" || named.name == "rotate"))) {
      return fmt::format("its .{} file would no longer be true after `{}`, and is left out", extension,
                         named.name);
    }
  }
  return "";
}

}  // namespace

void WorkList::find_sidecars(WorkItem& scan, const Config& config) {
  if (!to_lower(extension_of(scan.input.path)).starts_with("nii")) return;
  for (const std::string_view extension : {"json", "bval", "bvec"}) {
    const auto beside = [&](const std::string& path) {
      return fmt::format("{}.{}", without_extension(path), extension);
    };
    const auto stamp = stamp_of(beside(scan.input.path));
    if (!stamp || !stamp->is_regular()) continue;
    if (!scan.input.is_named && discovery_.passed_over > 0) --discovery_.passed_over;

    WorkItem sidecar{{beside(scan.input.path), beside(scan.input.name)}, *stamp};
    const std::string own_path = resolve_folder(sidecar.input.path);
    for (std::size_t i = 0; i < scan.targets.size(); ++i) {
      const Output& output = config.outputs[i];
      Target target{beside(scan.targets[i].path), beside(scan.targets[i].real_path), 0, scan.targets[i].rule};
      const std::string untrue = output.side.empty() ? why_untrue(extension, config, output) : "";
      if (!untrue.empty()) scan.targets[i].lost.push_back(untrue);
      const bool is_wanted = output.side.empty() && untrue.empty() && !scan.targets[i].is_video &&
                             (output.options.keep_metadata || extension != "json");
      const auto existing = stamp_of(target.real_path);
      const bool is_there = target.real_path == own_path ||
                            (existing && existing->identity == stamp->identity) ||
                            std::ranges::count(sidecar.targets, target.real_path, &Target::real_path) > 0;
      if (!is_wanted && !is_there && existing && output.side.empty()) {
        const JournalRecord* record = journals_->of(folder_of(target.real_path)).find(*existing);
        if (record != nullptr && record->rule == target.rule) scan.stale_sidecars.push_back(target);
      }
      sidecar.targets.push_back(is_wanted && !is_there ? target : Target{.up_to_date = true});
    }
    scan.sidecars.push_back(std::move(sidecar));
  }
}

// For a target in place, beside which the world file stays.
void WorkList::note_world_file(const WorkItem& item, const Output& output, Target& target) {
  const std::string own(extension_of(item.input.path));
  if (!output.options.geometry_changed || own.empty()) return;
  const std::string shortened{own.front(), own.back()};
  for (const std::string& extension :
       {shortened + 'w', shortened + 'W', own + 'w', own + 'W', std::string("wld"), std::string("WLD")}) {
    const std::string path = fmt::format("{}.{}", without_extension(item.input.path), extension);
    if (!stamp_of(path)) continue;
    target.lost.push_back(fmt::format("its world file {} would no longer be true", quoted_path(path)));
    return;
  }
}

}  // namespace pipeline
