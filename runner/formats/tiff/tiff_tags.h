#pragma once

#include "runner/formats/file_io.h"
#include "runner/formats/metadata.h"

// A TIFF's tags other than those of its layout, for pictures and stacks alike.
namespace pipeline {

// Takes those of the first page, and states those that no output will hold.
void read_tiff_tags(const TiffDirectory& first, Metadata& metadata);

// Whether a later page says something that the first does not.
bool has_tags_of_its_own(const TiffDirectory& page, const TiffDirectory& first);

// Where the last thing ends that this directory points to.
std::uint64_t end_of_page(const TiffDirectory& directory);

// The number that GDAL takes for "no data".
std::optional<double> no_data_value(const Metadata& metadata);

TiffFields resolution_fields(const Resolution& resolution);
// For the first page, without the resolution. Throws IoError as report_losses() does.
TiffFields metadata_fields(const Metadata& metadata, const Bytes& exif, const WriteOptions& options,
                           Warnings& warnings);

}  // namespace pipeline
