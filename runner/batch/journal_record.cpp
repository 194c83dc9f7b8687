#include "runner/batch/journal_record.h"

#include <fmt/format.h>

#include <optional>

#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"

// A line is "CHECKSUM v1 KIND VERSION RECIPE RULE SOURCE NAME", with the numbers in decimal. The kind is
// "in-place", "backup", "frame-of-VIDEO" or "copy", and every release takes one that it does not know for a
// copy. Later formats must keep the first two fields.
namespace pipeline {
namespace {

constexpr std::string_view kFormat = "v1";
constexpr std::string_view kFrameOf = "frame-of-";

std::string kind_of(const JournalRecord& record) {
  if (record.in_place) return "in-place";
  if (record.is_backup) return "backup";
  return record.video != 0 ? fmt::format("{}{}", kFrameOf, record.video) : "copy";
}

// A file's name may hold anything but a slash, so the slash stands for a line break.
std::string swap_characters(std::string_view name, char from, char to) {
  std::string swapped(name);
  for (char& c : swapped) c = c == from ? to : c;
  return swapped;
}

std::string_view take_field(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find(' '));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return field;
}

std::optional<JournalRecord> parse_line(std::string_view line) {
  const auto checksum = parse_number<std::uint64_t>(take_field(line));
  if (checksum != hash_text(line)) return std::nullopt;
  if (const std::string_view format = take_field(line); format != kFormat) {
    throw SyntaxError("this journal has records in format " + in_quotes(format) +
                      ", from a later release of pipeline; use that release");
  }
  JournalRecord record;
  const std::string_view kind = take_field(line);
  record.in_place = kind == "in-place";
  record.is_backup = kind == "backup";
  if (kind.starts_with(kFrameOf))
    record.video = parse_number<std::uint64_t>(kind.substr(kFrameOf.size())).value_or(0);
  for (std::uint64_t* member : {&record.version, &record.recipe, &record.rule, &record.source}) {
    const auto number = parse_number<std::uint64_t>(take_field(line));
    if (!number) return std::nullopt;
    *member = *number;
  }
  record.name = swap_characters(line, '/', '\n');
  return record;
}

}  // namespace

std::string format_record(const JournalRecord& record) {
  const std::string fields =
      fmt::format("{} {} {} {} {} {} {}", kFormat, kind_of(record), record.version, record.recipe,
                  record.rule, record.source, swap_characters(record.name, '\n', '/'));
  return fmt::format("\n{} {}", hash_text(fields), fields);
}

std::vector<JournalRecord> parse_journal(std::string_view text) {
  std::vector<JournalRecord> records;
  for (std::string_view line : split(text, '\n')) {
    // After a power cut, some file systems show zeros where a later record was to go.
    line = line.substr(0, line.find('\0'));
    if (auto record = parse_line(line)) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace pipeline
