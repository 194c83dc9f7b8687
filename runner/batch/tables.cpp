// The part of WorkList that knows of the tables of `measure`.

#include <fmt/format.h>

#include "runner/base/hash.h"
#include "runner/base/input_pattern.h"
#include "runner/base/text.h"
#include "runner/batch/table.h"
#include "runner/batch/work_list.h"

namespace pipeline {

std::string WorkList::name_in_table(const WorkItem& item) const {
  return has_one_input_path_ ? item.input.name : display_path(item.input.path);
}

std::string WorkList::table_path(std::size_t output) const {
  return real_path(destinations_[output].path_for({}));
}

void WorkList::resume_table(const Config& config, std::size_t output) {
  const std::string path = table_path(output);
  const auto refuse = [&](const std::string& why) {
    throw UsageError(config.outputs[output].path.origin, quoted_path(path) + ": " + why);
  };
  const auto existing = stamp_of(path);
  if (const auto what = existing ? claims_->protected_as(*existing) : std::nullopt)
    refuse("the table would overwrite " + *what);
  output_journals_.insert(&journals_->of(folder_of(path)));
  TableEntries entries;
  try {
    if (!options_.force) entries = read_table_log(path);
  } catch (const std::runtime_error& error) {
    refuse(error.what());
  }
  for (WorkItem& item : items_) {
    Target& target = item.targets[output];
    const auto found = entries.find(key_of(hash_text(name_in_table(item)), target.recipe));
    target.up_to_date =
        found != entries.end() && found->second.is_final && found->second.source == item.source_of(target);
  }
}

void WorkList::write_tables(const Config& config) const {
  for (std::size_t output = 0; output < destinations_.size(); ++output) {
    if (!destinations_[output].is_table()) continue;
    std::vector<TableInput> inputs;
    for (const std::vector<WorkItem>* some : {&items_, &other_shards_, &unasked_}) {
      for (const WorkItem& item : *some)
        inputs.push_back({name_in_table(item), item.source_of({.is_table = true})});
    }
    std::ranges::sort(inputs, natural_less, &TableInput::name);
    write_table(table_path(output), config.outputs[output].recipe, inputs);
  }
}

}  // namespace pipeline
