#include "runner/app/check/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include "runner/base/file.h"

namespace pipeline {

MemoryFile::MemoryFile() : descriptor_(memfd_create("picture", MFD_CLOEXEC)) {
  if (descriptor_ < 0) throw_errno("make", "a file in memory");
}

MemoryFile::~MemoryFile() { close(descriptor_); }

}  // namespace pipeline
