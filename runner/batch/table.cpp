#include "runner/batch/table.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "runner/base/file.h"
#include "runner/base/hash.h"
#include "runner/base/regular_file.h"
#include "runner/base/text.h"
#include "runner/batch/journal.h"
#include "stages/core/measuring_stage.h"

namespace pipeline {
namespace {

constexpr std::string_view kHeading =
    "file,position,frame,slice,channel,minimum,maximum,mean,deviation,clipped,noise\n";
constexpr std::string_view kVersion = "1";

std::string log_path(const std::string& table) {
  return join_path(folder_of(table), fmt::format("{}{}", kTableLogPrefix, file_name_of(table)));
}

// A spreadsheet would take a cell that starts with one of these marks for a formula.
std::string text_cell(std::string_view text) {
  std::string cell = printable(text);
  if (trim(cell).find_first_of("=+-@") == 0) cell.insert(0, "'");
  for (std::size_t at = 0; (at = cell.find('"', at)) != std::string::npos; at += 2) cell.insert(at, "\"");
  return '"' + cell + '"';
}

// A line with a checksum. Its line break comes first, so that a torn line cannot spoil the next.
std::string format_entry(const TableEntry& entry) {
  const std::string body = fmt::format("{}\t{}\t{}\t{}\t{:d}\t{:d}\t{}", kVersion, entry.input, entry.recipe,
                                       entry.source, entry.in_place, entry.is_final, join(entry.rows, "\t"));
  return fmt::format("\n{}\t{}", hash_text(body), body);
}

TableEntries parse_log(std::string_view text) {
  TableEntries entries;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    const auto number = [&](std::size_t i) { return parse_number<std::uint64_t>(fields[i]).value_or(0); };
    constexpr std::size_t kFirstRow = 7;
    if (fields.size() < 2 || number(0) != hash_text(line.substr(fields[0].size() + 1))) continue;
    if (fields[1] != kVersion || fields.size() <= kFirstRow)
      throw IoError("its hidden log was written by a later release");
    entries[key_of(number(2), number(3))] = {
        number(2),     number(3), number(4), number(5) != 0, {fields.begin() + kFirstRow, fields.end()},
        number(6) != 0};
  }
  return entries;
}

std::string read_if_there(const std::string& path) {
  return stamp_of(path) ? open_regular_file(path)->read() : "";
}

void replace(const std::string& path, std::string_view text, const JournalLease& lease) {
  try {
    File file(lease.temporary_path(), O_WRONLY | O_CREAT | O_TRUNC);
    file.write(text);
    file.sync();
    file.close();
    if (std::rename(lease.temporary_path().c_str(), path.c_str()) != 0) throw_errno("write", path);
  } catch (const std::system_error&) {
    std::remove(lease.temporary_path().c_str());
    throw;
  }
}

}  // namespace

std::uint64_t key_of(std::uint64_t input, std::uint64_t recipe) { return hash_numbers({input, recipe}); }

std::vector<std::string> table_rows(const Picture& statistics, const Channels& channels,
                                    const RowPlace& place) {
  const auto* values = reinterpret_cast<const float*>(statistics.bytes.data());
  std::string start;
  for (const auto& index : {place.position, place.frame, place.slice})
    start += index ? fmt::format("{},", *index) : ",";
  std::vector<std::string> rows;
  for (std::size_t c = 0; c < channels.size(); ++c) {
    std::string& row = rows.emplace_back(start + text_cell(plain_name(channels[c])));
    // The count comes first. Under an empty mask there is nothing to tell.
    for (std::size_t i = 1; i < kStatistics; ++i)
      row += values[c] == 0 ? "," : fmt::format(",{}", values[i * channels.size() + c]);
  }
  return rows;
}

TableEntries read_table_log(const std::string& table) { return parse_log(read_if_there(log_path(table))); }

void append_to_table_log(const std::string& table, const TableEntry& entry, bool durably) {
  const JournalLease lease{std::string(folder_of(table))};
  lease.hold_name(file_name_of(table));
  File log(log_path(table), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  log.write(format_entry(entry));
  if (durably) log.sync();
  log.close();
}

void write_table(const std::string& table, std::uint64_t recipe, const std::vector<TableInput>& inputs) {
  const JournalLease lease{std::string(folder_of(table))};
  lease.hold_name(file_name_of(table));
  const std::string log = read_if_there(log_path(table));
  const TableEntries entries = parse_log(log);

  std::string text(kHeading);
  for (const auto& [name, source] : inputs) {
    const auto found = entries.find(key_of(hash_text(name), recipe));
    if (found == entries.end() || (found->second.source != source && !found->second.in_place)) continue;
    for (const std::string& row : found->second.rows) text += fmt::format("{},{}\n", text_cell(name), row);
  }
  if (text != read_if_there(table)) replace(table, text, lease);

  if (std::cmp_less_equal(std::ranges::count(log, '\n'), 2 * entries.size())) return;
  std::string compact;
  for (const auto& [key, entry] : entries) compact += format_entry(entry);
  replace(log_path(table), compact, lease);
}

}  // namespace pipeline
