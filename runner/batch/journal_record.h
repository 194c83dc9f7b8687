#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pipeline {

// Says how one output was made. It is written before the rename, and holds only while a file matches it.
struct JournalRecord {
  std::string name;           // In the journal's folder.
  std::uint64_t version = 0;  // The output's Stamp::version.
  std::uint64_t recipe = 0;   // Output::recipe.
  std::uint64_t rule = 0;     // Destination::rule(); in place, see mark_in_place().
  // A hash of the input's stamp and name; in place, where the input is gone, of the output's content.
  std::uint64_t source = 0;
  bool in_place = false;
  bool is_backup = false;   // Saved before any stage, by a run that replaced the input.
  std::uint64_t video = 0;  // For a frame of a video, a hash of the video's name.

  bool operator==(const JournalRecord&) const = default;
};

// One line with a checksum. Its line break comes first, so that a torn record cannot spoil the next.
std::string format_record(const JournalRecord& record);

// Passes over torn and damaged lines. Throws SyntaxError at a whole record of an unknown version.
std::vector<JournalRecord> parse_journal(std::string_view text);

}  // namespace pipeline
