#pragma once

// Video files, through FFmpeg's libraries. Failures throw IoError.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runner/formats/image_io.h"

struct AVFrame;

namespace pipeline {

// In place of a path: a Y4M stream on standard input or output.
inline constexpr std::string_view kStandardStream = "-";

bool is_video_extension(std::string_view extension);
// Whether such an output keeps a rotation as a tag.
bool holds_rotation(std::string_view extension);

struct VideoOptions {
  std::string codec;  // Empty, like the others, for the container's default.
  std::optional<double> crf;
  std::string preset;
  std::string pixel_format;
  double fps = 25;  // For frames that come from images. Unless it is given, their own rate comes first.
  bool is_fps_given = false;
  std::map<std::string, std::string> options;  // The encoder's own.
};

// For a config, before any work. Throws ParameterError. `extension` is the output's, if it is known yet.
void check_video_options(const VideoOptions& options, std::string_view extension);

// A frame's time, in the units of its video.
struct Timing {
  std::int64_t start = 0;
  std::int64_t duration = 1;
};

struct VideoFrame {
  Picture picture;
  Timing timing;
  FieldOrder field_order = FieldOrder::unknown;
  std::shared_ptr<const AVFrame> side_data;  // Such as captions. It may be null.
  Lost lost;
};

// What a video's output takes from it beside the pictures.
struct VideoSource;
class DecoderCard;

struct VideoReadOptions {
  std::uint64_t max_pixels = ReadOptions().max_pixels;
  int threads = 1;
  bool upright = false;             // Apply its rotation to the pixels.
  DecoderCard* nvdec = nullptr;     // Where that cannot decode the video, the CPU does.
  bool keeps_first_size = false;    // Frames of another size are scaled to it.
  std::int64_t frames_to_pass = 0;  // At the start. As many of them as can be are not decoded.
};

class VideoReader {
 public:
  virtual ~VideoReader() = default;

  virtual const VideoSource& source() const = 0;
  // Its count of frames is the container's word, which may be wrong.
  virtual Contents contents() const = 0;
  virtual FrameDescription description(const VideoFrame& frame) const = 0;
  // How many come before the first that next() gives.
  virtual std::int64_t frames_passed() const = 0;
  // In the order of display. A video that is cut off or damaged throws.
  virtual std::optional<VideoFrame> next(HostPool& pool) = 0;
};

std::unique_ptr<VideoReader> open_video(const std::string& path, const VideoReadOptions& options);

// The pixel type that holds a video's levels, for frames written as images.
PixelType image_type_of(const VideoSource& source);

// How a filtered picture goes into a video.
struct VideoStorage {
  ImageFormat format;     // What the last pass stores.
  EncodeRequest request;  // What becomes of that: Encoding::yuv, or nothing.
  int pixel_format = 0;   // FFmpeg's numbers.
  int matrix = 0;
  double pixel_aspect = 0;  // Each 0 when the input does not say.
  double interval = 0;
  FieldOrder field_order = FieldOrder::unknown;
  std::string notice;
  Lost lost;
};

// The width of the pixels that the stages have left, over their height; 0 when the input does not say.
double pixel_aspect_of(const FrameDescription& image);

// `source` is null for frames that come from images.
VideoStorage video_storage_for(const FrameDescription& description, const VideoSource* source,
                               const WriteOptions& file, const VideoOptions& options);

// A part of a video. Its time starts at 0.
struct Excerpt {
  std::int64_t frames_before = 0;
  std::optional<std::int64_t> frames;  // From its first to its last, unless it runs to the video's end.
};

struct VideoOutput {
  std::string path;  // Whatever its extension; the caller renames it into place.
  WriteOptions file;
  VideoOptions options;
  VideoStorage storage;
  const VideoSource* source = nullptr;
  std::optional<Excerpt> excerpt;
};

class VideoWriter {
 public:
  virtual ~VideoWriter() = default;

  // In order, and in the form of the storage's request.
  virtual void write(const Picture& picture, Timing timing, const AVFrame* side_data) = 0;
  virtual void finish(Warnings& warnings) = 0;
};

// `first` is the time of the first frame that will be written.
std::unique_ptr<VideoWriter> create_video(const VideoOutput& output, Timing first, Warnings& warnings);

}  // namespace pipeline
