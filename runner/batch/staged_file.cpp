#include "runner/batch/staged_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "runner/base/hash.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

// Access control lists are among these. One that we may not set is left out.
void copy_extended_attributes(const std::string& from, const std::string& to) {
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(listxattr(from.c_str(), names.data(), names.size()), 0));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const std::string_view part : split(names, '\0')) {
    const std::string name(part);
    const ssize_t size = getxattr(from.c_str(), name.c_str(), value.data(), value.size());
    if (size >= 0) setxattr(to.c_str(), name.c_str(), value.data(), size, 0);
  }
}

}  // namespace

void Temporaries::add(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (abandoned_) throw std::runtime_error("interrupted");
  paths_.insert(path);
}

void Temporaries::remove(const std::string& path) {
  unlink(path.c_str());
  const std::scoped_lock lock(mutex_);
  paths_.erase(path);
}

void Temporaries::abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  for (const std::string& path : paths_) unlink(path.c_str());
}

StagedFile::StagedFile(const WorkItem& item, const Target& target, Temporaries& temporaries)
    : item_(item),
      target_(target),
      temporaries_(temporaries),
      lease_(std::string(folder_of(target.real_path))) {
  temporaries_.add(path());
  // A private picture stays private while it is being written.
  if (target.in_place) mknod(path().c_str(), S_IFREG | 0600, 0);
}

StagedFile::~StagedFile() { temporaries_.remove(path()); }

void StagedFile::take_over_permissions() const {
  // Only root may give a file away, but any member may set its group.
  for (const uid_t owner : {item_.stamp.owner, static_cast<uid_t>(-1)}) {
    if (chown(path().c_str(), owner, item_.stamp.group) == 0) break;
  }
  copy_extended_attributes(target_.real_path, path());
  const auto stamp = stamp_of(path());
  if (stamp && stamp->mode == item_.stamp.mode) return;
  if (chmod(path().c_str(), item_.stamp.mode & 07777) != 0)
    throw_errno("keep the permissions of", target_.path);
}

void StagedFile::commit(const std::function<void()>& last_check, bool is_final) const {
  const bool durably = item_.replaces_input();
  JournalRecord record{.name = std::string(file_name_of(target_.real_path)),
                       .recipe = target_.recipe,
                       .rule = target_.rule,
                       .source = is_final ? item_.source_of(target_) : 0,
                       .is_backup = target_.is_backup,
                       .video = item_.is_video && !target_.is_video ? hash_text(item_.input.name) : 0};
  if (target_.in_place) mark_in_place(record, path(), target_.real_path);
  if (durably) {
    const File file(path(), O_RDONLY);
    if (target_.in_place) take_over_permissions();
    file.sync();
  }
  const auto stamp = stamp_of(path());
  if (!stamp) throw_errno("write", target_.path);
  record.version = stamp->version;
  const bool holds_name = target_.in_place || record.video != 0;
  if (holds_name) lease_.hold_name(record.name);
  lease_.append(record, durably);
  last_check();
  if (std::rename(path().c_str(), target_.real_path.c_str()) != 0) throw_errno("write", target_.path);
  if (holds_name) lease_.release_name(record.name);
  if (durably) File(std::string(folder_of(target_.real_path)), O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace pipeline
