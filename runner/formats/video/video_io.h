#pragma once

// Video files, through FFmpeg's libraries. Failures throw IoError.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runner/formats/image_io.h"

namespace pipeline {

bool is_video_extension(std::string_view extension);
bool can_write_video(std::string_view extension);
// Whether such an output keeps a rotation as a tag.
bool holds_rotation(std::string_view extension);

struct VideoOptions {
  std::string codec;  // Empty, like the others, for the container's default.
  std::optional<double> crf;
  std::string preset;
  std::string pixel_format;
  double fps = 25;  // For frames that come from images.
};

// For a config, before any work. Throws ParameterError.
void check_video_options(const VideoOptions& options);

// A frame's time, in the units of its video.
struct Timing {
  std::int64_t start = 0;
  std::int64_t duration = 1;
};

struct VideoFrame {
  Picture picture;
  Timing timing;
};

// What a video's output takes from it beside the pictures.
struct VideoSource;

struct VideoReadOptions {
  std::uint64_t max_pixels = ReadOptions().max_pixels;
  int threads = 1;
  bool upright = false;             // Apply its rotation to the pixels.
  std::optional<int> nvdec_device;  // Where that cannot decode the video, the CPU does.
};

class VideoReader {
 public:
  virtual ~VideoReader() = default;

  virtual const VideoSource& source() const = 0;
  // Its count of frames is the container's word, which may be wrong.
  virtual Contents contents() const = 0;
  // Of a frame that next() gave.
  virtual FrameDescription description(const ImageFormat& format) const = 0;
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
  std::string notice;
};

// `source` is null for frames that come from images.
VideoStorage video_storage_for(const ImageFormat& image, const VideoSource* source, const WriteOptions& file,
                               const VideoOptions& options);

struct VideoOutput {
  std::string path;  // Whatever its extension; the caller renames it into place.
  WriteOptions file;
  VideoOptions options;
  VideoStorage storage;
  const VideoSource* source = nullptr;
  // For a part of the source: the frames from the first written to the last. Its time then starts at 0.
  std::optional<std::int64_t> excerpt_frames;
  bool replaces_source = false;  // Then a stream that cannot be kept is an error.
};

class VideoWriter {
 public:
  virtual ~VideoWriter() = default;

  // In order, and in the form of the storage's request.
  virtual void write(const Picture& picture, Timing timing) = 0;
  virtual void finish() = 0;
};

// `first` is the time of the first frame that will be written.
std::unique_ptr<VideoWriter> create_video(const VideoOutput& output, Timing first, Warnings& warnings);

}  // namespace pipeline
