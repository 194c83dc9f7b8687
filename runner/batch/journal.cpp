#include "runner/batch/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "runner/base/hash.h"
#include "runner/base/regular_file.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"

namespace pipeline {
namespace {

constexpr std::string_view kJournalName = ".pipeline-journal";
constexpr std::string_view kTemporaryPrefix = ".pipeline-";
constexpr std::string_view kTemporarySuffix = ".tmp";

// On SMB a write lock keeps readers out, so the locked bytes lie far past the records. Byte N is held by the
// owner of temporary file N. The next guards appending, which is not atomic on NFS, and those after it names.
constexpr off_t kAppendByte = (off_t{1} << 62) + 1;
// Release 0.1.0 takes a write lock on this one to append. A read lock holds that off, and lets readers in.
constexpr off_t kFirstByte = 0;

off_t byte_for(std::string_view name) { return kAppendByte + 1 + static_cast<off_t>(hash_text(name) >> 4); }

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

bool is_bookkeeping(std::string_view file_name) {
  return file_name == kJournalName || file_name.starts_with(kTableLogPrefix) || token_of(file_name);
}

Journal::Journal(std::string folder) : folder_(std::move(folder)) {
  try {
    refresh();
  } catch (const std::system_error& error) {
    problem_ = error.code().message();
  }
}

std::string Journal::path() const { return join_path(folder_, kJournalName); }

void Journal::refresh() {
  const std::scoped_lock guard(mutex_);
  const std::optional<Stamp> stamp = stamp_of(path());
  if (!stamp || stamp->version == read_stamp_.version) return;
  const auto file = open_regular_file(path());
  if (stamp->identity != read_stamp_.identity) last_line_ = 0;
  if (file->size() > 0) {
    lock(*file, F_OFD_SETLKW, F_RDLCK, kFirstByte);
    std::string text(std::max(file->size().value_or(0), last_line_) - last_line_, '\0');
    text.resize(file->read_at(last_line_, text.data(), text.size()));
    lock(*file, F_OFD_SETLK, F_UNLCK, kFirstByte);
    for (JournalRecord& parsed : parse_at({display_path(path())}, [&] { return parse_journal(text); })) {
      const JournalRecord& record = records_.emplace_back(std::move(parsed));
      by_version_[record.version] = &record;
    }
    if (const std::size_t last = text.rfind('\n'); last != std::string::npos) last_line_ += last;
  }
  read_stamp_ = *stamp;
}

const JournalRecord* Journal::find(const Stamp& stamp) const {
  const std::scoped_lock guard(mutex_);
  const auto found = by_version_.find(stamp.version);
  return found == by_version_.end() ? nullptr : found->second;
}

const JournalRecord* Journal::find_named(std::string_view name) const {
  const std::scoped_lock guard(mutex_);
  for (; named_ < records_.size(); ++named_) by_name_[records_[named_].name] = &records_[named_];
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

std::vector<const JournalRecord*> Journal::in_place_records() const {
  const std::scoped_lock guard(mutex_);
  std::vector<const JournalRecord*> found;
  for (const JournalRecord& record : records_) {
    if (record.in_place) found.push_back(&record);
  }
  return found;
}

void Journal::tidy(bool may_compact) {
  const std::scoped_lock guard(mutex_);
  if (std::exchange(is_tidy_, true) || !problem_.empty()) return;
  std::vector<off_t> tokens;
  std::size_t files = 0;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      ++files;
      if (const auto token = token_of(file_name_of(entry.path().native()))) tokens.push_back(*token);
    }
    if (!tokens.empty()) {
      const auto journal = open_for_append(folder_, path());
      for (const off_t token : tokens) {
        if (lock(*journal, F_OFD_GETLK, F_WRLCK, token))
          unlink(join_path(folder_, temporary_name(token)).c_str());
      }
    }
    constexpr std::size_t kSpareRecords = 100;
    const std::size_t copies = std::ranges::count(records_, false, &JournalRecord::in_place);
    if (may_compact && copies > 2 * files + kSpareRecords) compact();
  } catch (const std::system_error&) {
    return;  // A folder that is missing or unwritable is reported with the first file that goes to it.
  }
}

void Journal::compact() const {
  const std::string path = this->path();
  const File journal(path, O_RDWR | O_NOFOLLOW);
  // With every byte locked no lease is out, so no record is waiting for its rename.
  if (!lock(journal, F_OFD_SETLK, F_WRLCK, 0, 0) || !is_current(journal, path)) return;
  std::string kept;
  for (const JournalRecord& record : parse_journal(journal.read())) {
    const auto stamp = stamp_of(join_path(folder_, record.name));
    if (record.in_place || (stamp && (record.is_backup || stamp->version == record.version)))
      kept += format_record(record);
  }
  const std::string temporary = join_path(folder_, temporary_name(random_token()));
  const File compacted(temporary, O_WRONLY | O_CREAT | O_EXCL);
  share_like_folder(compacted, folder_);
  compacted.write(kept);
  compacted.sync();
  if (std::rename(temporary.c_str(), path.c_str()) != 0) unlink(temporary.c_str());
}

Journal& Journals::of(std::string_view folder) {
  const std::scoped_lock guard(mutex_);
  const auto found = journals_.find(folder);
  if (found != journals_.end()) return found->second;
  return journals_.try_emplace(std::string(folder), std::string(folder)).first->second;
}

std::vector<const Journal*> Journals::all() const {
  const std::scoped_lock guard(mutex_);
  std::vector<const Journal*> journals;
  for (const auto& [folder, journal] : journals_) journals.push_back(&journal);
  return journals;
}

JournalLease::JournalLease(const std::string& folder) {
  const std::string path = join_path(folder, kJournalName);
  const off_t token = random_token();
  do {
    journal_ = open_for_append(folder, path);
  } while (lock(*journal_, F_OFD_SETLKW, F_WRLCK, token) && !is_current(*journal_, path));
  temporary_path_ = join_path(folder, temporary_name(token));
}

void JournalLease::hold_name(std::string_view name) const {
  lock(*journal_, F_OFD_SETLKW, F_WRLCK, byte_for(name));
}

void JournalLease::release_name(std::string_view name) const {
  lock(*journal_, F_OFD_SETLK, F_UNLCK, byte_for(name));
}

void JournalLease::append(const JournalRecord& record, bool durably) const {
  const std::string line = format_record(record);
  lock(*journal_, F_OFD_SETLKW, F_WRLCK, kAppendByte);
  // On SMB not even the holder of a read lock may write to its byte. That byte is always a line break.
  const bool is_first = journal_->size() == 0;
  if (is_first) journal_->write("\n");
  lock(*journal_, F_OFD_SETLKW, F_RDLCK, kFirstByte);
  journal_->write(std::string_view(line).substr(is_first && journal_->size() == 1 ? 1 : 0));
  lock(*journal_, F_OFD_SETLK, F_UNLCK, kFirstByte);
  lock(*journal_, F_OFD_SETLK, F_UNLCK, kAppendByte);
  if (durably) journal_->sync();
}

}  // namespace pipeline
