#include "runner/batch/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <system_error>

#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"

namespace pipeline {
namespace {

constexpr std::string_view kJournalName = ".pipeline-journal";
constexpr std::string_view kTemporaryPrefix = ".pipeline-";
constexpr std::string_view kTemporarySuffix = ".tmp";

// Byte 0 guards appending, which is not atomic on NFS. Byte N is held by the owner of temporary file N.
constexpr off_t kAppendByte = 0;

off_t random_token() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return static_cast<off_t>(generator() >> 2) + 1;
}

std::string temporary_name(off_t token) {
  return fmt::format("{}{}{}", kTemporaryPrefix, token, kTemporarySuffix);
}

std::optional<off_t> token_of(std::string_view name) {
  if (!name.starts_with(kTemporaryPrefix) || !name.ends_with(kTemporarySuffix)) return std::nullopt;
  name.remove_prefix(kTemporaryPrefix.size());
  name.remove_suffix(kTemporarySuffix.size());
  return parse_number<off_t>(name);
}

// False also where the file system has no locks: runs still work there, but nothing is tidied.
bool lock(const File& file, int command, short type, off_t start, off_t length = 1) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  if (TEMP_FAILURE_RETRY(fcntl(file.descriptor(), command, &range)) != 0) return false;
  return command != F_OFD_GETLK || range.l_type == F_UNLCK;
}

// Compaction puts a new file under the name, perhaps while we waited for a lock on the old one.
bool is_current(const File& file, const std::string& path) {
  struct stat status{};
  const auto named = stamp_of(path);
  return fstat(file.descriptor(), &status) == 0 && named && named->identity.second == status.st_ino;
}

// Whoever may write to the folder may write to its journal.
void share_like_folder(const File& file, const std::string& folder) {
  if (const auto stamp = stamp_of(folder)) fchmod(file.descriptor(), (stamp->mode & 0666) | 0600);
}

std::unique_ptr<File> open_for_append(const std::string& folder, const std::string& path) {
  constexpr int kFlags = O_RDWR | O_APPEND | O_NOFOLLOW;
  if (access(path.c_str(), F_OK) == 0) return std::make_unique<File>(path, kFlags);
  std::error_code reported_by_open;
  std::filesystem::create_directories(folder, reported_by_open);
  auto file = std::make_unique<File>(path, kFlags | O_CREAT);
  share_like_folder(*file, folder);
  return file;
}

}  // namespace

bool is_bookkeeping(std::string_view file_name) { return file_name == kJournalName || token_of(file_name); }

Journal::Journal(std::string folder) : folder_(std::move(folder)) {
  const std::string path = join_path(folder_, kJournalName);
  if (!stamp_of(path)) return;
  try {
    records_ = parse_at({display_path(path)}, [&] { return parse_journal(read_file(path)); });
  } catch (const std::system_error& error) {
    throw UsageError(error.what());
  }
  for (std::size_t i = 0; i < records_.size(); ++i) {
    by_version_[records_[i].version] = i;
    if (records_[i].in_place) in_place_by_name_.emplace(records_[i].name, i);
  }
}

const JournalRecord* Journal::find(const Stamp& stamp) const {
  const auto found = by_version_.find(stamp.version);
  return found == by_version_.end() ? nullptr : &records_[found->second];
}

const JournalRecord* Journal::find_in_place(std::string_view name, const Stamp& stamp) const {
  if (const JournalRecord* record = find(stamp)) return record->in_place ? record : nullptr;
  const auto [first, last] = in_place_by_name_.equal_range(std::string(name));
  if (first == last) return nullptr;
  const std::uint64_t content = hash_file(join_path(folder_, name));
  const JournalRecord* latest = nullptr;
  for (auto entry = first; entry != last; ++entry) {
    const JournalRecord* record = &records_[entry->second];
    if (record->source == content && (latest == nullptr || record > latest)) latest = record;
  }
  return latest;
}

void Journal::tidy(bool may_compact) const {
  std::vector<off_t> tokens;
  std::size_t files = 0;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      ++files;
      if (const auto token = token_of(file_name_of(entry.path().native()))) tokens.push_back(*token);
    }
    if (!tokens.empty()) {
      const auto journal = open_for_append(folder_, join_path(folder_, kJournalName));
      for (const off_t token : tokens) {
        if (lock(*journal, F_OFD_GETLK, F_WRLCK, token))
          unlink(join_path(folder_, temporary_name(token)).c_str());
      }
    }
    constexpr std::size_t kSpareRecords = 100;
    if (may_compact && records_.size() - in_place_by_name_.size() > 2 * files + kSpareRecords) compact();
  } catch (const std::system_error&) {
    return;  // A folder that is missing or unwritable is reported with the first file that goes to it.
  }
}

void Journal::compact() const {
  const std::string path = join_path(folder_, kJournalName);
  const File journal(path, O_RDWR | O_NOFOLLOW);
  // With every byte locked no lease is out, so no record is waiting for its rename.
  if (!lock(journal, F_OFD_SETLK, F_WRLCK, 0, 0) || !is_current(journal, path)) return;
  std::string kept;
  for (const JournalRecord& record : parse_journal(journal.read())) {
    const auto stamp = stamp_of(join_path(folder_, record.name));
    if (record.in_place || (stamp && stamp->version == record.version)) kept += format_record(record);
  }
  const std::string temporary = join_path(folder_, temporary_name(random_token()));
  const File compacted(temporary, O_WRONLY | O_CREAT | O_EXCL);
  share_like_folder(compacted, folder_);
  compacted.write(kept);
  compacted.sync();
  if (std::rename(temporary.c_str(), path.c_str()) != 0) unlink(temporary.c_str());
}

JournalLease::JournalLease(const std::string& folder) {
  const std::string path = join_path(folder, kJournalName);
  const off_t token = random_token();
  do {
    journal_ = open_for_append(folder, path);
  } while (lock(*journal_, F_OFD_SETLKW, F_WRLCK, token) && !is_current(*journal_, path));
  temporary_path_ = join_path(folder, temporary_name(token));
}

void JournalLease::append(const JournalRecord& record, bool durably) const {
  const std::string line = format_record(record);
  lock(*journal_, F_OFD_SETLKW, F_WRLCK, kAppendByte);
  journal_->write(line);
  lock(*journal_, F_OFD_SETLK, F_UNLCK, kAppendByte);
  if (durably) journal_->sync();
}

}  // namespace pipeline
