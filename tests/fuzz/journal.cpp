#include "runner/base/hash.h"
#include "runner/base/usage_error.h"
#include "runner/batch/journal_record.h"
#include "tests/fuzz/fuzz.h"

void pipeline::fuzz(std::string_view text) {
  // The fuzzer cannot guess a checksum, so each line is also given its right one.
  std::string journal(text);
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    journal.append("\n" + std::to_string(hash_text(line)) + " ").append(line);
  }
  const JournalRecord last{"a.png", 1, 2, 3, 4, true};
  std::vector<JournalRecord> records;
  try {
    records = parse_journal(journal + format_record(last));
  } catch (const SyntaxError&) {
    return;
  }
  require(!records.empty() && records.back() == last);
  std::string rewritten;
  for (const JournalRecord& record : records) rewritten += format_record(record);
  require(parse_journal(rewritten) == records);
}
