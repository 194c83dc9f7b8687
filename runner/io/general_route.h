#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "runner/io/file.h"
#include "runner/io/metadata.h"

// Everything that calls OpenImageIO. Its headers are slow to compile, so none shows here.
namespace pipeline {

inline constexpr const char* kAnimated =
    "is animated, which is not supported; split it into one file a frame";

// The name of the still-picture format with this lower-case extension; empty when there is none.
std::string_view format_by_extension(std::string_view extension);
bool library_writes(std::string_view format_name);

// A file opened by OpenImageIO. Every file's header and attributes come from here, whoever decodes its
// pixels.
class GeneralReader {
 public:
  // Throws IoError for a damaged header and for the kinds of file that are refused.
  GeneralReader(const InputFile& file, std::string_view format_name);
  GeneralReader(const GeneralReader&) = delete;
  GeneralReader& operator=(const GeneralReader&) = delete;
  ~GeneralReader();

  // As the file stores it, before it is turned upright.
  const ImageFormat& format() const { return format_; }
  int orientation() const { return orientation_; }
  Metadata metadata() const;
  // Names what the file holds beside the picture that read() gives.
  const Warnings& warnings() const { return warnings_; }

  Picture read(HostPool& pool);

 private:
  struct Input;

  std::string format_name_;
  std::unique_ptr<Input> input_;
  ImageFormat format_;
  int orientation_ = 1;
  Warnings warnings_;
};

// A picture as the file will store it, with the metadata that goes in.
struct Outgoing {
  const FileFormat& format;
  const Picture& picture;
  const Metadata& metadata;
  const WriteOptions& options;
};

void write_general(const std::filesystem::path& path, const Outgoing& outgoing, HostPool& pool);

// The file that write_general() would make of one black pixel of this kind. A lane keeps its header and
// replaces the size and the pixels, so that both routes write the same metadata.
Bytes one_pixel_file(const Outgoing& outgoing);

// The file's own block, or else one made from its attributes; empty when there is nothing to say.
Bytes exif_block(const Metadata& metadata, const WriteOptions& options);

// Adds what an EXIF block says to the attributes.
void add_exif_attributes(Metadata& metadata);

}  // namespace pipeline
