#pragma once

// The CSV file of `measure`. Each input's rows go into a hidden log beside it, which any number of processes
// append to. The table is made from that log, so it is whole however the work was split or interrupted.

#include <string>
#include <unordered_map>
#include <vector>

#include "runner/batch/array_input.h"

namespace pipeline {

// The rows of one input, without its name.
struct TableEntry {
  std::uint64_t input = 0;  // A hash of its name.
  std::uint64_t recipe = 0;
  std::uint64_t source = 0;  // As in a JournalRecord.
  bool in_place = false;     // The input was then replaced, so nothing can be compared with `source`.
  std::vector<std::string> rows;
  bool is_final = true;  // Otherwise a neighbouring frame was missing, and the next run makes them again.
};

// The latest entry for each input and recipe, by key_of().
using TableEntries = std::unordered_map<std::uint64_t, TableEntry>;
std::uint64_t key_of(std::uint64_t input, std::uint64_t recipe);

// Each is empty where the file has no such axis.
struct RowPlace {
  std::optional<std::int64_t> position, frame, slice;
};

// One for each channel of what MeasuringStage::measure() made.
std::vector<std::string> table_rows(const Picture& statistics, const Channels& channels,
                                    const RowPlace& place);

// These take the table's path. They throw std::system_error, and IoError for a log of a later release.
TableEntries read_table_log(const std::string& table);
void append_to_table_log(const std::string& table, const TableEntry& entry, bool durably);

struct TableInput {
  std::string name;
  std::uint64_t source = 0;
};
// With the rows of those inputs whose entries still hold.
void write_table(const std::string& table, std::uint64_t recipe, const std::vector<TableInput>& inputs);

}  // namespace pipeline
