#pragma once

#include <memory>
#include <string>

#include "runner/base/file.h"

namespace pipeline {

// For reading. A named pipe or a device may never start or end, so it is refused. Throws std::system_error.
std::unique_ptr<File> open_regular_file(const std::string& path);

}  // namespace pipeline
