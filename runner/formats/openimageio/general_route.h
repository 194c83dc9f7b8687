#pragma once

#include <memory>
#include <string_view>

#include "runner/formats/decoder.h"
#include "runner/formats/encoder.h"

// Everything that calls OpenImageIO. Its headers are slow to compile, so none shows here.
namespace pipeline {

// The name of the still-picture format with this lower-case extension; empty when there is none.
std::string_view format_by_extension(std::string_view extension);
bool library_writes(std::string_view format_name);

// Also refuses the kinds of file that would lose a part of themselves, such as those with several pages.
std::unique_ptr<Decoder> open_general(const InputFile& file, std::string_view format_name,
                                      const ReadOptions& options);

void write_general(OutputFile& file, const Outgoing& outgoing);

// The file that write_general() would make of one black pixel of this kind. A fast path keeps its header and
// replaces the size and the pixels, so that both routes write the same metadata.
Bytes one_pixel_file(const Outgoing& outgoing);

// The seconds from one frame to the next, by the rate that an EXR, DPX or Cineon file tells; otherwise 0.
double frame_interval(const Attributes& attributes);

// The source's own EXIF block, or else one made from its attributes; empty when there is nothing to say.
Bytes exif_block(const Outgoing& outgoing);

}  // namespace pipeline
