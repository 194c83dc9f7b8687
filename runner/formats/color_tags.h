#pragma once

// What an output says about its colours.

#include "runner/formats/metadata.h"

namespace pipeline {

// A stage has converted the colours, and knows to what.
bool is_converted(const WriteOptions& options);

// The stages have left inks.
bool is_cmyk(const WriteOptions& options);

// All that a file's tags say.
ColorTag color_of(const std::shared_ptr<const Metadata>& metadata);

// H.273's numbers for it, each of which may be "unspecified".
ColorCodes codes_of(const ColorTag& color);

// Gives `result` the profile and the tags for what the stages made, or else removes a profile that no longer
// fits. `source` may be null.
void tag_colors(Metadata& result, const Metadata* source, const FileFormat& format, const ImageFormat& image,
                const WriteOptions& options, Warnings& warnings);

}  // namespace pipeline
