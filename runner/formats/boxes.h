#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runner/formats/file_io.h"

// The boxes that HEIF and JPEG 2000 files are made of.
namespace pipeline {

struct Box {
  std::string type;
  std::uint64_t start = 0;  // Of its content.
  std::uint64_t end = 0;
};

// Those from `start` on, for as long as there are whole boxes before `end`.
std::vector<Box> list_boxes(const InputFile& file, std::uint64_t start, std::uint64_t end);

}  // namespace pipeline
