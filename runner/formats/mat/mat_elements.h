#pragma once

#include <cstdint>

#include "runner/formats/file_io.h"

namespace pipeline {

enum class MatCheck : std::uint8_t { lengths, checksums };

// Matio gives zeros for what is missing from a version 5 file, and ignores its checksums. This throws IoError
// for either. Other versions pass.
void check_mat_elements(const InputFile& file, MatCheck check);

}  // namespace pipeline
