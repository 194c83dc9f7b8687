#pragma once

#include <cstdint>
#include <string_view>

// The descriptions in which ImageJ, OME and tifffile say what a TIFF's pages are.
namespace pipeline {

enum class TiffDialect : std::uint8_t { none, imagej, ome, tifffile };

TiffDialect dialect_of(std::string_view description);

// How many pictures of this many samples a file with one directory holds, one after the other.
std::uint64_t pictures_behind_one_directory(std::string_view description, std::uint64_t samples);

}  // namespace pipeline
