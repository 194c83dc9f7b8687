#include "runner/batch/journal.h"

#include <fcntl.h>

#include <future>

#include "runner/base/hash.h"
#include "runner/base/usage_error.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace pipeline {
namespace {

using Records = std::vector<JournalRecord>;

TEST_CASE("a record cut or damaged at any byte is lost alone") {
  const JournalRecord before{"a b.png", 1, 2, 3, 4, false};
  const JournalRecord torn{"torn.png", 5, 6, 7, 8, false};
  const JournalRecord after{" line\nbreak\xff.png", UINT64_MAX, 0, 11, 12, true};
  const std::string whole = format_record(torn);
  const auto parse_between = [&](const std::string& middle) {
    return parse_journal(format_record(before) + middle + format_record(after));
  };
  REQUIRE(parse_between(whole) == Records{before, torn, after});
  REQUIRE(parse_between(std::string(40, '\0')) == Records{before, after});
  for (std::size_t i = 1; i < whole.size(); ++i) {
    REQUIRE(parse_between(whole.substr(0, i)) == Records{before, after});
    std::string damaged = whole;
    damaged[i] ^= 1;
    REQUIRE(parse_between(damaged) == Records{before, after});
  }
}

TEST_CASE("a journal from a later release is refused, not misread") {
  const std::string fields = "v2 anything";
  CHECK_THROWS_AS(parse_journal(std::to_string(hash_text(fields)) + " " + fields), SyntaxError);
}

TEST_CASE("each kind of record reads back, and an unknown kind is a copy") {
  const Records records{{.name = "a", .is_backup = true}, {.name = "b", .video = 7}};
  CHECK(parse_journal(format_record(records[0]) + format_record(records[1])) == records);
  const std::string fields = "v1 other 1 2 3 4 c";
  CHECK(parse_journal(std::to_string(hash_text(fields)) + " " + fields) == Records{{"c", 1, 2, 3, 4}});
}

TEST_CASE("a refresh takes in a record that was only half written before") {
  const ScratchFolder folder;
  const std::string text = format_record({"a.png", 1}) + format_record({"b.png", 2});
  write_file(folder / ".pipeline-journal", text.substr(0, text.size() - 3));
  Journal journal(folder.path());
  CHECK(journal.find_named("b.png") == nullptr);
  write_file(journal.path(), text);
  journal.refresh();
  CHECK(journal.find_named("a.png") != nullptr);
  CHECK(journal.find_named("b.png") != nullptr);
}

TEST_CASE("appending keeps no reader out, and waits for release 0.1.0") {
  const ScratchFolder folder;
  const JournalLease lease(folder.path());
  const File other(folder / ".pipeline-journal", O_RDWR);
  const auto lock = [&](short type, off_t length) {
    struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_len = length};
    REQUIRE(fcntl(other.descriptor(), F_OFD_SETLK, &range) == 0);
  };
  // Where locks are mandatory, reading is as good as a read lock, and a write lock would wait for it.
  lock(F_RDLCK, 1 << 30);
  lease.append({"a.png"}, false);
  lease.append({"b.png"}, false);
  lock(F_UNLCK, 0);

  lock(F_WRLCK, 1);
  auto appending = std::async(std::launch::async, [&] { lease.append({"c.png"}, false); });
  CHECK(appending.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);
  lock(F_UNLCK, 0);
  appending.get();
  CHECK(other.read() == format_record({"a.png"}) + format_record({"b.png"}) + format_record({"c.png"}));
}

TEST_CASE("tidying removes an abandoned temporary file and spares a live one") {
  const ScratchFolder folder;
  const std::string abandoned = JournalLease(folder.path()).temporary_path();
  const JournalLease live(folder.path());
  for (const std::string& path : {abandoned, live.temporary_path(), folder / ".pipeline-notes.tmp"})
    write_file(path, "x");
  Journal(folder.path()).tidy();
  CHECK_FALSE(stamp_of(abandoned));
  CHECK(stamp_of(live.temporary_path()));
  CHECK(stamp_of(folder / ".pipeline-notes.tmp"));
}

TEST_CASE("compaction keeps live and in-place records, and waits until no lease is out") {
  const ScratchFolder folder;
  write_file(folder / "a.png", "x");
  const JournalRecord live{"a.png", stamp_of(folder / "a.png").value_or(Stamp()).version};
  const JournalRecord in_place{.name = "moved away.png", .in_place = true};
  const auto records = [&] { return parse_journal(read_file(folder / ".pipeline-journal")); };
  {
    const JournalLease lease(folder.path());
    lease.append(in_place, false);
    for (std::uint64_t version = 0; version < 500; ++version) lease.append({"a.png", version}, false);
    lease.append(live, false);
    Journal(folder.path()).tidy();
    CHECK(records().size() == 502);
  }
  Journal(folder.path()).tidy();
  CHECK(records() == Records{in_place, live});
}

}  // namespace
}  // namespace pipeline
