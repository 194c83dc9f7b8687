#pragma once

#include <climits>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runner/base/bytes.h"
#include "runner/formats/contents.h"
#include "runner/frame/array.h"

// Every file format: how it is recognised, what it can hold, and the functions that read and write it.
namespace pipeline {

class ArrayReader;
class Decoder;
class InputFile;
class OutputFile;
struct ArrayReadOptions;
struct Outgoing;
struct OutgoingArray;
struct ReadOptions;

using PictureOpener = std::unique_ptr<Decoder>(const InputFile& file, const ReadOptions& options);
using PictureWriter = void(OutputFile& file, const Outgoing& outgoing);
using ArrayOpener = std::unique_ptr<ArrayReader>(const std::filesystem::path&, const ArrayReadOptions&);
using ArrayWriter = void(const std::filesystem::path&, const OutgoingArray&);

struct Signature {
  std::string_view bytes;
  std::size_t offset = 0;
};

struct PictureSupport {
  std::vector<PixelType> types;  // Empty when pictures cannot be written.
  // The channel counts it takes, as colour and alpha. Empty when it takes any channels at all.
  std::vector<int> channel_counts;
  std::vector<Alpha> alphas;  // The preferred kind first.
  int max_side = INT_MAX;
  Extras tags;  // Those that it is written with.
  bool holds_windows = false;
  bool is_lossy = false;
  // Its fast paths. Without them, OpenImageIO does the work.
  PictureOpener* open = nullptr;
  PictureWriter* write = nullptr;
};

struct ArraySupport {
  ArrayOpener* open = nullptr;
  ArrayWriter* write = nullptr;
  std::vector<Axis> axes;  // As its own readers index a volume.
  IndexOrder order = IndexOrder::last_fastest;
  std::map<NumberType, NumberType> substitutes;  // For the types that it lacks.
  std::size_t max_indices = SIZE_MAX;
  bool holds_scaling = false;
  bool is_text = false;   // It holds one matrix.
  bool is_stack = false;  // It holds one volume, as pictures.
};

enum class VideoClock : std::uint8_t {
  timestamps,
  frames,       // It counts frames, and may skip some.
  even_frames,  // Each follows the one before.
};

// FFmpeg's names.
struct VideoSupport {
  const char* muxer = nullptr;  // Null unless it is a format for videos.
  const char* video_codec = nullptr;
  const char* audio_codec = nullptr;  // For streams that it cannot hold as they are.
  const char* subtitle_codec = nullptr;
  // Of sound and subtitles, where FFmpeg cannot tell which it holds.
  std::optional<std::vector<std::string_view>> copied_codecs;
  VideoClock clock = VideoClock::timestamps;
  bool is_compressed = true;
  bool is_bluray = false;
  bool holds_color_tags = true;
  bool holds_rotation = false;
  bool holds_edit_list = false;
  bool holds_attachments = false;
};

struct FileFormat {
  std::string_view name;   // OpenImageIO's, where that has one.
  std::string_view title;  // For messages.
  // Beside those that OpenImageIO lists for the name.
  std::vector<std::string_view> extensions;
  std::vector<Signature> signatures;  // Of its pictures.
  PictureSupport pictures;
  ArraySupport arrays;
  VideoSupport videos;
  std::string_view advice;  // For a format that is recognised but not read: the way forward.
};

// Each of these returns null when there is no such format. Extensions come without the dot, in any letter
// case.
const FileFormat* format_named(std::string_view name);
const FileFormat* format_with_extension(std::string_view extension);
const FileFormat* picture_output_format(std::string_view extension);

// The name of the picture format whose signature starts `head`; empty when there is none.
std::string_view format_by_signature(ByteView head);

}  // namespace pipeline
