#pragma once

#include <string_view>

#include "runner/formats/file_io.h"
#include "runner/formats/metadata.h"

namespace pipeline {

// States what OpenImageIO passes over without a word, in the formats that it alone reads. Throws IoError for
// the kinds that it would misread.
void note_unread_parts(const InputFile& file, std::string_view format_name, Contents& found);

}  // namespace pipeline
